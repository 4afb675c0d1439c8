"""Reading a chat completion, as loosely as compatible servers write it."""

import re
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field, ValidationError
from pydantic_core import from_json

from bsdetector.inputs import FormatError
from bsdetector.inputs.json_values import as_object, parse_json
from bsdetector.llm import responses_api
from bsdetector.llm.faults import Fault, classify
from bsdetector.pipeline.protocols import Choice
from bsdetector.scoring.text.conversation import text_of
from bsdetector_schemas import ToolCall, Usage

BYTES_PER_TOKEN = 4
_FAILED = re.compile("error|insufficient|abort|fail|cancel|malformed", re.IGNORECASE)
_CUT_OFF = re.compile("length|max_tokens|filter|safety|recitation|guardrail", re.IGNORECASE)


@dataclass(frozen=True)
class Reply:
    """The answer to one call."""

    id: str
    choices: list[Choice]
    """Those that the server finished, or cut off."""
    written: int
    """The number of choices, with those on which the server failed."""
    usage: Usage
    flags: frozenset[str]
    reasoned: bool
    """The model spent tokens on reasoning."""
    caches_at_marks: bool
    """The usage is in Anthropic's terms."""


class ReplyIds:
    """What one model's reply ids are worth. Some servers give every reply the same."""

    def __init__(self) -> None:
        self.differ = False
        self.constant = False
        self._first: Reply | None = None

    def note(self, reply: Reply) -> None:
        """Compares a reply with the model's first."""
        first = self._first = self._first or reply
        self.differ |= reply.id != first.id
        self.constant |= reply.id == first.id and reply.choices != first.choices and not self.differ


class _Function(BaseModel):
    name: str
    arguments: Any = None


class _ToolCall(BaseModel):
    function: _Function | None = None
    custom: dict[str, Any] | None = None


class _Message(BaseModel):
    content: str | list[Any] | None = None
    refusal: str | None = None
    tool_calls: list[_ToolCall] | None = None
    reasoning_content: Any = None
    reasoning: Any = None


class _Token(BaseModel):
    logprob: float | None


class _Logprobs(BaseModel):
    content: list[_Token] | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None


class _Details(BaseModel):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    cache_creation_tokens: int | None = None
    reasoning_tokens: int | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = Field(default=None, ge=0)
    completion_tokens: int | None = Field(default=None, ge=0)
    total_tokens: int | None = None
    prompt_tokens_details: _Details | None = None
    completion_tokens_details: _Details | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    prompt_cache_hit_tokens: int | None = None


class _Reply(BaseModel):
    id: Any = None
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


def read_reply(body: bytes, prompt_bytes: int) -> Reply:
    """The choices and usage in a body that came with status 200. Raises `Fault` for anything else."""
    try:
        # A reply that ends inside a character has broken UTF-8, and is still a reply.
        data = parse_json(body.decode(errors="replace"))
        reply = _Reply.model_validate(responses_api.completion_of(as_object(data)))
    except FormatError:
        raise Fault("bad_reply", 200) from None
    except ValidationError:
        if isinstance(data, dict) and data.get("error"):
            raise classify(200, data, {}) from None
        raise Fault("bad_reply", 200) from None
    choices = [_choice(choice) for choice in reply.choices if not _FAILED.search(choice.finish_reason or "")]
    reported = reply.usage or _Usage()
    usage = _usage(reported)
    return Reply(
        id=str(reply.id or ""),
        choices=choices,
        written=len(reply.choices),
        usage=usage or _estimate(choices, prompt_bytes),
        flags=frozenset(() if usage else {"usage_estimated"}),
        reasoned=bool((reported.completion_tokens_details or _Details()).reasoning_tokens)
        or any(map(_reasoned, reply.choices)),
        caches_at_marks=reported.cache_creation_input_tokens is not None,
    )


def _usage(usage: _Usage) -> Usage | None:
    details = usage.prompt_tokens_details or _Details()
    read = _most(details.cached_tokens, usage.cache_read_input_tokens, usage.prompt_cache_hit_tokens)
    written = _most(
        details.cache_write_tokens, details.cache_creation_tokens, usage.cache_creation_input_tokens
    )
    prompt = usage.prompt_tokens or 0
    if prompt < read + written:  # Some servers count the cache's tokens beside the prompt's.
        prompt += written + (read if prompt < read else 0)
    if not prompt or usage.completion_tokens is None:
        return None
    return Usage(
        calls=1,
        prompt_tokens=prompt,
        # Some servers count hidden reasoning only in the total.
        completion_tokens=max(usage.completion_tokens, (usage.total_tokens or 0) - prompt),
        cached_tokens=read,
        cache_write_tokens=written,
    )


def _most(*counts: int | None) -> int:
    return max([0, *filter(None, counts)])


def _estimate(choices: list[Choice], prompt_bytes: int) -> Usage:
    written = sum(len(choice.text.encode()) + len(str(choice.tool_calls)) for choice in choices)
    return Usage(
        calls=1, prompt_tokens=prompt_bytes // BYTES_PER_TOKEN, completion_tokens=written // BYTES_PER_TOKEN
    )


def _reasoned(choice: _Choice) -> bool:
    """A model that reaches the cap before its first word has reasoned, whether or not the server says so."""
    message = choice.message
    text = text_of({"content": message.content}).lstrip()
    silent = choice.finish_reason == "length" and not text and not message.tool_calls
    return bool(message.reasoning_content or message.reasoning) or text.startswith("<think>") or silent


def _choice(choice: _Choice) -> Choice:
    message = choice.message
    tokens = choice.logprobs.content if choice.logprobs else None
    return Choice(
        text=text_of({"content": message.content}) or message.refusal or "",
        tool_calls=tuple(_tool_call(call) for call in message.tool_calls or ()),
        cut_off=bool(_CUT_OFF.search(choice.finish_reason or "")),
        logprobs=tuple(token.logprob for token in tokens if token.logprob is not None) if tokens else None,
    )


def _tool_call(call: _ToolCall) -> ToolCall:
    if call.function is None:
        custom = call.custom or {}
        return ToolCall(name=str(custom.get("name", "")), arguments=custom.get("input"))
    arguments = call.function.arguments
    try:
        parsed = from_json(arguments or "{}") if isinstance(arguments, str) else arguments
    except ValueError:
        parsed = arguments
    return ToolCall(name=call.function.name, arguments=parsed)
