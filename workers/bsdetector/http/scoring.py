"""Scoring the responses of a request: admitting them, and keeping their deadline."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from functools import partial

from bsdetector.http.delivery import Delivery
from bsdetector.http.errors import Refused, overloaded, unavailable
from bsdetector.http.load import Job, NliLoad
from bsdetector.pipeline.combiner import Combiner
from bsdetector.pipeline.failures import LlmError
from bsdetector.pipeline.privacy import with_nothing_to_mask, without_text
from bsdetector.pipeline.sampler import Sampler, plan_for
from bsdetector.pipeline.unscored import unscored_in_full
from bsdetector.runners.in_process import Pipeline
from bsdetector.settings import Settings
from bsdetector.topology import Stage
from bsdetector_schemas import AlertEvent, ConfidenceEvent, Event, EvidenceEvent, ResponseEvent

_NO_CALLS = 0.0
"""A deadline that has passed, at which the sampler uses only what a response brings."""
_ADMITTED_SHARE = 0.7
"""Of the time left. The rest is for errors in the estimate, and for requests that arrive later."""


@dataclass(frozen=True)
class Deadline:
    """The times, on the event loop's clock, that divide a request's `deadline_ms`."""

    calls_end: float
    """Open LLM calls are cancelled, so that there is time to compare the replies that came."""
    work_ends: float
    """All work is cancelled, so that there is time to write the answer."""

    @classmethod
    def after(cls, seconds: float) -> "Deadline":
        """The deadline that is this many seconds from now."""
        work_ends = asyncio.get_running_loop().time() + seconds - min(0.07 * seconds, 0.15)
        return cls(work_ends - min(0.1 * seconds, 1.0), work_ends)


@dataclass(frozen=True)
class Scored:
    """A response's result, and its alert if it has one."""

    result: ConfidenceEvent
    alerts: Sequence[AlertEvent] = ()


class Scoring:
    """The three stages, shared by all requests."""

    def __init__(
        self,
        sampler: Sampler,
        nli: Stage,
        llm_problem: Callable[[], str | None],
        delivery: Delivery,
        settings: Settings,
    ) -> None:
        self.load = NliLoad()
        self._sampler = sampler
        self._nli = nli
        self._combiner = Combiner(settings)
        self._llm_problem = llm_problem
        self._delivery = delivery
        self._settings = settings
        self._open = 0

    async def answer(
        self, responses: Sequence[ResponseEvent], deadline: Deadline | None
    ) -> list[ConfidenceEvent]:
        """Scores a request's responses, and delivers each result. Raises `Refused` or a stage's error."""
        jobs = [Job.of(response) for response in responses]
        self._admit(responses, jobs, deadline)

        async def score(response: ResponseEvent, job: Job) -> ConfidenceEvent:
            scored = await (self._by(deadline, response, job) if deadline else self.run(response, job))
            self._delivery.send(scored.result, *scored.alerts)
            return scored.result

        self._open += len(jobs)
        for response, job in zip(responses, jobs, strict=True):
            if deadline or not self._waits_for_the_llm(response):
                self.load.expect(job)
        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(each) for each in map(score, responses, jobs)]
            return [task.result() for task in tasks]
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        finally:
            self._open -= len(jobs)
            self.load.forget(jobs)

    def _waits_for_the_llm(self, response: ResponseEvent) -> bool:
        plan = plan_for(response, self._settings)
        lacks_replies = len(response.samples) < plan.samples or len(response.reflections) < plan.reflections
        return self._settings.has_llm and lacks_replies and not plan.escalate

    async def run(
        self,
        response: ResponseEvent,
        job: Job,
        calls_end: float | None = None,
        nli_slot: AbstractAsyncContextManager[None] | None = None,
    ) -> Scored:
        """One pass through the stages. It holds `nli_slot` while it is in the NLI stage."""

        async def nli(evidence: EvidenceEvent) -> list[Event]:
            if evidence.usage.calls:
                job.usage = evidence.usage
            async with nli_slot or nullcontext():
                with self.load.running(job):
                    return await self._nli(evidence)

        sampler = partial(self._sampler, deadline=calls_end)
        events = await Pipeline({"sampler": sampler, "nli": nli, "combiner": self._combiner}).run(response)
        result = next(event for event in events if isinstance(event, ConfidenceEvent))
        return Scored(result, [event for event in events if isinstance(event, AlertEvent)])

    def _too_late(self, response: ResponseEvent) -> Scored:
        why = "the NLI model did not finish by the deadline"
        result = unscored_in_full(response, "deadline", why, self._settings)
        if self._settings.redact:
            return Scored(with_nothing_to_mask(result))
        return Scored(result if self._settings.include_text else without_text(result))

    def _admit(self, responses: Sequence[ResponseEvent], jobs: list[Job], deadline: Deadline | None) -> None:
        settings = self._settings
        for response in responses:
            # Each candidate is reflected on, so a long list would multiply the calls.
            if response.candidates:
                plan = plan_for(response, settings)
                if plan.best_answer and len(response.candidates) > plan.candidates:
                    message = f"candidates: more than {plan.candidates} (BSDETECTOR_CANDIDATES)"
                    raise Refused(422, "invalid_event", message)
        self._delivery.check_room()
        if self._open and self._open + len(jobs) > settings.responses_at_once:
            raise overloaded("BSDETECTOR_MAX_IN_FLIGHT responses are being scored")
        seconds = settings.serve_max_wait
        if deadline:
            left = deadline.work_ends - asyncio.get_running_loop().time()
            seconds = min(seconds, _ADMITTED_SHARE * left)
        if not self.load.admits(jobs, seconds):
            raise overloaded("the NLI model has too much work to score this in time")

    async def _by(self, deadline: Deadline, response: ResponseEvent, job: Job) -> Scored:
        """The best result that is ready in time.

        A pass with no LLM call runs beside the full one, so that its signals never wait for the LLM.
        The batcher computes the pairs that the two have in common only once.
        """
        plan = plan_for(response, self._settings)
        makes_calls = plan.samples or plan.reflections or plan.best_answer
        full = asyncio.create_task(self.run(response, job, deadline.calls_end)) if makes_calls else None
        scored = None
        try:
            async with asyncio.timeout_at(deadline.work_ends):
                scored = await self.run(response, job, _NO_CALLS)
                scored = await full if full else scored
        except TimeoutError:
            if scored is None or scored.result.confidence is None:
                scored = self._too_late(response)
            scored = Scored(scored.result.model_copy(update={"usage": job.usage}), scored.alerts)
        except LlmError:
            if scored is None or scored.result.confidence is None:
                raise
        finally:
            if full and not full.cancel() and not full.cancelled():
                full.exception()  # Marks it as seen.
        if scored.result.reason == "deadline" and (problem := self._llm_problem()):
            raise unavailable(problem)
        return scored
