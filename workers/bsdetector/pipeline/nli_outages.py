"""Telling a broken model from a record that it cannot read, by test calls and not by an error's words."""

import asyncio
import itertools
import logging
import math
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from bsdetector.backoff import backoff
from bsdetector.errors import BsdetectorError
from bsdetector.pipeline.failures import Down
from bsdetector.pipeline.nli import Model, Models, NliStage
from bsdetector.pipeline.unscored import unscored
from bsdetector.scoring.plan import Plan
from bsdetector.settings.scoring import ScoringSettings
from bsdetector_schemas import Event, EvidenceEvent
from nli_onnx import Check
from nli_onnx.manifest import NAMES, Task

log = logging.getLogger(__name__)

T = TypeVar("T")
_ModelKey = tuple[Task, str | None]

_RETRIES = 3
_BAD_RECORDS_IN_A_ROW = 20
_LONGEST_PAUSE = 5
_FAILS_ON_EVERY_RECORD = "the NLI model answers test calls, but fails on every record; see the log"


class _BadRecord(Exception):
    pass


@dataclass
class _Outage:
    problem: str
    recovery: asyncio.Task[None]


@dataclass
class _Model:
    judge: Callable[[Sequence[Any]], Awaitable[Sequence[Any]]]

    async def predict(self, pairs: Sequence[Any]) -> Sequence[Any]:
        return await self.judge(pairs)


class GuardedNliStage(NliStage):
    """The NLI stage, with its models' failures sorted out. Use it with `async with`.

    After a failure it makes a tiny test call. If that fails too, the model is down until one passes: records
    wait, or without `wait_out_outages` they raise `Down`. A record that keeps failing between test calls that
    pass is `unscored`, with the reason `nli_failed`.
    """

    def __init__(self, models: Models, settings: ScoringSettings, *, wait_out_outages: bool) -> None:
        super().__init__(self._guarded_model, settings)
        self._unguarded = models
        self._wait_out_outages = wait_out_outages
        self._outages: dict[_ModelKey, _Outage] = {}
        self._retrying = asyncio.Lock()
        self._test_numbers = itertools.count()
        self._bad_in_a_row = 0

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for outage in list(self._outages.values()):
            outage.recovery.cancel()
            await asyncio.wait([outage.recovery])

    async def __call__(self, received: EvidenceEvent) -> list[Event]:
        """Raises `InvalidEvent` for evidence that no signal can use."""
        try:
            return await super().__call__(received)
        except _BadRecord as error:
            why = f"the NLI model raises {error} on this response, and works on others"
            return [await unscored(received, "nli_failed", why, self._settings)]

    def problem(self) -> str | None:
        """Why a model is down, for readiness."""
        if self._bad_in_a_row > _BAD_RECORDS_IN_A_ROW:
            return _FAILS_ON_EVERY_RECORD
        return next((outage.problem for outage in self._outages.values()), None)

    async def _guarded_model(self, plan: Plan, task: Task) -> tuple[Model, str]:
        nli, version = await self._run(plan, task, lambda: self._unguarded(plan, task))

        async def predict(pairs: Sequence[Any]) -> Sequence[Any]:
            judgements = await self._run(plan, task, lambda: _predict(nli, pairs))
            self._bad_in_a_row = 0
            return judgements

        return _Model(predict), version

    async def _run(self, plan: Plan, task: Task, work: Callable[[], Awaitable[T]]) -> T:
        while True:
            if outage := self._outages.get(_key(plan, task)):
                await self._wait(outage.problem, lambda: asyncio.wait([outage.recovery]))
            with suppress(Exception):
                return await work()
            # Retries go one at a time, since a batch fails as a whole for one bad record in it.
            async with self._retrying:
                errors: list[Exception] = []
                while (is_up := await self._is_up(plan, task)) and len(errors) < _RETRIES:
                    try:
                        return await work()
                    except Exception as error:
                        errors.append(error)
            if is_up:
                await self._blame_record(errors[-1])

    async def _blame_record(self, error: Exception) -> None:
        """Raises `_BadRecord`, unless so many came in a row that the fault is more likely the model's."""
        log.error("the NLI model failed on a record", exc_info=error, extra={"stage": "nli"})
        self._bad_in_a_row += 1
        if self._bad_in_a_row <= _BAD_RECORDS_IN_A_ROW:
            raise _BadRecord(type(error).__name__)
        await self._wait(_FAILS_ON_EVERY_RECORD, lambda: asyncio.sleep(_LONGEST_PAUSE))

    async def _wait(self, problem: str, until: Callable[[], Awaitable[object]]) -> None:
        if not self._wait_out_outages:
            raise Down(problem)
        await until()

    async def _is_up(self, plan: Plan, task: Task) -> bool:
        key = _key(plan, task)
        if key not in self._outages and (problem := await self._test(plan, task)):
            self._outages[key] = _Outage(problem, asyncio.create_task(self._recover(plan, task)))
        return key not in self._outages

    async def _recover(self, plan: Plan, task: Task) -> None:
        for failures in itertools.count(1):
            await asyncio.sleep(backoff(failures, _LONGEST_PAUSE))
            if not await self._test(plan, task):
                break
        del self._outages[_key(plan, task)]
        log.info("the %s works again", NAMES[task], extra={"stage": "nli"})

    async def _test(self, plan: Plan, task: Task) -> str | None:
        """The model's problem, if it has one. The text is new each time, so that no cache can answer."""
        try:
            nli, _ = await self._unguarded(plan, task)
            premise, claim = f"Test call {next(self._test_numbers)} is made.", "A call is made."
            await _predict(nli, [(premise, claim) if task == "nli" else Check.of([premise], claim)])
        except Exception as error:
            cause = str(error) if isinstance(error, BsdetectorError) else type(error).__name__
            problem = f"the {NAMES[task]} fails on a test call ({cause})"
            log.warning("%s", problem, exc_info=error, extra={"stage": "nli"})
            return problem
        return None


def _key(plan: Plan, task: Task) -> _ModelKey:
    return task, getattr(plan.overrides, f"{task}_model", None)


async def _predict(model: Model, requests: Sequence[Any]) -> Sequence[Any]:
    results = await model.predict(requests)
    judgements = (each for result in results for each in (result if isinstance(result, list) else [result]))
    if not all(math.isfinite(each.contradiction + each.entailment) for each in judgements):
        raise FloatingPointError
    return results
