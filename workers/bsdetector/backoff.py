"""Waiting: above all, how long before a failed HTTP request is sent again."""

import asyncio
import math
import random
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

_FIRST_PAUSE = 0.5


def backoff(failures: int, longest: float) -> float:
    """Seconds to wait: up to 0.5 after one failure, and twice as long after each further one, with jitter."""
    return min(longest, _FIRST_PAUSE * 2.0 ** min(failures - 1, 10)) * random.uniform(0.5, 1)


async def wait_at_most(seconds: float | None, event: asyncio.Event) -> None:
    """Returns once the event is set or the time is over."""
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)


def retry_after(headers: Mapping[str, str], longest: float = 3600) -> float | None:
    """The seconds that a reply's headers ask us to wait, as a number or a date. None if they ask nothing."""
    try:
        if "retry-after-ms" in headers:
            seconds = float(headers["retry-after-ms"]) / 1000
        elif ":" in headers["retry-after"]:
            seconds = parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
        else:
            seconds = float(headers["retry-after"])
    except (KeyError, ValueError, OverflowError):
        return None
    return None if math.isnan(seconds) else min(max(seconds, 0), longest)
