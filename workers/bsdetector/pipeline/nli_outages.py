"""Telling a broken model from a record that it cannot read, by test calls and not by an error's words."""

import asyncio
import itertools
import logging
import math
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

from bsdetector.backoff import backoff
from bsdetector.errors import BsdetectorError, Unscorable
from bsdetector.pipeline.protocols import Down
from nli_onnx import Check
from nli_onnx.manifest import NAMES, Task

log = logging.getLogger(__name__)

_RETRIES = 3
_BAD_RECORDS_IN_A_ROW = 20
_LONGEST_PAUSE = 5
_test_numbers = itertools.count()


class Predictor(Protocol):
    """The NLI model, which takes pairs, or the checker, which takes checks. It never blocks the loop."""

    async def predict(self, requests: Sequence[Any], /) -> Sequence[Any]: ...


Loader = Callable[[Task, str | None], Awaitable[tuple[Predictor, str]]]
"""Gives the model of a name, or with None the settings' own, and the model's version."""


class GuardedModel:
    """A model whose failures are sorted out.

    After a failure it gets a tiny test call. If that fails too, it is down until one passes. A record that
    keeps failing between test calls that pass is to blame, unless so many do in a row that the model must be.
    """

    def __init__(self, load: Loader, task: Task, name: str | None, wait_out_outages: bool) -> None:
        self._load = partial(load, task, name)
        self._task = task
        self._wait_out_outages = wait_out_outages
        self._outage: str | None = None
        self._recovery: asyncio.Task[None] | None = None
        self._retrying = asyncio.Lock()
        self._bad_in_a_row = 0

    @property
    def problem(self) -> str | None:
        """Why the model is down, if it is."""
        if self._bad_in_a_row > _BAD_RECORDS_IN_A_ROW:
            return f"the {NAMES[self._task]} answers test calls, but fails on every record; see the log"
        return self._outage

    async def predict(self, requests: Sequence[Any]) -> tuple[Sequence[Any], str]:
        """The results and the model's version. Raises `Unscorable` for a bad record, or `Down`."""
        results, version = await self._with_retries(requests)
        if requests:
            self._bad_in_a_row = 0
        return results, version

    async def aclose(self) -> None:
        """Ends any test calls."""
        if self._recovery and self._recovery.cancel():
            await asyncio.wait([self._recovery])

    async def _with_retries(self, requests: Sequence[Any]) -> tuple[Sequence[Any], str]:
        while True:
            if self._outage and self._recovery:
                self._raise_unless_waiting()
                await asyncio.wait([self._recovery])
            with suppress(Exception):
                return await self._call(requests)
            # Retries go one at a time, since a batch fails as a whole for one bad record in it.
            async with self._retrying:
                errors: list[Exception] = []
                while (is_up := await self._is_up()) and len(errors) < _RETRIES:
                    try:
                        return await self._call(requests)
                    except Exception as error:
                        errors.append(error)
            if is_up:
                await self._blame_record(errors[-1])

    async def _blame_record(self, error: Exception) -> None:
        name = NAMES[self._task]
        log.error("the %s failed on a record", name, exc_info=error, extra={"stage": "nli"})
        self._bad_in_a_row += 1
        if self._bad_in_a_row <= _BAD_RECORDS_IN_A_ROW:
            why = f"the {name} raises {type(error).__name__} on this response, and works on others"
            raise Unscorable("nli_failed", why)
        self._raise_unless_waiting()
        await asyncio.sleep(_LONGEST_PAUSE)

    def _raise_unless_waiting(self) -> None:
        if not self._wait_out_outages:
            raise Down(self.problem)

    async def _is_up(self) -> bool:
        if not self._outage and (problem := await self._test()):
            self._outage, self._recovery = problem, asyncio.create_task(self._recover())
        return not self._outage

    async def _recover(self) -> None:
        for failures in itertools.count(1):
            await asyncio.sleep(backoff(failures, _LONGEST_PAUSE))
            if not await self._test():
                break
        self._outage = None
        log.info("the %s works again", NAMES[self._task], extra={"stage": "nli"})

    async def _test(self) -> str | None:
        """The model's problem, if it has one. The text is new each time, so that no cache can answer."""
        premise, claim = f"Test call {next(_test_numbers)} is made.", "A call is made."
        try:
            await self._call([(premise, claim) if self._task == "nli" else Check.of([premise], claim)])
        except Exception as error:
            cause = str(error) if isinstance(error, BsdetectorError) else type(error).__name__
            problem = f"the {NAMES[self._task]} fails on a test call ({cause})"
            log.warning("%s", problem, exc_info=error, extra={"stage": "nli"})
            return problem
        return None

    async def _call(self, requests: Sequence[Any]) -> tuple[Sequence[Any], str]:
        model, version = await self._load()
        results = await model.predict(requests) if requests else []
        judgements = results if self._task == "nli" else itertools.chain.from_iterable(results)
        if not all(math.isfinite(each.contradiction + each.entailment) for each in judgements):
            raise FloatingPointError
        return results, version
