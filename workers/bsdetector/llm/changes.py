"""The table of changes that make a request acceptable to an endpoint that has refused it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from bsdetector.llm.prompt_cache import BREAKPOINT, MARK
from bsdetector.pipeline.prompts import OWN_FORMATS
from bsdetector.scoring.text.conversation import Message

Body = dict[str, Any]

_THINKING = ("reasoning_content", "thinking_blocks", "reasoning_details")
_CALL_EXTRAS = ("extra_content", "provider_specific_fields")
_NESTED = ("messages", "tools", "content", "tool_calls")
_REFUSES = r"(?=.*(unsupported|not support|not allowed|not permitted|unknown|unrecognized|deprecated|only))"


@dataclass(frozen=True)
class Change:
    """An edit of a Chat Completions body. It is only remembered once a request has worked with it."""

    edit: Callable[[Body], Body]
    named_by: str
    """A pattern of the errors that ask for it."""
    guessed: bool = True
    """Whether to try it after an error that asks for no change."""
    remembered: bool = True
    flagged: bool = False
    """Whether events say `<name>_refused`."""


def _without(*names: str) -> Callable[[Body], Body]:
    return lambda body: {name: value for name, value in body.items() if name not in names}


def _without_value(name: str, *values: Any) -> Callable[[Body], Body]:
    return lambda body: _without(name)(body) if body.get(name) in values else body


def _stripped_of(*names: str) -> Callable[[Body], Body]:
    """An edit that takes the fields out of the messages, their parts and tool calls, and the tools."""

    def strip_within(fields: Body) -> Body:
        lists = (name for name in _NESTED if isinstance(fields.get(name), list))
        return fields | {name: [strip(each) for each in fields[name]] for name in lists}

    def strip(block: Any) -> Any:
        return strip_within(_without(*names)(block)) if isinstance(block, dict) else block

    return strip_within


def _with_renamed_cap(body: Body) -> Body:
    return {"max_completion_tokens" if name == "max_tokens" else name: value for name, value in body.items()}


def _with_turn_after_tools(body: Body) -> Body:
    messages: list[Message] = []
    for message in body["messages"]:
        if message["role"] == "user" and messages and messages[-1]["role"] == "tool":
            messages.append({"role": "assistant", "content": "I have the results."})
        messages.append(message)
    return body | {"messages": messages}


def _with_reasoning(body: Body) -> Body:
    blank = {"reasoning_content": " "}
    return body | {"messages": [blank | m if m["role"] == "assistant" else m for m in body["messages"]]}


CHANGES = {
    "responses_api": Change(lambda body: body | {"api": "responses"}, r"v1/responses", guessed=False),
    "verdict_format": Change(
        _without_value("response_format", *OWN_FORMATS), r"response.format|json.schema|structured.output"
    ),
    "n": Change(_without("n"), r"""['"`]n['"`]|(?<![\w\\])n (must|is|should|=|>|value|param)"""),
    "proxy_cache": Change(_without("cache"), r"""no-cache|['"`: ]cache\b"""),
    "tool_choice": Change(_without_value("tool_choice", "none"), r"tool.?choice", flagged=True),
    "turn_after_tools": Change(_with_turn_after_tools, r"role.*\btool\b|message.order"),
    "blank_reasoning": Change(_with_reasoning, r"reasoning_content.*(passed back|missing)", guessed=False),
    "thinking": Change(_stripped_of(*_THINKING, *_CALL_EXTRAS), "|".join(_THINKING + _CALL_EXTRAS)),
    MARK: Change(_stripped_of(MARK), MARK, flagged=True),
    BREAKPOINT: Change(_stripped_of(BREAKPOINT), BREAKPOINT, flagged=True),
    "max_tokens": Change(_with_renamed_cap, _REFUSES + r".*max_tokens", guessed=False, flagged=True),
    "logprobs": Change(_without("logprobs"), _REFUSES + r".*logprobs", guessed=False, flagged=True),
    "temperature": Change(_without("temperature"), _REFUSES + r".*temperature", guessed=False, flagged=True),
    # A cap may be more than the model writes, or than vLLM's context has left. With none, their limit holds.
    "token_cap": Change(
        _without("max_tokens", "max_completion_tokens"),
        r"context.(length|window|size)|max_\w*tokens",
        remembered=False,
    ),
}
"""They are tried, and applied, in this order."""
