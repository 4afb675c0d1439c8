"""The signals of a response that is SQL or code. Neither runs it, nor asks the NLI model."""

from statistics import fmean

from bsdetector.scoring.pairs import Relations
from bsdetector.scoring.programs.catalogue import fits_schema
from bsdetector.scoring.programs.program import Program, against_all
from bsdetector.scoring.programs.source import code_in, fenced_code, sql_of
from bsdetector.scoring.replies.structured import Block, blocks_in, unfenced
from bsdetector.scoring.signals.base import Measurement, ParsedResponse, Signal
from bsdetector_schemas import Comparison, Reply

_DOUBT_OF_LONG_CODE = 0.05
_LONG_CODE = 200
_CANNOT_RUN = 0.05
_LEAST, _MOST = 0.55, 0.95
_HALVING_SIZE = 6
_SIZE_OF_A_RESULT_COLUMN = 5


def code_of(parsed: ParsedResponse) -> list[Block]:
    """The SQL or the code that the response gives; empty if it is something else."""
    response, answer = parsed.evidence.response, parsed.answer.text
    whole = code_in(response)
    # A line of a program may look like a marker of the final answer.
    is_all_code = len(whole) == 1 and whole[0].code.strip() == unfenced(response)
    return whole if is_all_code or answer == response else code_in(answer)


class ProgramConsistency(Signal):
    """The mean agreement of each sample's SQL or code with the response's.

    Samples may share a mistake, and long code has more room for one, so it loses up to a twentieth.
    """

    name = "consistency"
    needs = "samples"

    @classmethod
    def fits(cls, parsed: ParsedResponse) -> bool:
        return bool(code_of(parsed))

    def __init__(self, parsed: ParsedResponse) -> None:
        super().__init__(parsed)
        own = Program(code_of(parsed))
        samples = parsed.evidence.samples
        programs = {sample: Program(_code_of_sample(sample, own)) for sample in dict.fromkeys(samples)}
        agreements = {sample: own.agreement(program) for sample, program in programs.items()}
        if own.sql is None and len({program.defining_tokens for program in programs.values()}) == 1:
            agreements = {sample: against_all(value) for sample, value in agreements.items()}
        self._agreements = [agreements[sample] for sample in samples]
        size = 0 if own.sql else len(own.defining_tokens)
        self._doubt = _DOUBT_OF_LONG_CODE * size / (size + _LONG_CODE)

    def measure(self, relations: Relations) -> Measurement:
        comparisons = [
            Comparison(answer=sample.answer, similarity=value, match=value == 1, agreement=value)
            for sample, value in zip(self.parsed.evidence.samples, self._agreements, strict=True)
        ]
        return Measurement(fmean(self._agreements) * (1 - self._doubt), comparisons=comparisons)


class QueryGrounding(Signal):
    """Whether a query parses, and names only tables and columns of the schema in the conversation.

    Names that exist do not make a query right, so its value then falls with the query's size.
    """

    name = "grounding"

    @classmethod
    def fits(cls, parsed: ParsedResponse) -> bool:
        return sql_of(code_of(parsed)) is not None and cls(parsed)._measurement.value is not None

    def __init__(self, parsed: ParsedResponse) -> None:
        super().__init__(parsed)
        self._measurement = self._check(Program(code_of(parsed)))

    def measure(self, relations: Relations) -> Measurement:
        return self._measurement

    def _check(self, program: Program) -> Measurement:
        from bsdetector.scoring.programs.sql import is_malformed

        if not program.query:
            malformed = is_malformed(program.sql or "")
            return Measurement(_CANNOT_RUN, flags=["invalid_sql"]) if malformed else Measurement(None)
        fits = fits_schema(program.query, "\n".join(self.parsed.evidence.passages))
        if fits is None:
            return Measurement(None)
        if not fits:
            return Measurement(_CANNOT_RUN, flags=["unknown_sql_name"])
        size = program.query.pieces.total() + _SIZE_OF_A_RESULT_COLUMN * (program.query.width - 1)
        return Measurement(_LEAST + (_MOST - _LEAST) * _HALVING_SIZE / (_HALVING_SIZE + size))


def _code_of_sample(sample: Reply, response: Program) -> list[Block]:
    """The final answer's code, or else the last block of the reasoning.

    A final answer may have lost its fence, so it is taken to be in the response's language.
    """
    if fenced := fenced_code(blocks_in(sample.answer)):
        return fenced[-len(response.blocks) :] if response.sql else fenced  # Earlier queries are drafts.
    reasoning = fenced_code(blocks_in(sample.text))
    bare = ([] if reasoning else code_in(sample.text)) or code_in(sample.answer)
    if reasoning and not bare:
        return reasoning[-1:]
    language = max(response.blocks, key=lambda block: len(block.code)).language
    return [Block(language, bare[0].code if bare else sample.answer)]
