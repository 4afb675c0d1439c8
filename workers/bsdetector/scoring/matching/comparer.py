"""Method `plus`: final answers matched by rule, and otherwise entailment and overlap."""

from bsdetector.scoring.matching.choices import is_bare_yes_or_no
from bsdetector.scoring.matching.kinds import agreement_by_kind, agreement_by_rule, rival_statements
from bsdetector.scoring.matching.multipart import paired_items
from bsdetector.scoring.matching.phrases import overlap
from bsdetector.scoring.matching.reading import Answer
from bsdetector.scoring.pairs import Pair, Relation, Relations
from bsdetector.scoring.text.sentences import as_sentence
from bsdetector.scoring.text.terms import stems
from bsdetector_schemas import Comparison

_CONTRADICTED = 0.5


class PlusComparer:
    """Compares an answer with one sample's final answer. A rule that is sure leaves nothing to infer."""

    def __init__(self, answer: Answer, sample: Answer) -> None:
        self.sample = sample
        self.verdict = agreement_by_rule(answer, sample)
        is_open = self.verdict is None
        self._by_kind = agreement_by_kind(answer, sample) if is_open and answer.working else self.verdict
        self._parts = _parts(answer, sample) if self._by_kind is None else []
        self._rivals = [_pair(statement, answer) for statement in rival_statements(answer)] if is_open else []
        self.pairs: list[Pair] = [part.pair for part in self._parts] + self._rivals

    def comparison(self, relations: Relations) -> Comparison:
        """The result, given the NLI model's view of `pairs`. An answer agrees as far as its worst part."""
        text = self.sample.text
        judged = [part.judged(relations[part.pair], text) for part in self._parts]
        if (value := self._by_kind) is not None:
            judged.append(Comparison(answer=text, similarity=value, match=value == 1, agreement=value))
        for pair in self._rivals:
            if (similarity := 1 - relations[pair].contradiction) < _CONTRADICTED:
                judged.append(
                    Comparison(answer=text, similarity=similarity, match=False, agreement=similarity)
                )
        return min(judged, key=lambda comparison: comparison.agreement or 0)


class _Part:
    """Two texts that no rule could tell apart."""

    def __init__(self, answer: Answer, sample: Answer) -> None:
        # The answer is the premise, since a sample is cut down to its final answer and so says less.
        self.pair = _pair(answer, sample)
        self._overlap = overlap(answer, sample)
        self._is_yes_or_no = is_bare_yes_or_no(answer) or is_bare_yes_or_no(sample)
        self._is_open_ended = answer.is_open_ended

    def judged(self, relation: Relation, text: str) -> Comparison:
        """o_i is half support, and half shared words as far as the two do not contradict."""
        similarity = 1 - relation.contradiction
        # Two good explanations differ in their details, so neither entails the other.
        support = similarity if self._is_open_ended else relation.entailment
        agreement = (support + similarity * self._overlap) / 2
        return Comparison(
            answer=text,
            similarity=similarity,
            match=False,
            entailment=relation.entailment,
            overlap=self._overlap,
            # A bare "Yes" has no words to share, and NLI models do not see it as entailed.
            agreement=similarity if self._is_yes_or_no else agreement,
        )


def _pair(premise: Answer, hypothesis: Answer) -> Pair:
    """Both answers after the question. Where it is not English, they stand alone if they can.

    In other languages, NLI models see entailment in most texts that open with the same long question.
    """
    question, asked = premise.question, stems(premise.question.keys)
    restate_it = all(2 * len(stems(each.keys) & asked) >= len(asked) > 0 for each in (premise, hypothesis))
    lead = "" if restate_it and not question.is_english else f"{question.lead} "
    return lead + as_sentence(premise.plain), lead + as_sentence(hypothesis.plain)


def _parts(answer: Answer, sample: Answer) -> list[_Part]:
    undecided = [item for item in paired_items(answer, sample) if agreement_by_kind(*item) is None]
    return [_Part(*pair) for pair in undecided or [(answer, sample)]]
