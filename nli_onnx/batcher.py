"""Shares one engine among many async callers."""

import asyncio
import functools
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from operator import itemgetter
from typing import Any, Generic, Self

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

_CLOSED = "The NLI batcher is not running: call it inside `async with Batcher(engine)`."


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
        self._short, self._long = Backlog(engine.batch_tokens), Backlog(engine.batch_tokens)
        self._running: dict[Backlog, set[asyncio.Future[Any]]] = {self._short: set(), self._long: set()}
        # The verdict of each window that is queued or running, and how many callers want each queued one.
        self._pending: dict[Window, asyncio.Future[Verdict]] = {}
        self._queued = Counter[Window]()
        self._recent = LRUCache[Window, tuple[Verdict, int]](_RECENT_TOKENS, getsizeof=itemgetter(1))
        self._pool: ThreadPoolExecutor | None = None
        self._planning = asyncio.Lock()

    async def __aenter__(self) -> Self:
        self._pool = ThreadPoolExecutor(len(self._running) * self._engine.lanes, thread_name_prefix="nli")
        return self

    async def __aexit__(self, *_: object) -> None:
        """Waits for the batches that are running. Callers whose pairs have not started get `NliError`."""
        pool, self._pool = self._pool, None
        self._fail(self._dequeue(list(self._queued)), NliError(_CLOSED))
        if pool is not None:
            pool.shutdown(wait=False)
        if running := self._running[self._short] | self._running[self._long]:
            await asyncio.wait(running)

    async def predict(self, pairs: Sequence[Request]) -> list[Result]:
        """One result for each of the engine's requests. Cancelling drops work that no one else wants."""
        plans = await self._plan(pairs)
        if self._pool is None:
            raise NliError(_CLOSED)
        windows = {window for plan in plans for window in plan.windows}
        verdicts = {window: self._recent[window][0] for window in windows if window in self._recent}
        if futures := self._join(windows - verdicts.keys()):
            try:
                await asyncio.wait(futures.values())
            finally:
                self._leave([window for window, future in futures.items() if not future.done()])
        verdicts |= {window: future.result() for window, future in futures.items()}
        return [plan.judge([verdicts[window] for window in plan.windows]) for plan in plans]

    async def _plan(self, pairs: Sequence[Request]) -> Sequence[Planned[Verdict, Result]]:
        if sum(map(len, {text for pair in pairs for text in self._engine.texts(pair)})) <= _INLINE_CHARS:
            return self._engine.plan(pairs)
        async with self._planning:  # each further thread would take turns from the event loop
            return await asyncio.to_thread(self._engine.plan, pairs)

    def _join(self, windows: set[Window]) -> dict[Window, asyncio.Future[Verdict]]:
        loop = asyncio.get_running_loop()
        if queued := [window for window in windows if window in self._queued or window not in self._pending]:
            self._queued.update(queued)
            (self._short if sum(map(len, queued)) <= _SHORT_REQUEST_TOKENS else self._long).add(queued)
            loop.call_soon(self._dispatch)  # Not at once: callers that woke up together should share batches.
        return {window: self._pending.setdefault(window, loop.create_future()) for window in windows}

    def _leave(self, windows: list[Window]) -> None:
        queued = [window for window in windows if window in self._queued]
        self._queued.subtract(queued)
        for window in self._dequeue([window for window in queued if not self._queued[window]]):
            del self._pending[window]

    def _dequeue(self, windows: list[Window]) -> list[Window]:
        self._short.discard(windows)
        self._long.discard(windows)
        for window in windows:
            del self._queued[window]
        return windows

    def _dispatch(self) -> None:
        for backlog, running in self._running.items():
            while self._pool is not None and backlog and len(running) < self._engine.lanes:
                batch = self._dequeue(backlog.take(idle_lanes=self._engine.lanes - len(running)))
                run = asyncio.get_running_loop().run_in_executor(self._pool, self._timed_run, batch)
                running.add(run)
                run.add_done_callback(functools.partial(self._finish, backlog, batch))

    def _timed_run(self, batch: list[Window]) -> _Outcome[Verdict]:
        start = time.perf_counter()
        return self._engine.run(batch), time.perf_counter() - start

    def _finish(self, backlog: Backlog, batch: list[Window], run: asyncio.Future[_Outcome[Verdict]]) -> None:
        self._running[backlog].discard(run)
        self._dispatch()
        if (error := run.exception()) is not None:
            self._fail(batch, error)
            return
        verdicts, seconds = run.result()
        for window, verdict in zip(batch, verdicts, strict=True):
            self._recent[window] = verdict, len(window)
            self._pending.pop(window).set_result(verdict)
        if self._on_batch is not None:
            self._on_batch(len(batch), sum(map(len, batch)), seconds)

    def _fail(self, windows: list[Window], error: BaseException) -> None:
        for future in map(self._pending.pop, windows):
            future.set_exception(error)
            future.exception()  # A caller reads only its first failure: stop asyncio from logging the rest.
