"""The table of kinds, and whether two final answers are the same by one of them."""

from bsdetector.scoring.matching.base import Kind
from bsdetector.scoring.matching.choices import MultipleChoice, YesOrNo, is_label
from bsdetector.scoring.matching.conclusions import Conclusion
from bsdetector.scoring.matching.data import Code, Json
from bsdetector.scoring.matching.details import Details, any_sentence_differs
from bsdetector.scoring.matching.maths import Maths
from bsdetector.scoring.matching.multipart import MultiPart
from bsdetector.scoring.matching.phrases import Prose
from bsdetector.scoring.matching.quantities import Date, Number
from bsdetector.scoring.matching.reading import Answer, remembered
from bsdetector.scoring.matching.working import other_answers

KINDS: list[Kind] = [
    Code(),
    Json(),
    MultiPart(lambda first, second: agreement_by_kind(first, second)),
    MultipleChoice(),
    YesOrNo(),
    Conclusion(),
    Maths(),
    Date(),
    Number(),
    Details(),
    Prose(),
]
"""They are asked in this order, and the first that is sure decides."""


def agreement_by_rule(response: Answer, sample: Answer) -> float | None:
    """How far a sample agrees with all that a response shows, from 0 to 1; None if it takes the NLI model."""
    found = agreement_by_kind(response, sample)
    if found == 0 or _contradicts_itself(response):
        return 0.0
    return None if rival_statements(response) else found


def agreement_by_kind(first: Answer, second: Answer) -> float | None:
    """How far two final answers agree, from 0 to 1, or None if no kind is sure."""
    if first.text == second.text:
        return 1.0
    if first.refuses or second.refuses:
        return 0.0
    for kind in KINDS:
        found = kind.compare(first, second)
        if found is not None and not (found and kind.reads_a_part and any_sentence_differs(first, second)):
            return float(found)
        if kind.owns(first) or kind.owns(second):
            break
    return None


def same_answer(first: Answer, second: Answer) -> bool | None:
    """Whether two answers agree wholly, or None if it takes the NLI model to tell."""
    found = agreement_by_kind(first, second)
    return None if found is None else found == 1


@remembered
def rival_statements(response: Answer) -> list[Answer]:
    """What a response's working gives as the answer, where no kind can tell that it is the final answer."""
    if is_label(response):
        return []
    return [each for each in other_answers(response) if agreement_by_kind(each, response) is None]


@remembered
def _contradicts_itself(response: Answer) -> bool:
    return any(agreement_by_kind(each, response) == 0 for each in other_answers(response))
