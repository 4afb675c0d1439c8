"""Which model is asked, where, and how each one is doing."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from cachetools import LRUCache
from dotenv import dotenv_values

from bsdetector.errors import BsdetectorError
from bsdetector.llm.circuit import Circuit
from bsdetector.llm.dialect import Dialect
from bsdetector.llm.replies import ReplyIds
from bsdetector.llm.server import OPENAI_URL, Server
from bsdetector.pipeline.failures import NoEndpoint, Rejected
from bsdetector.settings.llm import Endpoint, LlmSettings
from bsdetector.settings.selectors import name_matches

_REMEMBERED_MODELS = 1000
_RECENT = 60
_PARKED = 360
"""Longer than any parked response waits for its next try."""


def model_to_ask(settings: LlmSettings, name: str | None) -> str:
    """The model to ask about a response by the named one. Raises `Rejected` if there is none."""
    target = settings.model_to_ask(name)
    if target is None:
        raise Rejected("model_not_allowed", "BSDETECTOR_MODELS leaves its model out")
    if not target:
        raise Rejected("no_model", "it names no model, and BSDETECTOR_DEFAULT_MODEL is not set")
    return target


@dataclass
class Model:
    """A model on its endpoint."""

    server: Server
    dialect: Dialect
    circuit: Circuit = field(default_factory=Circuit)
    callers: int = 0
    called_at: float = 0
    """When a response last called it. A model that nobody uses any more does not count against readiness."""
    reply_ids: ReplyIds = field(default_factory=ReplyIds)

    def describe_fault(self) -> str:
        """The last failure, as a sentence without secrets."""
        fault = self.circuit.fault
        if fault and fault.kind in ("rejected", "too_long"):
            advice = "check the account's limits, the API version, the model's name and the endpoint's log"
            return f"the LLM at {self.server.name} rejects even a test call (HTTP {fault.status}); {advice}"
        return f"the LLM at {self.server.name} {fault or 'failed'}"


class Models:
    """The endpoints in the settings. No event can name an endpoint."""

    def __init__(self, settings: LlmSettings) -> None:
        self._settings = settings
        self._known: LRUCache[str, Model] = LRUCache(_REMEMBERED_MODELS)
        self._servers = [(endpoint.models, self._server(endpoint)) for endpoint in settings.endpoints]
        if settings.azure_entra_id and not settings.openai_base_url:
            raise BsdetectorError("BSDETECTOR_AZURE_ENTRA_ID needs the resource's address in OPENAI_BASE_URL")
        if settings.openai_base_url or settings.openai_api_key:
            key = settings.openai_api_key.get_secret_value() if settings.openai_api_key else None
            url = settings.openai_base_url or OPENAI_URL
            azure = {
                "azure_api_version": settings.azure_api_version,
                "azure_entra_id": settings.azure_entra_id,
            }
            endpoint = Endpoint.model_validate({"models": ["*"], "base_url": url, **azure})
            self._servers.append((["*"], Server(endpoint, key, settings.llm_timeout)))

    def resolve(self, name: str | None) -> str:
        """The model to ask about a response by the named one."""
        if not self._servers:
            raise NoEndpoint
        target = model_to_ask(self._settings, name)
        self.get(target)
        return target

    def get(self, name: str) -> Model:
        """A resolved model. Raises `Rejected` if no endpoint serves it."""
        if name not in self._known:
            serving = (server for names, server in self._servers if any(name_matches(name, n) for n in names))
            server = next(serving, None)
            if server is None or not server.can_name(name):
                raise Rejected("model_not_allowed", "no configured endpoint serves a model of that name")
            self._known[name] = Model(server, Dialect(name, self._settings))
        return self._known[name]

    def answering(self, beside: Model) -> list[Model]:
        """The other models that have answered lately, and since this one went down."""
        since = max(beside.circuit.down_since or 0, time.monotonic() - self._settings.park_after)
        return [model for model in self._working(beside) if model.circuit.answered_at > since]

    def may_hold_up_others(self, model: Model) -> bool:
        """Whether records that could be scored may lie behind those that wait for this model."""
        fault = model.circuit.fault
        return not (fault and fault.general) or len(self._servers) > 1 or bool(self._working(model))

    def last_answer(self, server: Server) -> float:
        """The monotonic time at which any model on an endpoint last answered; 0 for never."""
        return max((m.circuit.answered_at for m in self._known.values() if m.server is server), default=0)

    def problem(self) -> str | None:
        """Why some endpoint serves nobody, for readiness."""
        return next((model.describe_fault() for _, model in self._down()), None)

    def idle_and_down(self) -> list[tuple[str, Model]]:
        """The models, by name, that make an endpoint unready and that no response is calling."""
        return [(name, model) for name, model in self._down() if not model.callers]

    def _down(self) -> Iterator[tuple[str, Model]]:
        for name, model in self._known.items():
            circuit = model.circuit
            if not circuit.stays_down or any(other.server is model.server for other in self.answering(model)):
                continue
            answered_since = self.last_answer(model.server) > (circuit.down_since or 0)
            if model.callers or time.monotonic() - model.called_at < (_RECENT if answered_since else _PARKED):
                yield name, model

    async def close(self) -> None:
        """Close every endpoint's connections."""
        for _, server in self._servers:
            await server.close()

    def _working(self, beside: Model) -> list[Model]:
        return [m for m in self._known.values() if m is not beside and m.circuit.down_since is None]

    def _server(self, endpoint: Endpoint) -> Server:
        key = None
        if variable := endpoint.api_key_env:
            key = os.environ.get(variable) or dotenv_values(".env").get(variable)
            if not key:
                # The name is not shown: a key put there by mistake would reach the log.
                raise BsdetectorError("BSDETECTOR_ENDPOINTS: an api_key_env names a variable that is not set")
        return Server(endpoint, key, self._settings.llm_timeout)
