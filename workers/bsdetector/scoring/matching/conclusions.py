"""Worked answers, whose steps may differ where their conclusions agree."""

import re

from bsdetector.scoring.matching.base import Kind
from bsdetector.scoring.matching.quantities import ASKS_FOR_A_NUMBER
from bsdetector.scoring.matching.reading import Answer, remembered
from bsdetector.scoring.text.numerals import DATE, mark_numerals

Readings = frozenset[tuple[int, int, int]]
"""The years, months and days that a date may mean: `04/03/2024` has two."""

_FEWEST_STEPS = 3
_LONGEST_PROBLEM = 600
_DIGITS = re.compile(r"\d+")
_ASKS_FOR_A_DATE = re.compile(r"\b(?:date|(?:what|which) day)\b", re.IGNORECASE)
_ANY_DATE = re.compile(rf"{DATE.pattern}|\b(\d\d?)[/.](\d\d?)[/.](\d{{4}})\b")


class Conclusion(Kind):
    """Whether two calculations end on the same date, or in the same sentence with a new number."""

    def compare(self, first: Answer, second: Answer) -> bool | None:
        question = first.question
        is_worked = max(len(first.sentences), len(second.sentences)) >= _FEWEST_STEPS
        given = set(_DIGITS.findall(question.prompt[-_LONGEST_PROBLEM:]))
        if not (is_worked and given and first.sentences and second.sentences) or question.is_compound:
            return None
        if _ASKS_FOR_A_DATE.search(question.asking) or (
            dates_in(question.text) and "when" in question.asking.lower()
        ):
            one, other = _concluding_date(first), _concluding_date(second)
            return bool(one & other) if one and other else None
        ending = first.sentences[-1]
        is_a_result = ASKS_FOR_A_NUMBER.search(question.asking) and set(_DIGITS.findall(ending)) - given
        return True if is_a_result and ending == second.sentences[-1] else None


def dates_in(text: str) -> list[Readings]:
    """Each whole date of a text, in order."""
    found = []
    for year, month, day, left, right, late_year in _ANY_DATE.findall(mark_numerals(text)):
        if late_year:
            orders = ((left, right), (right, left))
            found.append(frozenset((int(late_year), int(m), int(d)) for m, d in orders if int(m) <= 12))
        elif year and day:
            found.append(frozenset({(int(year), int(month), int(day))}))
    return found


@remembered
def _concluding_date(answer: Answer) -> Readings | None:
    """The last date of the last sentence. A date that the question gives counts only if it is alone."""
    dates = dates_in(answer.sentences[-1])
    given = dates_in(answer.question.text)
    return next((each for each in reversed(dates) if each not in given), dates[-1] if dates else None)
