"""What collecting evidence needs from an LLM."""

from collections.abc import Iterable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Any, Protocol

from bsdetector.pipeline.failures import LlmError
from bsdetector_schemas import ToolCall, Usage


@dataclass(frozen=True)
class Original:
    """The application's own request, which a provider's prompt cache may hold."""

    messages: list[dict[str, Any]]
    tool_choice: str | dict[str, Any] | None
    response_format: dict[str, Any] | None
    cached: bool
    """Whether the model got it so lately that the cache should still hold it."""


@dataclass(frozen=True)
class ChatRequest:
    """A request for `n` replies to one conversation."""

    model: str
    messages: list[dict[str, Any]]
    temperature: float
    max_tokens: int
    n: int = 1
    options: dict[str, Any] = field(default_factory=dict)
    """More Chat Completions parameters: `tools`, `tool_choice`, `response_format`, `logprobs`."""
    closing_cue: str | None = None
    """The start of the last line that the prompt asks for. The embedded model is led to it."""
    original: Original | None = None
    """The request that this one extends, if that is long enough to be cached."""


@dataclass(frozen=True)
class Choice:
    """One reply."""

    text: str
    tool_calls: tuple[ToolCall, ...] = ()
    cut_off: bool = False
    """It hit the token cap."""
    logprobs: tuple[float, ...] | None = None
    """Of each token, where `logprobs` was asked for and the endpoint gives them."""


@dataclass(frozen=True)
class Completion:
    """The replies to a request, and their cost."""

    choices: list[Choice]
    usage: Usage
    flags: frozenset[str] = frozenset()
    """Parameters that had to be changed, such as `temperature_refused`."""
    failure: LlmError | None = None
    """Why there are fewer choices than were asked for."""


class Session(Protocol):
    """The calls for one response."""

    async def ask(self, request: ChatRequest) -> Completion:
        """Waits out limits and outages. A failure comes back in the result, with what was paid for."""
        ...


class Llm(Protocol):
    """Every model that the settings name."""

    def resolve(self, model: str | None) -> str:
        """The model to ask about a response by `model`. Raises `Rejected` or `NoEndpoint`."""
        ...

    def session(
        self, response_id: str, planned: Iterable[ChatRequest], expires_at: float | None = None
    ) -> AbstractAsyncContextManager[Session]:
        """Sets aside budget for all the planned requests, or raises `Rejected`.

        They are only read where a budget is set. No first call is made after the Unix time `expires_at`.
        """
        ...
