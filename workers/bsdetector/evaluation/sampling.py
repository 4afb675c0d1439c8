"""Running the sampler on a row of an evaluation, and counting its LLM calls."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

from bsdetector.pipeline.protocols import (
    ChatRequest,
    Choice,
    Completion,
    Failed,
    Llm,
    LlmError,
    Rejected,
    Session,
)
from bsdetector.pipeline.sampler import Sampler
from bsdetector.scoring.plan import Plan
from bsdetector.scoring.signals import without_unused_calls
from bsdetector.settings import Settings
from bsdetector.settings.plans import overrides_for
from bsdetector.settings.selectors import Labelled
from bsdetector_schemas import ConfidenceEvent, EvidenceEvent, PlanOverrides, ResponseEvent, Usage

_PLAIN_RUN = {"early_stop": False, "escalate": False, "best_answer": False}


def for_every_row(settings: Settings) -> Settings:
    """The settings without those that leave a response or a text out."""
    whole = {"sampling_rate": 1.0, "sampling_rates": {}, "max_age": None, "include_text": True}
    return settings.model_copy(update=whole | {"best_answer_for": []})


def plan_of(event: Labelled, settings: Settings) -> Plan:
    """The plan that the event's model and labels choose. A row cannot ask for a best answer by itself."""
    return without_unused_calls(Plan.of(settings, overrides_for(event, settings.plans)))


async def sample(
    event: ResponseEvent, settings: Settings, llm: Llm | None = None, **changes: Any
) -> EvidenceEvent | ConfidenceEvent:
    """The sampler's evidence or `unscored` result, under the row's plan with `changes` to it.

    Only `changes` can turn on escalation or a best answer. With no `llm`, it uses the event's own replies.
    """
    planned = overrides_for(event, settings.plans) or PlanOverrides()
    overrides = planned.model_copy(update=_PLAIN_RUN | changes)
    own = settings.model_copy(update=overrides.model_dump() | {"plans": {}})
    (made,) = await Sampler(llm, own, can_park=False)(event.model_copy(update={"best_answer": None}))
    if isinstance(made, EvidenceEvent):
        plan = overrides.model_copy(update=made.plan.model_dump() if made.plan else {})
        return made.model_copy(update={"plan": plan})
    assert isinstance(made, ConfidenceEvent)
    return made


@dataclass
class MeteredLlm:
    """An `Llm` that adds up the usage of its calls, and keeps their failures."""

    llm: Llm
    usage: Usage = field(default_factory=Usage)
    failures: list[LlmError] = field(default_factory=list)

    def resolve(self, model: str | None) -> str:
        """The model to ask about a response by `model`."""
        with self._keeping_rejection():
            return self.llm.resolve(model)

    @asynccontextmanager
    async def session(self, *arguments: Any, **options: Any) -> AsyncIterator[Session]:
        """The calls for one response."""

        async def ask(request: ChatRequest) -> Completion:
            completion = await session.ask(request)
            self.usage += completion.usage
            if completion.failure:
                self.failures.append(completion.failure)
            return completion

        with self._keeping_rejection():
            async with self.llm.session(*arguments, **options) as session:
                yield SimpleNamespace(ask=ask)

    async def ask(self, response_id: str, request: ChatRequest) -> list[Choice]:
        """The replies to one request. It raises `Rejected` or an outage, and keeps other failures."""
        async with self.session(response_id, [request]) as session:
            completion = await session.ask(request)
        if completion.failure and not isinstance(completion.failure, Failed | Rejected):
            raise completion.failure
        return completion.choices

    @contextmanager
    def _keeping_rejection(self) -> Iterator[None]:
        try:
            yield
        except Rejected as rejection:
            self.failures.append(rejection)
            raise
