"""Answers that are a number or a date."""

import re

from bsdetector.scoring.matching.amounts import same_quantity
from bsdetector.scoring.matching.base import Kind
from bsdetector.scoring.matching.reading import Answer, remembered
from bsdetector.scoring.text.locales import may_group_by_point
from bsdetector.scoring.text.numerals import DATE, MONTHS, NUMBER, mark_numerals
from bsdetector.scoring.text.quantities import Quantity, read_quantities
from bsdetector.scoring.text.sentences import sentences
from bsdetector.scoring.text.terms import terms
from bsdetector.scoring.text.units import units_named

ASKS_FOR_A_NUMBER = re.compile(
    r"\bhow (?:many|much|old|far|tall|high|fast|long|often)\b|\b(?:calculate|compute)\b"
    r"|\b(?:what|which) (?:year|percent(?:age)?|fraction|number|age)\b"
    r"|\b(?:what(?: is|'s| was| will be)|find) (?:the|his|her|their) (?:total|sum|average|difference|cost)\b",
    re.IGNORECASE,
)
_COUNTED = re.compile(
    r"\bhow (?:many|much) (.{1,60}?)(?: (?:do|does|did|is|are|was|were|has|have|had|will|would|can)\b|\?|\Z)",
    re.IGNORECASE,
)
_NOUN = re.compile(r"(?: (?!and\b)[a-z]{1,20}){1,4}", re.IGNORECASE)
_MOST_NUMBERS = 10
_ASKS_FOR_A_DATE = re.compile(r"^\W{0,3}when\b|\b(?:what|which) (?:date|day|year)\b", re.IGNORECASE)
_ASKS_FOR_A_YEAR = re.compile(r"\b(?:what|which) year\b", re.IGNORECASE)
_YEAR = re.compile(r"⟦([0-9]{4})⟧(?!s)")
_CONCLUDES = re.compile(r"\b(?:so|therefore|thus|hence|answer is|in total)\b", re.IGNORECASE)
_LEADS_TO_RESULT = re.compile(r"=|≈|\b(?:so|therefore|thus|hence|equals|answer is)\b", re.IGNORECASE)
_ASIDE = re.compile(
    r"\([^()=]{0,80}\)(?! ?[-+*/×=])|(?<=\S) (?:because|since|after|out of)\b.*|, not\b.*"
    r"|^(?:step )?⟦\d+⟧[:.)] ",
    re.IGNORECASE,
)
_SEVERAL_SOLUTIONS = re.compile(r"⟧(?:,|;|,? or|,? and) [a-z]\w? ?=", re.IGNORECASE)
_BOLD = re.compile(r"\*\*([^*\n]{1,60})\*\*")
_NOT_A_VALUE = re.compile(
    r"\b(?:or|between|least|most|up to|over|under)\b[^,.;⟦]{0,12}⟦|(?:\bnot|\bnever)\b[^,.;⟦]{0,80}⟦|n't\b"
    r"|(?:more|less|fewer) than \W?⟦"
    r"|[<>≤≥√π±]|⟧[²³!]|\^|\\[a-z]|\bsqrt|⟧ ?(?:[+*×÷]|[-/](?![a-z]{2}))|[-+*/×÷] ?⟦"
    r"|⟧(?:(?-i:[a-z])\b(?<![gmslh])|e-?\d| or\b)",
    re.IGNORECASE,
)
_RISE = re.compile(r"\b(?:increas\w+|ris\w+|rose|gr[eo]w\w*|gain\w*|profit|more|higher|up)\b", re.IGNORECASE)
_FALL = re.compile(r"\b(?:decreas\w+|f[ae]ll\w*|drop\w*|los[st]|fewer|less|lower|down)\b", re.IGNORECASE)
_FILLERS = frozenset({"about", "around", "approximately", "roughly", "exactly", "total", "degree", "="})


class Number(Kind):
    """Whether both come to the same quantity; None unless that is the answer, and each gives just one."""

    reads_a_part = True

    def compare(self, first: Answer, second: Answer) -> bool | None:
        asked = ASKS_FOR_A_NUMBER.search(first.question.asking)
        if not (asked or _is_bare_number(first) or _is_bare_number(second)):
            return None
        one, other = _result(first), _result(second)
        if one is None or other is None:
            return None
        found = same_quantity(one, other)
        if found is None and one.amount and other.amount and first.question.has_numbers:
            # A calculation has one result, and 5.94 is not 6.
            return False if one.amount.unit == other.amount.unit and not _is_inexact(one, other) else None
        if found is False:
            return _groups_by_point(first, one, other) or _groups_by_point(second, other, one)
        opposed = {_direction(first), _direction(second)} == {1, -1}
        return None if opposed or _each_says_more(first, second) else found


class Date(Kind):
    """Whether both give the same date; None unless a date is the answer, or if one is only less exact."""

    reads_a_part = True

    def compare(self, first: Answer, second: Answer) -> bool | None:
        if not (DATE.search(first.marked) or DATE.search(second.marked)):
            return None
        if not (
            _ASKS_FOR_A_DATE.search(first.question.asking) or _is_bare_date(first) or _is_bare_date(second)
        ):
            return None
        one, other = _only_date(first), _only_date(second)
        if one is None or other is None:
            return None
        if one == other or (_ASKS_FOR_A_YEAR.search(first.question.asking) and one[0] == other[0] != ""):
            is_all = not first.question.is_compound and len(first.sentences) == len(second.sentences) == 1
            return True if is_all or not _each_says_more(first, second) else None
        return False if any(a and b and a != b for a, b in zip(one, other, strict=True)) else None


@remembered
def answering_sentence(answer: Answer) -> str | None:
    """Of the sentences with a number, the conclusion of a worked solution, or the closest to the question."""
    parts = [Answer(sentence, answer.question) for sentence in sentences(answer.text)]
    numbered = [part for part in parts if NUMBER.search(part.marked) or DATE.search(part.marked)]
    if not numbered:
        return None
    if len(numbered) == 1 or _is_worked(answer):
        return numbered[-1].text
    asked = set(Answer(answer.question.asking, answer.question).keys)
    return max(reversed(numbered), key=lambda part: len(asked.intersection(part.keys))).text


@remembered
def _marked_sentence(answer: Answer) -> str:
    return answer.marked if len(answer.sentences) == 1 else mark_numerals(answering_sentence(answer) or "")


@remembered
def _result(answer: Answer) -> Quantity | None:
    bold = [span for span in _BOLD.findall(answer.marked) if NUMBER.search(span) and ":" not in span]
    sentence = _marked_sentence(answer)
    if len(bold) == 1 and _is_worked(answer):
        return _only_quantity(bold[0], answer)
    later = answer.marked.rpartition(sentence)[2] if sentence else ""
    if answer.question.has_numbers and NUMBER.search(later):
        return None  # It may be a step of a calculation that goes on.
    if DATE.search(sentence) or _SEVERAL_SOLUTIONS.search(sentence):
        return None
    for text in (_ASIDE.sub(" ", sentence), sentence):
        parts = [part for part in _LEADS_TO_RESULT.split(text) if NUMBER.search(part)]
        if parts:
            return _only_quantity(parts[-1].replace("**", ""), answer)
    return _only_quantity(sentence, answer)  # "Daily", "a week" and "17:00" have no marked number.


def _only_quantity(text: str, answer: Answer) -> Quantity | None:
    if _NOT_A_VALUE.search(text):
        return None
    found = read_quantities(text)[0]
    given = answer.question.keys
    new = [each for each in found if not each.amount or f"⟦{each.amount.value}⟧" not in given] or found
    if len(new) > 1:
        new = _asked_for(text, found, answer) or new
    if len({each.amount and each.amount.value for each in new}) != 1:
        return None
    amount = new[0].amount
    if amount and _keys(amount.unit) & given and not units_named(amount.unit):
        return new[0]._replace(amount=amount._replace(unit=""))  # The question says what is counted.
    return new[0]


def _asked_for(text: str, found: list[Quantity], answer: Answer) -> list[Quantity]:
    """The number of what the question counts, as 7 is in "7 red and 2 blue" for "How many red?"."""
    counted = _COUNTED.search(answer.question.asking)
    numbers = list(NUMBER.finditer(text))
    if not counted or len(found) > _MOST_NUMBERS or len(numbers) != len(found):
        return []
    wanted = _keys(counted[1])
    nouns = (_NOUN.match(text, number.end()) for number in numbers)
    fits = [len(wanted & _keys(noun.group())) if noun else 0 for noun in nouns]
    best = [each for each, fit in zip(found, fits, strict=True) if fit == max(fits) > 0]
    return best if len(best) == 1 and " and " not in counted[1] else []


def _is_inexact(*quantities: Quantity) -> bool:
    return any(each.is_rough or each.is_bound or each.period for each in quantities)


def _groups_by_point(answer: Answer, own: Quantity, other: Quantity) -> bool:
    """Whether the answer's `1.200` is the other's 1200, as it is in many languages but not in English."""
    if not (own.amount and other.amount and own.amount.value * 1000 == other.amount.value):
        return False
    return may_group_by_point(f"{answer.question.text} {answer.text}")


def _each_says_more(first: Answer, second: Answer) -> bool:
    """Whether the two may still differ in something else, as "400 mg with food" and "400 mg at night" do."""
    is_compound = first.question.is_compound
    if not is_compound and (_is_worked(first) or _is_worked(second)):
        return False
    one, other = _said_besides(first), _said_besides(second)
    return bool(one and other) and (is_compound or not (one <= other or other <= one))


@remembered
def _said_besides(answer: Answer) -> set[str]:
    """The terms that are not the question's, a quantity or its unit."""
    quantities, rest = read_quantities(answer.marked)
    nouns = [each.amount.unit for each in quantities if each.amount and each.amount.unit.isalpha()]
    nouns = [noun for noun in nouns if _keys(noun) - answer.question.keys and not units_named(noun)]
    return _keys(" ".join([rest, *nouns])) - answer.question.keys - _FILLERS


def _keys(text: str) -> set[str]:
    return {term.key for term in terms(text)}


@remembered
def _is_worked(answer: Answer) -> bool:
    """Whether it is a calculation, whose steps may be told in any words."""
    last = next((part for part in reversed(answer.sentences) if NUMBER.search(mark_numerals(part))), "")
    return "=" in answer.text or (answer.question.has_numbers and bool(_CONCLUDES.search(last)))


def _direction(answer: Answer) -> int:
    """1 for a rise, -1 for a fall, and 0 for both or neither."""
    return bool(_RISE.search(answer.text)) - bool(_FALL.search(answer.text))


@remembered
def _is_bare_number(answer: Answer) -> bool:
    """Whether the answer is one quantity and nothing else. "12 Monkeys" is not."""
    if len(answer.keys) > _MOST_NUMBERS:
        return False
    quantities, rest = read_quantities(answer.marked)
    is_date = DATE.search(answer.marked)
    return len(quantities) == 1 and not is_date and _keys(rest) <= _FILLERS


def _is_bare_date(answer: Answer) -> bool:
    return all(key in MONTHS or NUMBER.fullmatch(key) for key in answer.keys) and bool(answer.keys)


@remembered
def _only_date(answer: Answer) -> tuple[str, ...] | None:
    dates = set(DATE.findall(answer.marked)) or {(year, "", "") for year in _YEAR.findall(answer.marked)}
    return dates.pop() if len(dates) == 1 and "not" not in answer.keys else None
