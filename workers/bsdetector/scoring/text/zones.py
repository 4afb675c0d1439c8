"""The time zones that a text names, from the system's own database."""

import re
from collections import defaultdict
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo, available_timezones

_ZONE = re.compile(r"(?:UTC|GMT) ?([-+−]\d\d?)(?::(\d\d))?|\b(?=([A-Z][A-Za-z]+)([ _][A-Z][a-z]+)?)")


def offsets_in(text: str, day: date) -> set[float]:
    """The minutes from UTC of each zone that the text names, by its city, its abbreviation or its offset.

    It is empty for a text with many, any two of which might be meant.
    """
    zones = _zones(day)
    offsets: set[float] = set()
    for hours, minutes, name, more in _ZONE.findall(text):
        if hours:
            offsets |= {0, (60 * int(hours[1:]) + int(minutes or 0)) * (1 if hours[0] == "+" else -1)}
        offsets |= zones.get(name + more.replace(" ", "_")) or zones.get(name, set())
    return offsets if len(offsets) <= 6 else set()


@lru_cache(maxsize=64)
def _zones(day: date) -> dict[str, set[float]]:
    """The offsets on this day. An abbreviation such as EST also stands for ET, and a region for its zone."""
    zones: dict[str, set[float]] = defaultdict(set)
    for key in available_timezones():
        local = datetime(day.year, day.month, day.day, 12, tzinfo=UTC).astimezone(ZoneInfo(key))
        names = [key.rpartition("/")[2], short := local.tzname() or ""]
        for name in [*names, short[0] + "T"] if key.startswith("US/") else names:
            zones[name].add((local.utcoffset() or timedelta()).total_seconds() / 60)
    return {name: offsets for name, offsets in zones.items() if len(offsets) == 1}
