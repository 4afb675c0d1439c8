"""Shares one engine among many async callers."""

import asyncio
import functools
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Generic, Self

from cachetools import LRUCache

from nli_onnx.backlog import Backlog
from nli_onnx.engine import BaseEngine, Planned, Request, Result, Verdict
from nli_onnx.errors import NliError
from nli_onnx.windows import Window

_SHORT_REQUEST_TOKENS = 1024
"""A request with no more than this left to compute is short: ten pairs of a few sentences each."""

_INLINE_CHARS = 5000
"""The text of a short request. Tokenizing it takes about as long as the trip to a thread on busy cores."""

_RECENT_TOKENS = 250_000
"""The tokens of the windows whose verdicts are kept, about 20 MB. Live traffic repeats its short answers."""

_Outcome = tuple[list[Verdict], float]
"""The verdict of each window of a batch, and the seconds that it took."""


@dataclass
class _Job(Generic[Verdict]):
    """One window that is queued or running, and how many callers want it."""

    verdict: asyncio.Future[Verdict]
    callers: int = 0
    started: bool = False


@dataclass
class _Queue(Generic[Verdict]):
    """The waiting windows and the running batches of the short requests, or of the long ones."""

    backlog: Backlog
    running: set[asyncio.Future[_Outcome[Verdict]]] = field(default_factory=set)


class Batcher(Generic[Request, Verdict, Result]):
    """Runs the requests of all callers in shared batches, off the event loop. Use it with `async with`.

    There is no timer: a batch starts as soon as a lane is idle. Short requests and long ones have lanes of
    their own, which share the cores, so a short one never waits for a long one's batch to end.
    A window that is queued, running or was judged lately is not computed again.
    `on_batch(pairs, tokens, seconds)` is called on the event loop.
    """

    def __init__(
        self,
        engine: BaseEngine[Request, Verdict, Result],
        on_batch: Callable[[int, int, float], None] | None = None,
    ) -> None:
        self._engine = engine
        self._on_batch = on_batch
        self._short, self._long = self._queues = [
            _Queue[Verdict](Backlog(engine.batch_tokens)) for _ in range(2)
        ]
        self._jobs: dict[Window, _Job[Verdict]] = {}
        self._recent = LRUCache[Window, tuple[Verdict, int]](_RECENT_TOKENS, getsizeof=itemgetter(1))
        self._pool: ThreadPoolExecutor | None = None
        self._planning = asyncio.Lock()

    async def __aenter__(self) -> Self:
        self._pool = ThreadPoolExecutor(len(self._queues) * self._engine.lanes, thread_name_prefix="nli")
        return self

    async def __aexit__(self, *_: object) -> None:
        """Waits for the batches that are running. Callers whose pairs have not started get `NliError`."""
        pool, self._pool = self._pool, None
        queued = [window for window, job in self._jobs.items() if not job.started]
        self._discard(queued)
        for window in queued:
            _fail(self._jobs.pop(window), _closed())
        if pool is not None:
            pool.shutdown(wait=False)
        if running := self._short.running | self._long.running:
            await asyncio.wait(running)

    async def predict(self, pairs: Sequence[Request]) -> list[Result]:
        """One result for each of the engine's requests. Cancelling drops work that no one else wants."""
        plans = await self._plan(pairs)
        if self._pool is None:
            raise _closed()
        windows = {window for plan in plans for window in plan.windows}
        verdicts = {window: self._recent[window][0] for window in windows if window in self._recent}
        jobs = self._join(windows - verdicts.keys())
        try:
            if jobs:
                await asyncio.wait([job.verdict for job in jobs.values()])
        finally:
            self._leave(jobs)
        verdicts.update({window: job.verdict.result() for window, job in jobs.items()})
        return [plan.judge([verdicts[window] for window in plan.windows]) for plan in plans]

    async def _plan(self, pairs: Sequence[Request]) -> Sequence[Planned[Verdict, Result]]:
        if sum(map(len, {text for pair in pairs for text in self._engine.texts(pair)})) <= _INLINE_CHARS:
            return self._engine.plan(pairs)
        async with self._planning:  # each further thread would take turns from the event loop
            return await asyncio.to_thread(self._engine.plan, pairs)

    def _join(self, windows: set[Window]) -> dict[Window, _Job[Verdict]]:
        loop = asyncio.get_running_loop()
        self._jobs.update({window: _Job(loop.create_future()) for window in windows - self._jobs.keys()})
        jobs = {window: self._jobs[window] for window in windows}
        for job in jobs.values():
            job.callers += 1
        if queued := [window for window, job in jobs.items() if not job.started]:
            is_short = sum(map(len, queued)) <= _SHORT_REQUEST_TOKENS
            (self._short if is_short else self._long).backlog.add(queued)
            # Not at once: callers that woke up together should share batches.
            loop.call_soon(self._dispatch)
        return jobs

    def _leave(self, jobs: dict[Window, _Job[Verdict]]) -> None:
        unwanted = []
        for window, job in jobs.items():
            job.callers -= 1
            if job.callers == 0 and not job.started and not job.verdict.done():
                unwanted.append(window)
                del self._jobs[window]
        self._discard(unwanted)

    def _discard(self, windows: list[Window]) -> None:
        for queue in self._queues:
            queue.backlog.discard(windows)

    def _dispatch(self) -> None:
        for queue in self._queues:
            while self._pool is not None and queue.backlog and len(queue.running) < self._engine.lanes:
                batch = queue.backlog.take(idle_lanes=self._engine.lanes - len(queue.running))
                self._discard(batch)
                for window in batch:
                    self._jobs[window].started = True
                run = asyncio.get_running_loop().run_in_executor(self._pool, self._timed_run, batch)
                queue.running.add(run)
                run.add_done_callback(functools.partial(self._finish, queue, batch))

    def _timed_run(self, batch: list[Window]) -> _Outcome[Verdict]:
        start = time.perf_counter()
        return self._engine.run(batch), time.perf_counter() - start

    def _finish(
        self, queue: _Queue[Verdict], batch: list[Window], run: asyncio.Future[_Outcome[Verdict]]
    ) -> None:
        queue.running.discard(run)
        jobs = [self._jobs.pop(window) for window in batch]
        self._dispatch()
        if (error := run.exception()) is not None:
            for job in jobs:
                _fail(job, error)
            return
        verdicts, seconds = run.result()
        for window, job, verdict in zip(batch, jobs, verdicts, strict=True):
            self._recent[window] = verdict, len(window)
            job.verdict.set_result(verdict)
        if self._on_batch is not None:
            self._on_batch(len(batch), sum(map(len, batch)), seconds)


def _fail(job: _Job[Verdict], error: BaseException) -> None:
    job.verdict.set_exception(error)
    job.verdict.exception()  # a caller reads only its first failure: stop asyncio from logging the rest


def _closed() -> NliError:
    return NliError("The NLI batcher is not running: call it inside `async with Batcher(engine)`.")
