"""The requests that are made about one response."""

import time
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from bsdetector.pipeline import prompts
from bsdetector.pipeline.protocols import ChatRequest, Original
from bsdetector.scoring.text.conversation import Message
from bsdetector.settings.llm import LlmSettings
from bsdetector_schemas import ResponseEvent

_CHARS_PER_TOKEN = 3
_MOST_EXTRA_TOKENS = 3000
_CACHEABLE_BYTES = 3000
"""Providers cache prompts from 1,024 tokens."""
_CACHED_SECONDS = 240
"""They keep them for at least five minutes."""


@dataclass(frozen=True)
class Requests:
    """They keep the conversation, its tools and its response format, and nothing else of the first call."""

    event: ResponseEvent
    answer: str
    model: str
    settings: LlmSettings

    def samples(self, n: int) -> ChatRequest:
        """The question again, with a chain of thought where the answer's form leaves room for one."""
        plain = self.candidates(n)
        if self.event.tool_calls:
            return replace(plain, messages=prompts.sample_messages(plain.messages, calls_tools=True))
        if "response_format" in plain.options:
            return plain
        return replace(
            plain, messages=prompts.sample_messages(plain.messages), closing_cue=prompts.ANSWER_CUE
        )

    def candidates(self, n: int) -> ChatRequest:
        """The question again, exactly as it was put."""
        event = self.event
        options = self._tools(event.tool_choice if event.tool_calls else "none")
        if self._response_format:
            options["response_format"] = self._response_format
        cap = self.settings.max_tokens + min(len(self.answer) // _CHARS_PER_TOKEN, _MOST_EXTRA_TOKENS)
        temperature = self.settings.temperature
        return ChatRequest(self.model, event.conversation, temperature, cap, n, options, None, self._original)

    def reflection(self, answer: str, index: int, *, structured: bool = False) -> ChatRequest:
        """Whether an answer is correct. `structured` asks for the verdict as JSON, where that costs nothing.

        A schema goes before the prompt, so it would miss the prompt cache; many servers refuse it with tools.
        """
        request = self._judging(prompts.reflection_messages(self._plain_conversation, answer, index))
        if structured and not (self._original or self.event.tools):
            return replace(request, options={"response_format": prompts.VERDICT_FORMAT})
        return request

    def reflection_again(self, first: ChatRequest, reply: str) -> ChatRequest:
        """The same, after a reply with no verdict."""
        return self._judging(prompts.ask_again_messages(first.messages, reply))

    def _judging(self, messages: list[Message]) -> ChatRequest:
        cap, options = self.settings.max_tokens, prompts.as_plain_text(self._tools("none"))
        original = self._original
        if original and original.messages != self._plain_conversation:
            original = replace(original, messages=self._plain_conversation, cached=False)
        return ChatRequest(self.model, messages, 0.0, cap, 1, options, prompts.VERDICT_CUE, original)

    @cached_property
    def _plain_conversation(self) -> list[Message]:
        """What a judge is shown, so that no passage or prompt can pose as its verdict."""
        return list(prompts.as_plain_text(self.event.conversation))

    @property
    def _response_format(self) -> dict[str, Any] | None:
        layout = self.event.response_format
        return layout if layout and layout.get("type") != "text" else None

    @cached_property
    def _original(self) -> Original | None:
        event = self.event
        sent = (event.conversation, event.tools, event.response_format)
        if len(str(sent).encode(errors="replace")) < _CACHEABLE_BYTES:
            return None
        recent = event.timestamp is not None and time.time() - event.timestamp.timestamp() < _CACHED_SECONDS
        # Passages in `context` may have been added to the conversation.
        cached = recent and event.model == self.model and not event.context
        return Original(event.conversation, event.tool_choice, self._response_format, cached)

    def _tools(self, choice: str | dict[str, Any] | None) -> dict[str, Any]:
        if not self.event.tools:
            return {}
        return {"tools": self.event.tools, "tool_choice": choice} if choice else {"tools": self.event.tools}
