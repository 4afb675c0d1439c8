"""A limit on an amount in any stretch of time."""

import asyncio
import time
from collections import deque
from collections.abc import Callable

from bsdetector.backoff import wait_at_most

_STEPS = 600


class Window:
    """Work reserves the most that it can use, and settles for what it did use.

    Use counts from the moment of settling, so no stretch of `seconds` holds more than `limit`.
    """

    def __init__(self, limit: int, seconds: float, clock: Callable[[], float] = time.monotonic) -> None:
        self.limit = limit
        self._seconds = seconds
        self._clock = clock
        self._step = seconds / _STEPS
        self._uses: deque[tuple[float, int]] = deque()
        self._spent = 0
        self._reserved = 0
        self._queue = asyncio.Lock()
        self._settled = asyncio.Event()

    @property
    def spent(self) -> int:
        """What was used within the last `seconds`."""
        now = self._clock()
        while self._uses and self._uses[0][0] <= now:
            self._spent -= self._uses.popleft()[1]
        return self._spent

    def try_reserve(self, amount: int) -> bool:
        """Reserves the amount if it fits now."""
        if self.spent + self._reserved + amount > self.limit:
            return False
        self._reserved += amount
        return True

    async def reserve(self, amount: int, *, wait_for_time: bool = True) -> bool:
        """Waits in turn until the amount fits.

        Without `wait_for_time` it only waits for other work to settle, and is False if that cannot help.
        """
        async with self._queue:
            while not self.try_reserve(amount):
                if not wait_for_time and self.spent + amount > self.limit:
                    return False
                self._settled.clear()
                await wait_at_most(self._uses[0][0] - self._clock() if self._uses else None, self._settled)
        return True

    def settle(self, reserved: int, used: int) -> None:
        """Gives back a reservation, and counts what was used."""
        self._reserved -= reserved
        self._settled.set()
        if not used:
            return
        self._spent += used
        # Rounding the end up lets neighbours share an entry, which bounds memory.
        end = ((self._clock() + self._seconds) // self._step + 1) * self._step
        if self._uses and self._uses[-1][0] == end:
            used += self._uses.pop()[1]
        self._uses.append((end, used))
