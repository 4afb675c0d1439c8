"""Running the sampler on a row of an evaluation, and counting its LLM calls."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from bsdetector.pipeline.failures import Failed, LlmError, Rejected
from bsdetector.pipeline.protocols import ChatRequest, Choice, Completion, Llm, Session
from bsdetector.pipeline.sampler import Sampler
from bsdetector.scoring.plan import Plan
from bsdetector.scoring.signals import without_unused_calls
from bsdetector.settings import Settings
from bsdetector.settings.plans import overrides_for
from bsdetector.settings.selectors import Labelled
from bsdetector_schemas import Event, EvidenceEvent, PlanOverrides, ResponseEvent, Usage


def for_every_row(settings: Settings) -> Settings:
    """The settings without those that leave a response or a text out."""
    whole = {"sampling_rate": 1.0, "sampling_rates": {}, "max_age": None, "include_text": True}
    return settings.model_copy(update=whole | {"best_answer_for": []})


def plan_of(event: Labelled, settings: Settings) -> Plan:
    """The plan that the event's model and labels choose. A row cannot ask for a best answer by itself."""
    return without_unused_calls(Plan.of(settings, overrides_for(event, settings.plans)))


async def sample(event: ResponseEvent, settings: Settings, llm: Llm | None = None, **changes: Any) -> Event:
    """The sampler's evidence or `unscored` result, under the row's plan with `changes` to it.

    It never stops early, and defers a response only if `changes` says `escalate`. With no `llm`, it uses
    only the replies that the event brings.
    """
    planned = overrides_for(event, settings.plans) or PlanOverrides()
    overrides = planned.model_copy(update={"early_stop": False, "escalate": False} | changes)
    own = settings.model_copy(update=overrides.model_dump() | {"plans": {}})
    (made,) = await Sampler(llm, own, can_park=False)(event.model_copy(update={"best_answer": None}))
    if not isinstance(made, EvidenceEvent):
        return made
    return made.model_copy(
        update={"plan": overrides.model_copy(update=made.plan.model_dump() if made.plan else {})}
    )


class Metered:
    """An `Llm` that adds up the usage of its calls, and keeps their failures."""

    def __init__(self, llm: Llm) -> None:
        self._llm = llm
        self.usage = Usage()
        self.failures: list[LlmError] = []

    def resolve(self, model: str | None) -> str:
        """The model to ask about a response by `model`."""
        try:
            return self._llm.resolve(model)
        except Rejected as rejection:
            self.failures.append(rejection)
            raise

    @asynccontextmanager
    async def session(self, *arguments: Any, **options: Any) -> AsyncIterator[Session]:
        """The calls for one response."""
        try:
            async with self._llm.session(*arguments, **options) as session:
                yield _MeteredSession(session, self)
        except Rejected as rejection:
            self.failures.append(rejection)
            raise

    async def ask(self, response_id: str, request: ChatRequest) -> list[Choice]:
        """One request by itself. It raises only if the endpoint is down; see `failures` for the rest."""
        try:
            async with self.session(response_id, [request]) as session:
                completion = await session.ask(request)
        except Rejected:
            return []
        if completion.failure and not isinstance(completion.failure, Failed | Rejected):
            raise completion.failure
        return completion.choices


@dataclass
class _MeteredSession:
    session: Session
    meter: Metered

    async def ask(self, request: ChatRequest) -> Completion:
        completion = await self.session.ask(request)
        self.meter.usage += completion.usage
        if completion.failure:
            self.meter.failures.append(completion.failure)
        return completion
