"""Numbers and dates as other countries write them. Babel is imported when a text first has one."""

import re
import unicodedata
from contextlib import suppress
from functools import cache, lru_cache

# Between them these have every common pair of separators, and the Indian way of grouping.
_NUMBER_LOCALES = ("en_IN", "de", "fr", "de_CH")
_MONTH_LOCALES = "cs da de el es fi fr id it nb nl pl pt ro ru sv tr uk"
# In other languages a span of time has an English word's spelling, as Danish "time" does.
_DURATION_LOCALES = "cs de es fr it nl pl pt ru"
_OTHER_DIGIT = re.compile(r"(?![0-9])\d")
_LOCAL_NUMBER = re.compile(
    r"""(?<![\w.,(\[{/])(?<!\d[ ])
    (?: [1-9]\d{0,2}(?:\.\d{3}){1,5},\d{1,9} | [1-9]\d{0,2}(?:\.\d{3}){2,5}
      | [1-9]\d{0,2}(?:[ ]\d{3}){1,5}(?:,\d{1,9})? | [1-9]\d{0,2}(?:'\d{3}){1,5}(?:\.\d{1,9})?
      | [1-9]\d?(?:,\d\d){1,5},\d{3}(?:\.\d{1,9})? | \d{1,9},\d\d? | 0,\d{1,9}
    )(?![\d/]|[.,]\d)""",
    re.VERBOSE,
)
_DAY_FIRST = re.compile(
    r"\b(?P<day>[0-3]?\d)(?:\.|er|º)? (?:de )?(?P<month>[^\W\d]{3,12}) (?:de )?(?P<year>[12]\d{3})\b"
)
_IN_DIGITS = re.compile(r"(?<![\w./])([0-3]?\d)([./]) ?([0-3]?\d)\2 ?([12]\d{3})(?![\d/]|\.\d)")
_YEAR_FIRST = re.compile(r"(?<!\d)([12]\d{3})[年년/] ?([01]?\d)[月월/] ?([0-3]?\d)(?!\d)[日일]?")
_ENGLISH_MONTH = re.compile(
    r"(?:jan|febr)uary|march|april|may|june|july|august|(?:sept|nov|dec)ember|october"
)
_POINT_OR_GROUP = re.compile(r"(?<![\d.,])[1-9]\d{0,2}\.\d{3}(?![\d,]|\.\d)")
_ENGLISH = re.compile(r"\b(?:the|what|how|which|is|of|it|and)\b", re.IGNORECASE)


def may_group_by_point(text: str) -> bool:
    """Whether a text has a number such as `1.200`, and may be in a language where that is 1200."""
    return bool(_POINT_OR_GROUP.search(text)) and not _ENGLISH.search(text)


def in_english_notation(text: str) -> str:
    """The text with `1.200,50` as `1200.50`, and `4. März 1990` as `1990-03-04`.

    What can be read in two ways, such as `1.200` and `04/03/1990`, is left as it is.
    """
    if not text.isascii():
        text = _OTHER_DIGIT.sub(lambda digit: str(unicodedata.decimal(digit.group())), text)
    text = _YEAR_FIRST.sub(lambda date: _iso(date, date[1], int(date[2]), int(date[3])), text)
    text = _DAY_FIRST.sub(_date_in_words, _IN_DIGITS.sub(_date_in_digits, text))
    return _LOCAL_NUMBER.sub(lambda number: _plain_number(number.group()), text)


@lru_cache(maxsize=1024)
def _plain_number(written: str) -> str:
    from babel.numbers import NumberFormatError, get_group_symbol, parse_decimal

    for locale in _NUMBER_LOCALES:
        # People type a space or an apostrophe for the typographer's sign that the locale has.
        group = get_group_symbol(locale)
        typed = written if group in ".," else re.sub("[ ']", group, written)
        with suppress(NumberFormatError):
            return f"{parse_decimal(typed, locale, strict=True):f}"
    return written


def _date_in_digits(date: re.Match[str]) -> str:
    one, other = int(date[1]), int(date[3])
    if date[2] == "." or one > 12 or one == other:
        return _iso(date, date[4], other, one)
    return _iso(date, date[4], one, other) if other > 12 else date.group()


def _date_in_words(date: re.Match[str]) -> str:
    name = date["month"].lower()
    month = 0 if _ENGLISH_MONTH.fullmatch(name) else months().get(name, 0)
    return _iso(date, date["year"], month, int(date["day"]))


def _iso(date: re.Match[str], year: str, month: int, day: int) -> str:
    return f"{year}-{month:02}-{day:02}" if 1 <= month <= 12 and 1 <= day <= 31 else date.group()


@cache
def durations() -> dict[str, str]:
    """The English name of each unit of time in other languages, such as `month` for `monate`."""
    from babel.units import format_unit

    return {
        format_unit(count, f"duration-{unit}", locale=locale).split()[-1].lower(): unit
        for locale in _DURATION_LOCALES.split()
        for unit in ("second", "minute", "hour", "day", "week", "month", "year")
        for count in (1, 2, 5)
    }


@cache
def months() -> dict[str, int]:
    """The number of each month's name in other languages, such as 3 for `märz`."""
    from babel.dates import get_month_names

    names = (get_month_names("wide", locale=locale) for locale in _MONTH_LOCALES.split())
    return {name.lower(): number for year in names for number, name in year.items()}
