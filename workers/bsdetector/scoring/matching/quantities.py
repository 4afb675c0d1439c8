"""Answers that are a number or a date."""

import re
from itertools import pairwise

from bsdetector.scoring.matching.amounts import same_quantity
from bsdetector.scoring.matching.base import Kind
from bsdetector.scoring.matching.reading import Answer, remembered
from bsdetector.scoring.text.numerals import DATE, MONTHS, NUMBER, mark_numerals
from bsdetector.scoring.text.quantities import Quantity, read_quantities
from bsdetector.scoring.text.terms import terms, words

ASKS_FOR_A_NUMBER = re.compile(
    r"\bhow (?:many|much|old|far|tall|high|fast|long|often)\b|\b(?:calculate|compute)\b"
    r"|\b(?:what|which) (?:year|percent(?:age)?|fraction|number|age)\b"
    r"|\b(?:what(?: is|'s| was| will be)|find) (?:the|his|her|their) (?:total|sum|average|difference|cost)\b",
    re.IGNORECASE,
)
_LEADS_TO_RESULT = re.compile(r"=|≈|\b(?:so|therefore|thus|hence|equals|answer is)\b", re.IGNORECASE)
_ASIDE = re.compile(r"\([^()=]{0,80}\)(?! ?[-+*/×=])|(?<=\S) (?:because|since|after|out of)\b.*|, not\b.*")
_NOT_ONE_VALUE = re.compile(
    r"\b(?:or|between)\b[^,.;⟦]{0,12}⟦|\b(?:not|never)\b[^,.;⟦]{0,80}⟦|n't\b|[√π±⟪]|\^\W⟦|\\[a-z]|\bsqrt"
    r"|⟧ ?(?:[+*×÷^!]|[-/](?![a-z]))|[-+*/×÷] ?⟦|⟧(?:(?-i:[a-z])(?<![gmslh])| or)\b",
    re.IGNORECASE,
)
_SEVERAL_SOLUTIONS = re.compile(r"⟧(?:,|;|,? or|,? and) [a-z]\w? ?=", re.IGNORECASE)
_RISES = ("increas", "ris", "rose", "gain", "profit", "more", "higher")
_FALLS = ("decreas", "fall", "fell", "drop", "loss", "lost", "fewer", "less", "lower")
_FILLERS = frozenset({"exactly", "total", "="})


class Number(Kind):
    """Whether both come to the same quantity; None unless that is the answer, and each gives just one."""

    reads_a_part = True

    def compare(self, first: Answer, second: Answer) -> bool | None:
        question = first.question
        if not (ASKS_FOR_A_NUMBER.search(question.asking) or _only_the_quantity_counts(first, second)):
            return None
        if not ((one := _result(first)) and (other := _result(second))):
            return None
        if (one.is_bound or other.is_bound) and words(_read(first)[1]) != words(_read(second)[1]):
            return None  # "No more than 5" is not "more than 5".
        found = same_quantity(one, other)
        is_exact = not any(each.is_rough or each.period for each in (one, other))
        if found is None and question.has_numbers and is_exact and one.unit == other.unit:
            return False  # A calculation has one result, and 5.94 is not 6.
        is_opposed = _direction(first) * _direction(second) < 0
        return None if found and (is_opposed or _each_says_more(first, second)) else found


class Date(Kind):
    """Whether both give the same date; None unless a date is the answer, or if one is only less exact."""

    reads_a_part = True

    def compare(self, first: Answer, second: Answer) -> bool | None:
        one, other = _only_date(first), _only_date(second)
        if not (one and other and (one[1] or other[1])):
            return None
        asking = first.question.asking.lower()
        asked = {noun for word, noun in pairwise(words(asking)) if word in ("what", "which")}
        is_bare = any(all(key in MONTHS or key[0] == "⟦" for key in each.keys) for each in (first, second))
        if not (asked & {"date", "day", "year"} or asking.startswith("when") or is_bare):
            return None
        if one == other or ("year" in asked and one[0] == other[0] != ""):
            names, other_names = (each.names.intersection(each.new_keys) for each in (first, second))
            is_all = not first.question.is_compound and len(first.sentences) == len(second.sentences) == 1
            is_all = is_all and (names <= other_names or other_names <= names)
            return is_all or not _each_says_more(first, second) or None
        return False if any(a and b and a != b for a, b in zip(one, other, strict=True)) else None


@remembered
def answering_sentence(answer: Answer) -> str | None:
    """Of the sentences with a number, the conclusion of a worked solution, or the closest to the question."""
    parts = [Answer(sentence, answer.question) for sentence in answer.sentences]
    numbered = [part for part in reversed(parts) if NUMBER.search(part.marked) or DATE.search(part.marked)]
    if not numbered or _is_worked(answer):
        return numbered[0].text if numbered else None
    asked = set(terms(mark_numerals(answer.question.asking)))
    return max(numbered, key=lambda part: len(asked.intersection(part.keys))).text


@remembered
def _result(answer: Answer) -> Quantity | None:
    """The one quantity that the answering sentence ends on, leaving out those that the question gives."""
    sentence = (answering_sentence(answer) if len(answer.sentences) > 1 else None) or answer.plain
    if answer.question.has_numbers and "⟦" in mark_numerals(answer.plain.rpartition(sentence)[2]):
        return None  # It may be a step of a calculation that goes on.
    marked = mark_numerals(sentence).replace("**", "")
    steps = [step for step in _LEADS_TO_RESULT.split(_ASIDE.sub(" ", marked)) if "⟦" in step]
    text = steps[-1] if steps else marked  # "Daily" and "a week" have no marked number.
    found = read_quantities(text)[0]
    if _NOT_ONE_VALUE.search(text) or _SEVERAL_SOLUTIONS.search(marked):
        return None
    new = [each for each in found if f"⟦{each.value}⟧" not in answer.question.keys] or found
    if len({each.value for each in new}) > 1:  # "How many red?" picks the 7 of "7 red and 2 blue".
        counted = terms(answer.question.asking.lower().partition("how many")[2])[:1]
        after = {f"{key} {noun}" for key, noun in pairwise(terms(text))}
        new = [each for each in found if counted and f"⟦{each.value}⟧ {counted[0]}" in after]
    return new[0] if len({each.value for each in new}) == 1 else None


def _each_says_more(first: Answer, second: Answer) -> bool:
    """Whether the two may still differ in something else, as "400 mg with food" and "400 mg at night" do."""
    is_compound = first.question.is_compound
    if not is_compound and (_is_worked(first) or _is_worked(second)):
        return False
    known = first.question.keys | _FILLERS
    one, other = (set(terms(_read(each)[1])) - known for each in (first, second))
    has_unit, other_has_unit = (any(quantity.unit for quantity in _read(each)[0]) for each in (first, second))
    if has_unit != other_has_unit:  # The other's words may name a unit that is unknown here.
        (one if has_unit else other).add("a unit")
    return bool(one and other) and (is_compound or not (one <= other or other <= one))


def _only_the_quantity_counts(first: Answer, second: Answer) -> bool:
    """Whether one answer is a quantity and nothing else, or both have the same words round one."""
    rests = [rest for quantities, rest in map(_read, (first, second)) if len(quantities) == 1]
    is_bare = any(_FILLERS.issuperset(terms(rest)) for rest in rests)
    return is_bare or (len(rests) == 2 and words(rests[0]) == words(rests[1]))


@remembered
def _read(answer: Answer) -> tuple[list[Quantity], str]:
    return read_quantities(DATE.sub(" ", answer.marked))


def _direction(answer: Answer) -> int:
    """1 for a rise, -1 for a fall, and 0 for both or neither."""
    rises, falls = (any(key.startswith(way) for key in answer.keys) for way in (_RISES, _FALLS))
    return rises - falls


def _is_worked(answer: Answer) -> bool:
    """Whether it is a calculation, whose steps may be told in any words."""
    last = next((part for part in reversed(answer.sentences) if any(map(str.isdigit, part))), "")
    return "=" in answer.text or (answer.question.has_numbers and bool(_LEADS_TO_RESULT.search(last)))


@remembered
def _only_date(answer: Answer) -> tuple[str, ...] | None:
    years = {(number, "", "") for number in NUMBER.findall(answer.marked) if len(number) == 4}
    dates = set(DATE.findall(answer.marked)) or years
    return dates.pop() if len(dates) == 1 and "not" not in answer.keys else None
