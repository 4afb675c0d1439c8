"""The `Llm` that the sampler calls: HTTP endpoints, or the embedded model."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

from bsdetector.demo.embedded import EmbeddedModel
from bsdetector.llm.models import Model, Models
from bsdetector.llm.sending import Caller, Exchange
from bsdetector.llm.session import HttpSession
from bsdetector.llm.spend import Spend
from bsdetector.outputs.metrics import Metrics
from bsdetector.pipeline.protocols import ChatRequest, Completion, LlmError, Rejected, Session
from bsdetector.settings import Settings
from bsdetector_schemas import Usage

_PROBE_POLL = 1
_PROBE_TOKENS = 16


class HttpLlm(Models):
    """The configured endpoints. It makes no call until a response needs one."""

    sessions = 0
    """Responses that are with the LLM now, each under a deadline or waiting on purpose."""

    @asynccontextmanager
    async def session(
        self, response_id: str, planned: Iterable[ChatRequest], expires_at: float | None = None
    ) -> AsyncIterator[Session]:
        """The calls for one response, within the budget."""
        sized = (self.get(request.model).dialect.with_room(request) for request in planned)
        self.sessions += 1
        try:
            async with self.spend.response(sized) as reservation:
                yield HttpSession(self, Caller(response_id, reservation, expires_at))
        finally:
            self.sessions -= 1

    async def keep_probing(self) -> None:
        """Runs until cancelled. A model that is down and has no callers gets test calls, until it answers."""
        while True:
            await asyncio.sleep(_PROBE_POLL)
            await asyncio.gather(*(self._probe(model) for model in self._down() if not model.callers))

    async def _probe(self, model: Model) -> None:
        if model.circuit.take_probe(failed_before=False):
            with suppress(LlmError):
                async with self.spend.response([]) as reservation:
                    exchange = Exchange(self, model, Caller("probe", reservation))
                    await exchange.test_call(self.settings.temperature, _PROBE_TOKENS)


class EmbeddedLlm:
    """The embedded model, in place of every model. It costs nothing, so no limit applies."""

    sessions = 0

    def __init__(self, model: EmbeddedModel, settings: Settings, metrics: Metrics) -> None:
        self._model, self._name, self._metrics = model, settings.embedded_model, metrics
        self._spend = Spend(settings, metrics)

    def resolve(self, model: str | None) -> str:
        """Always the embedded model."""
        return self._name

    @asynccontextmanager
    async def session(
        self, response_id: str, planned: Iterable[ChatRequest], expires_at: float | None = None
    ) -> AsyncIterator[Session]:
        """The calls for one response."""
        self.sessions += 1
        try:
            yield self
        finally:
            self.sessions -= 1

    async def ask(self, request: ChatRequest) -> Completion:
        """Generates the replies."""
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
