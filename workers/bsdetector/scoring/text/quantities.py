"""The quantities in a text: each number with its unit, and with how often it applies."""

import re
from fractions import Fraction
from typing import NamedTuple

from bsdetector.scoring.text.terms import FUNCTION_WORDS
from bsdetector.scoring.text.units import converted, unit_named

_DAY = 86_400
_SECONDS = {"s": 1, "second": 1, "min": 60, "minute": 60, "h": 3600, "hr": 3600, "hour": 3600}
_SECONDS |= dict.fromkeys(("day", "dai", "night", "morning", "evening"), _DAY)
_SECONDS |= {"week": 7 * _DAY, "fortnight": 14 * _DAY, "month": 2_629_800, "quarter": 3 * 2_629_800}
_SECONDS |= dict.fromkeys(("year", "yr", "annum", "annual"), 12 * _SECONDS["month"])
_SPELLINGS = {"mph": "miles/h", "kph": "km/h", "kbps": "kbit/s", "Mbps": "Mbit/s", "Gbps": "Gbit/s"}
_SPELLINGS |= {"per cent": "%", "percentage points": "pp", "percentage point": "pp"}
_TIMES = {"once": 1, "twice": 2, "thrice": 3}

_PERIOD = f"(?a:{'|'.join(_SECONDS)})"
_UNIT = r"(?:(?:square|sq|cubic)[ ])?[^\W\d_]{1,15}(?:\^?[23])?(?!\w)"
_QUANTITY = re.compile(
    rf"""(?:\b(?P<times>once|twice|thrice)[ ]|⟦(?P<count>[\d/]+)⟧[ ]?(?:times|x)[ ])?
      (?: (?:(?:\b(?:per|every|each)|(?P<article>\ban?))[ ]|/[ ]?)
          (?:⟦(?P<every>[\d/]+)⟧[ ]|(?P<other>other)[ ])?(?P<period>{_PERIOD})s?\b(?!\^)
        | \b(?P<adverb>{_PERIOD})(?<!second)ly\b )
    | (?:(?P<rough>\b(?:about|around|approximately|roughly|nearly|almost|some|estimated)[ ]|[~≈][ ]?)
        | (?P<bound>\b(?:than|over|under|above|below|least|most|up[ ]to|within)[ ]|[<>≤≥][ ]?))?
      (?:(?P<currency>[$€£¥₹]|\b(?-i:USD|EUR|GBP))[ ]?)?⟦(?P<value>[-\d/]+)⟧
      (?(currency)|(?=(?:[ *{{-]{{0,3}}(?:°[ ]?|degrees?[ ](?=[CF]\b|celsius|fahrenheit))?
        (?P<unit>[%€£°]|{_UNIT}(?:(?:/|[ ]per[ ])(?!{_PERIOD}s?\b(?!\^)){_UNIT})?))?))""",
    re.IGNORECASE | re.VERBOSE,
)


class Quantity(NamedTuple):
    """An amount in a text. "400 mg twice daily" is 400 `milligram`, with a period of half a day."""

    value: Fraction | None
    """None for a frequency that stands alone."""
    unit: str = ""
    period: Fraction | None = None
    """In seconds."""
    is_rough: bool = False
    """As in "about 8 billion"."""
    is_bound: bool = False
    """As in "more than 5"."""


def read_quantities(marked: str) -> tuple[list[Quantity], str]:
    """The quantities of a text from `mark_numerals`, and the text without them.

    "1 hour 30 minutes" is one quantity. A frequency belongs to the amount before it, or else to the next.
    """
    for spelling, plain in _SPELLINGS.items():
        marked = marked.replace(spelling, plain)
    found: list[Quantity] = []
    rest, position = [], 0
    while item := _QUANTITY.search(marked, position):
        gap = marked[position : item.start()]
        quantity = _amount(item) if item["value"] else _frequency(item, bool(found) and len(gap.split()) < 3)
        if found and (joined := _joined(found[-1], quantity, gap)):
            found[-1] = joined
        else:
            found.append(quantity)
        rest += [gap, item["bound"] or ""]
        position = max(item.end(), item.end("unit") if quantity.unit else 0)
    return found, " ".join([*rest, marked[position:]])


def _amount(item: re.Match[str]) -> Quantity:
    word = item["currency"] or item["unit"] or ""
    is_inches = word == "in" and not item.string[item.end("unit") :][:2].strip(" .,)")
    is_unit = word and (word not in FUNCTION_WORDS or word == "s" or is_inches)
    unit = unit_named(word.replace(" per ", "/")) if is_unit else ""
    return Quantity(Fraction(item["value"]), unit, None, bool(item["rough"]), bool(item["bound"]))


def _frequency(item: re.Match[str], follows_an_amount: bool) -> Quantity:
    name = (item["period"] or item["adverb"]).lower()
    times = Fraction(item["count"] or _TIMES.get((item["times"] or "").lower(), 0))
    if item["article"] and not (times or follows_an_amount):  # "It takes a day" says how long, not how often.
        return Quantity(Fraction(_SECONDS[name]), "second")
    return Quantity(
        None, "", Fraction(item["every"] or (2 if item["other"] else 1)) * _SECONDS[name] / (times or 1)
    )


def _joined(earlier: Quantity, later: Quantity, gap: str) -> Quantity | None:
    """The one quantity that two neighbours make, if they do."""
    if earlier.value is None or later.value is None:
        amount = later if earlier.value is None else earlier
        return (
            None
            if earlier.period and later.period
            else amount._replace(period=earlier.period or later.period)
        )
    if earlier.unit and later.unit and not earlier.period and gap.strip(", ") in ("", "and"):
        ratio = converted(Fraction(1), earlier.unit, later.unit)
        if ratio and ratio.denominator == 1 and ratio > 1 and ratio > later.value:
            return earlier._replace(value=earlier.value * ratio + later.value, unit=later.unit)
    return None
