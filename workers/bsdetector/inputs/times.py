"""The time of a record, as loggers and spreadsheets write it."""

import re
import warnings
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from dateutil import parser
from pydantic import TypeAdapter, ValidationError

from bsdetector.inputs.errors import FormatError

_TIME = TypeAdapter(datetime)
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_DAY_FIRST = re.compile(r"\d\d?\. ?\d\d?\.")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_SPREADSHEET_DAYS = (20_000, 80_000)
"""The years from 1954 to 2119. As Unix times, these would all be on the first day of 1970."""
_DIGITS_OF_A_DATE = (8, 12, 14)
_LONGEST = 64


def read_time(value: Any) -> datetime:
    """`"02.03.2026 08:37"`, `46083.36` and `"2026-03-02T08:37Z"` are all in the morning of 2 March, in UTC.

    Raises `FormatError` for anything that is no whole date, or that could be two, as `3/2/2026` could.
    """
    text = str(value).strip()
    if _NUMBER.fullmatch(text[:_LONGEST]):
        if _SPREADSHEET_DAYS[0] <= (days := float(text[:_LONGEST].replace(",", "."))) < _SPREADSHEET_DAYS[1]:
            return _SPREADSHEET_EPOCH + timedelta(seconds=round(days * 86_400))
        if len(text) in _DIGITS_OF_A_DATE and text.startswith(("19", "20")):
            with suppress(FormatError):
                return _written(text)
    try:
        time = _TIME.validate_python(value)
    except ValidationError:
        return _written(text)
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def time_problem(value: Any) -> str | None:
    """Why `read_time` does not take a value, or None if it does."""
    try:
        read_time(value)
    except FormatError as error:
        return str(error)
    return None


def first_time(*times: Any) -> Any:
    """The first time that can be read and is not zero, or else the first that is given."""
    return min(filter(None, times), key=lambda time: bool(time_problem(time)), default=None)


def _unclear(problem: str) -> FormatError:
    return FormatError("invalid_event", f"timestamp {problem}; write it as 2026-03-02T08:37:00Z")


def _written(text: str) -> datetime:
    """It is parsed with two defaults and in two orders, so that whatever the text leaves open shows."""
    orders = [False] if text[:4].isdecimal() else [True] if _DAY_FIRST.match(text) else [False, True]
    try:
        with warnings.catch_warnings(action="error"):  # Such as a zone's name that it does not know.
            found = [
                {parser.parse(text[:_LONGEST], default=default, dayfirst=order) for order in orders}
                for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
            ]
        if found[0] != found[1] or len(text) > _LONGEST:
            raise ValueError
    except (ValueError, OverflowError, Warning):
        raise _unclear("is not a whole date in a known zone") from None
    time, *others = found[0]
    if others:
        raise _unclear("is ambiguous: its day or its month may be first")
    return time if time.tzinfo else time.replace(tzinfo=UTC)
