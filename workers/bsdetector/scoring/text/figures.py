"""The numbers, dates and times of day in a text, each with its place."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import MAXYEAR, date, timedelta
from fractions import Fraction
from typing import NamedTuple

from bsdetector.scoring.text import numerals
from bsdetector.scoring.text.citations import markers
from bsdetector.scoring.text.terms import FUNCTION_WORDS
from bsdetector.scoring.text.units import converted, unit_named

NO_YEAR = 4
"""The year of a date that gives none. It is a leap year, so it has every day."""

_UNIT = re.compile(r"[ *-]{0,3}(?:°|degrees )?([%€£]|[^\W\d_]{1,15}(?:/\w{1,8})?\b(?! per ))")
_KEY = re.compile(r'["_]([a-z]{3,15}s|ms|kg|km)": ?\Z')
_SECONDS_OF_A_TIME = re.compile(r"(?<=\d\d[T ]\d\d:\d\d):\d\d(?:\.\d+)?|(?<=\d)T(?=\d\d:)")


class Figure(NamedTuple):
    """A `number` without its sign, a `date` as its ordinal, or a `time` in minutes."""

    start: int
    end: int
    kind: str
    value: float
    step: float = 1
    """What its last significant digit is worth: 100,000 in "1.3M"."""
    scale: float = 1
    """What a word such as "million" multiplies its digits by."""
    word: str = ""
    """Its currency's sign, the end of its key as in `"size_bytes": 512`, or else the word after it."""

    @property
    def unit(self) -> str:
        """Its unit, or an empty string."""
        return "" if not self.word or self.word in FUNCTION_WORDS else unit_named(self.word)

    @property
    def day(self) -> date:
        """A date's day."""
        return date.fromordinal(int(self.value))

    def in_year(self, year: int) -> date:
        """A date's day, in this year unless it has its own."""
        day = self.day
        return date(min(year, MAXYEAR), day.month, 1) + timedelta(day.day - 1) if day.year == NO_YEAR else day


def figures(text: str) -> list[Figure]:
    """The text's figures in order. Years, ordinals and the numbers of citations are labels, and left out."""
    original = text
    text = blanked(text, (each.span() for each in (*markers(text), *_SECONDS_OF_A_TIME.finditer(text))))
    found: list[Figure] = []
    for pattern in (numerals.WRITTEN_DATE, numerals.TIME, numerals.IN_DIGITS, numerals.IN_WORDS):
        read = [(each, marked) for each in pattern.finditer(text) if (marked := _marked(each))]
        for each, marked in read:
            with suppress(ValueError, OverflowError):
                found.append(_figure(each, marked))
        text = blanked(text, (each.span() for each, _ in read))
    joined: list[Figure] = []
    for figure in sorted(found):
        both = joined and _joined(joined[-1], figure, original[joined[-1].end : figure.start])
        joined[len(joined) - bool(both) :] = [both or figure]
    return joined


def _joined(first: Figure, second: Figure, gap: str) -> Figure | None:
    """The one figure that "1 hour 47 minutes" is, in its smaller unit."""
    if gap.split() not in ([first.word], [first.word, "and"]) or not (first.unit and second.unit):
        return None
    ratio = converted(Fraction(1), first.unit, second.unit)
    if not ratio or ratio <= max(second.value, 1):
        return None
    return second._replace(start=first.start, value=first.value * float(ratio) + second.value)


def blanked(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """The text with spaces in place of these spans. Its lines stay."""
    pieces, done = [], 0
    for start, end in sorted(spans):
        if end > (start := max(start, done)):
            pieces += [text[done:start], "\n".join(" " * len(line) for line in text[start:end].split("\n"))]
            done = end
    return "".join(pieces) + text[done:]


def _marked(found: re.Match[str]) -> str:
    """The match in its one spelling. It is empty for a month's name alone, or a word such as "may"."""
    is_name = found.re is numerals.WRITTEN_DATE and found[0].isalpha()
    return "" if is_name else numerals.mark_numerals(found[0])


def _figure(found: re.Match[str], marked: str) -> Figure:
    """Raises `ValueError` for a label, or a date that is not one certain day."""
    written = found[0]
    if day := numerals.DATE.fullmatch(marked):
        return Figure(
            *found.span(), "date", date(int(day[1] or NO_YEAR), int(day[2]), int(day[3])).toordinal()
        )
    if found.re is numerals.TIME:
        hour = int(found[1]) % 12 + 12 * (found[3] in "pP") if found[3] else int(found[1])
        return Figure(*found.span(), "time", 60 * hour + int(found[2] or 0))
    number, after = numerals.NUMBER.search(marked), _UNIT.match(found.string, found.end())
    is_year = written.isdigit() and 1900 <= int(written) <= 2100
    if (
        not number
        or is_year
        or found.re is numerals.WRITTEN_DATE
        or written.endswith(("st", "ond", "2nd", "rd", "th"))
    ):
        raise ValueError("not a figure")
    value, parts = float(abs(Fraction(number[1]))), found.groupdict()
    key = _KEY.search(found.string, max(found.start() - 24, 0), found.start())
    word = (parts.get("currency") or (key[1] if key else after[1] if after else "")).strip()
    whole, decimals = (
        "".join(filter(str.isdigit, parts.get("digits") or "")),
        (parts.get("decimals") or ".")[1:],
    )
    scale = round(value / digits) or 1 if (digits := float(f"0{whole}.{decimals}")) else 1
    zeros = min(len(whole) - len(whole.rstrip("0")), len(whole) - 2) if len(whole) > 3 else 0
    return Figure(*found.span(), "number", value, scale * 10.0 ** (-len(decimals) or zeros), scale, word)
