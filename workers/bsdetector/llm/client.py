"""The `Llm` that the sampler calls: HTTP endpoints, or the embedded model."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace

from bsdetector.demo.embedded import EmbeddedModel
from bsdetector.llm.call import Caller, Shared, probe
from bsdetector.llm.models import Models
from bsdetector.llm.session import HttpSession
from bsdetector.llm.spend import Spend
from bsdetector.outputs.metrics import Metrics
from bsdetector.pipeline.failures import Rejected
from bsdetector.pipeline.protocols import ChatRequest, Completion, Session
from bsdetector.settings import Settings
from bsdetector_schemas import Usage

_PROBE_POLL = 1


class _CountedLlm:
    sessions = 0
    """Responses that are with the LLM now, each under a deadline or waiting on purpose."""

    @contextmanager
    def _counted(self) -> Iterator[None]:
        self.sessions += 1
        try:
            yield
        finally:
            self.sessions -= 1


class HttpLlm(_CountedLlm):
    """The configured endpoints. It makes no call until a response needs one."""

    def __init__(self, settings: Settings, metrics: Metrics, *, wait_out_outages: bool) -> None:
        self._shared = Shared(settings, Models(settings), Spend(settings, metrics), metrics, wait_out_outages)

    def resolve(self, model: str | None) -> str:
        """The model to ask about a response by `model`."""
        return self._shared.models.resolve(model)

    @asynccontextmanager
    async def session(
        self, response_id: str, planned: Iterable[ChatRequest], expires_at: float | None = None
    ) -> AsyncIterator[Session]:
        """The calls for one response, within the budget."""
        shared = self._shared
        sized = (shared.models.get(request.model).dialect.with_room(request) for request in planned)
        with self._counted():
            async with shared.spend.response(sized) as reservation:
                yield HttpSession(shared, Caller(response_id, reservation, expires_at))

    def problem(self) -> str | None:
        """Why an endpoint serves nobody, if one does not."""
        return self._shared.models.problem()

    async def keep_probing(self) -> None:
        """Runs until cancelled. A model that is down and has no callers gets test calls, until it answers."""
        while True:
            await asyncio.sleep(_PROBE_POLL)
            await asyncio.gather(
                *(probe(self._shared, *each) for each in self._shared.models.idle_and_down())
            )

    async def close(self) -> None:
        """Close the connections."""
        await self._shared.models.close()


class EmbeddedLlm(_CountedLlm):
    """The embedded model, standing in for every model. It costs nothing, so no limit applies."""

    def __init__(self, model: EmbeddedModel, settings: Settings, metrics: Metrics) -> None:
        self._model = model
        self._name = settings.embedded_model
        self._metrics = metrics
        self._spend = Spend(settings, metrics)

    def resolve(self, model: str | None) -> str:
        """Always the embedded model."""
        return self._name

    @asynccontextmanager
    async def session(
        self, response_id: str, planned: Iterable[ChatRequest], expires_at: float | None = None
    ) -> AsyncIterator[Session]:
        """The calls for one response."""
        with self._counted():
            yield self

    async def ask(self, request: ChatRequest) -> Completion:
        """Generate the replies."""
        label = self._metrics.model(self._name)
        try:
            with self._metrics.llm_seconds.labels(label).time():
                completion = await self._model.complete(request)
        except Rejected as failure:
            return Completion([], Usage(), failure=failure)
        self._metrics.llm_calls.labels(label, "ok").inc()
        return replace(completion, usage=self._spend.count(self._name, completion.usage))

    def problem(self) -> str | None:
        """A loaded model cannot be down."""
        return None

    async def close(self) -> None:
        """Nothing is open."""
