"""The sampler's output: what the LLM said when asked again."""

from datetime import datetime
from typing import Any

from bsdetector_schemas.base import Event, Part, Unit
from bsdetector_schemas.plan import PlanOverrides
from bsdetector_schemas.response import ResponseEvent
from bsdetector_schemas.usage import Usage

SOURCES = ("passage", "tool")
"""The roles of the texts that were retrieved, and not said by someone in the conversation."""


class Reply(Part):
    """One sampled reply."""

    text: str
    """The whole reply, reasoning included."""
    answer: str
    """Its final answer."""


class Reflection(Part):
    """The model's judgement of an answer."""

    value: Unit
    """1 for correct, 0 for incorrect, 0.5 for not sure."""
    text: str | None = None
    """The reply; null when text is kept out of the topic."""


class Candidate(Part):
    """Another answer to the same prompt."""

    answer: str
    reflections: list[Reflection] = []


class Span(Part):
    """A passage that stands in the event's `prompt`, by its place there in code points."""

    start: int
    end: int


class EvidenceEvent(Event):
    """A response with its samples and reflections."""

    id: str
    model: str | None = None
    labels: dict[str, str] = {}
    timestamp: datetime | None = None
    """When the response was given."""
    traceparent: str | None = None
    prompt: str
    """The last user turn. A very long one loses its middle."""
    response: str
    """The answer without `<think>` blocks; tool calls as JSON."""
    samples: list[Reply]
    reflections: list[Reflection] = []
    candidates: list[Candidate] | None = None
    """Null unless best answer was asked for."""
    missing_samples: int = 0
    """Asked for, but not usable or not given."""
    missing_reflections: int = 0
    skipped_samples: int = 0
    """Not asked for, because they could not have changed the alert."""
    flags: list[str] = []
    usage: Usage = Usage()
    sampled_model: str | None = None
    """The model that was asked; null when no call was needed."""
    prompt_version: str
    plan: PlanOverrides | None = None
    """What the response's plan changes; null where no plan fits it."""
    context: list[str | Span] = []
    """The texts that the response should rest on: passages, and the conversation's turns beside them."""
    context_roles: list[str] = []
    """Of each: `passage`, `system`, `user`, `assistant`, `call` or `tool`. Without one, `passage`."""
    unread_context: int = 0
    """The characters of context that are past the limit, and left out."""
    tools: list[dict[str, Any]] = []
    """The request's tools, where the response calls any."""
    deferred: ResponseEvent | None = None
    """The whole response, while the free signals decide whether to ask the LLM. Other texts are empty."""

    @property
    def passages(self) -> list[str]:
        """The text of each entry of `context`."""
        return [
            each if isinstance(each, str) else self.prompt[each.start : each.end] for each in self.context
        ]

    @property
    def roles(self) -> list[str]:
        """The role of each entry of `context`."""
        return [*self.context_roles, *["passage"] * len(self.context)][: len(self.context)]
