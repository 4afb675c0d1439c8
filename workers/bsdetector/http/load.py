"""An estimate of how long a new response would spend in the NLI stage, from the speed seen so far."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Self

from bsdetector.scoring.text.conversation import text_of
from bsdetector_schemas import ResponseEvent, Usage

_OVERHEAD = 100
"""The characters that stand for the work which even the shortest response takes."""
_PREMISE = 1600
_CLAIMS_IN_A_WINDOW = 550
_SCANNED_FOR_ONE_READ = 50
_FIRST_SIZE = 3000
_FIRST_SECONDS = 0.5
"""The speed that is assumed at the start: these seconds for that size."""
_DECAY = 0.95


@dataclass(eq=False)
class Job:
    """One response being scored. It may pass through the NLI stage more than once."""

    size: int
    """The work that it takes, in characters that a model reads."""
    measured: bool = False
    usage: Usage = field(default_factory=Usage)

    @classmethod
    def of(cls, response: ResponseEvent) -> Self:
        """The job for a response."""
        calls = sum(len(str(call.arguments)) for call in response.tool_calls)
        answer = len(response.response) + calls
        context = sum(map(len, response.context)) + sum(len(text_of(each)) for each in response.conversation)
        # Each window of claims is read with its own premise, which is chosen from the whole context.
        premises = min(context, _PREMISE) * (1 + answer // _CLAIMS_IN_A_WINDOW)
        return cls(_OVERHEAD + answer + premises + context // _SCANNED_FOR_ONE_READ)


class NliLoad:
    """The jobs that are in the NLI stage, and a moving average of the stage's seconds per character."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._running: Counter[Job] = Counter()
        self._expected: set[Job] = set()
        self._busy_seconds: float = _FIRST_SECONDS
        self._finished_size: float = _FIRST_SIZE
        self._counted_until = clock()

    def seconds(self, size: int) -> float:
        """The time that this much work takes with the stage to itself."""
        return size * self._busy_seconds / self._finished_size

    def admits(self, jobs: Sequence[Job], seconds: float) -> bool:
        """Whether the jobs would be through the stage in time. An idle stage admits anything.

        The stage shares its time fairly, so a running job delays a new one by at most the new one's size.
        That is why a short response is admitted while long ones are refused.
        """
        largest = max(job.size for job in jobs)
        others = sum(min(job.size, largest) for job in self._expected.union(self._running))
        return not others or self.seconds(others + sum(job.size for job in jobs)) <= seconds

    def expect(self, job: Job) -> None:
        """Counts an admitted job from now on, since nothing slow lies between it and the stage."""
        self._expected.add(job)

    def forget(self, jobs: Sequence[Job]) -> None:
        """Stops expecting jobs that may never have reached the stage."""
        self._expected.difference_update(jobs)

    @contextmanager
    def running(self, job: Job) -> Iterator[None]:
        """Counts one pass through the stage. A cancelled pass counts as time that finished no work."""
        self._count_time()
        self._expected.discard(job)
        self._running[job] += 1
        try:
            yield
            self._count_time()
            if not job.measured:
                job.measured = True
                self._busy_seconds *= _DECAY
                self._finished_size = (self._finished_size + job.size) * _DECAY
        finally:
            self._count_time()
            self._running[job] -= 1
            if not self._running[job]:
                del self._running[job]

    def _count_time(self) -> None:
        now = self._clock()
        if self._running:
            self._busy_seconds += now - self._counted_until
        self._counted_until = now
