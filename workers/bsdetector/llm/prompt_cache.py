"""Reading prompt caches that only hold what precedes a mark: Anthropic's, and OpenAI's from GPT-5.6 on."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from bsdetector.pipeline.protocols import ChatRequest
from bsdetector.scoring.text.conversation import Message, text_of

MARK = "cache_control"
BREAKPOINT = "prompt_cache_breakpoint"
_MOST_MARKS = 4
_UNMARKED_SHARE = 0.05
"""A smaller rest of the conversation is not worth the wait for a call that caches it."""


def marked(request: ChatRequest, *, add_mark: bool) -> ChatRequest:
    """The request with the application's marks where they were, and our instruction after them.

    With `add_mark`, or if it has marks, a long rest of the conversation is marked too, so that only our
    first call pays for it. A request that needs none of this comes back as it is.
    """
    original = request.original
    if original is None:
        return request
    blocks = list(_blocks(request.options.get("tools", []), original.messages))
    marks = [place for place, block in enumerate(blocks) if block.get(MARK)]
    if not (marks or add_mark):
        return request
    sizes = [len(str(block)) for block in blocks]
    rest = sum(sizes[marks[-1] + 1 if marks else 0 :])
    adds = rest > _UNMARKED_SHARE * sum(sizes) and len(marks) < _MOST_MARKS

    messages, last = list(request.messages), len(original.messages) - 1
    mark = original.messages[last].get(MARK) or ({"type": "ephemeral"} if adds else None)
    messages[last] = _marked_at_end(original.messages[last], messages[last], mark)
    options = dict(request.options)
    if options.get("tool_choice") == "none" and original.tool_choice in (None, "auto"):
        # Another `tool_choice` than the application's would miss every cached message.
        options["tool_choice"] = original.tool_choice
    same_choice = (options.get("tool_choice") or "auto") == (original.tool_choice or "auto")
    original = replace(original, cached=original.cached and same_choice and not adds)
    return replace(request, messages=messages, options=options, original=original)


def with_breakpoint(request: ChatRequest) -> ChatRequest:
    """The request with the application's last turn whole, a breakpoint at its end, and our words after it.

    Such a cache holds the application's prompt only up to the very end of that turn.
    """
    if request.original is None:
        return request
    *earlier, logged = request.original.messages
    content, extended = logged.get("content"), request.messages[len(earlier)].get("content")
    if logged["role"] not in ("user", "tool") or not content or not isinstance(content, str | list):
        return request
    assert isinstance(extended, str | list)
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    if not isinstance(parts[-1], dict):
        return request
    whole = logged | {"content": [*parts[:-1], parts[-1] | {BREAKPOINT: {"mode": "explicit"}}]}
    joined = text_of({"content": extended[len(content) :]}).strip()
    ours = [{"role": "user", "content": joined}] if joined else []
    return replace(request, messages=[*earlier, whole, *ours, *request.messages[len(earlier) + 1 :]])


def ends_at_breakpoint(messages: list[Message]) -> bool:
    """Whether anything that is added to the last turn would come after its breakpoint."""
    content = messages[-1].get("content")
    return isinstance(content, list) and any(
        isinstance(part, dict) and BREAKPOINT in part for part in content
    )


def without_marks(body: dict[str, Any], mark: str = MARK) -> dict[str, Any]:
    """A Chat Completions body with no such mark on its tools, its messages or their parts."""
    lists = {
        name: [_unmarked(each, mark) for each in body[name]] for name in ("messages", "tools") if name in body
    }
    return body | lists


def _blocks(tools: list[dict[str, Any]], messages: list[Message]) -> Iterator[dict[str, Any]]:
    """All that can hold a mark, in the order in which the provider reads it."""
    yield from tools
    for message in messages:
        content = message.get("content")
        if isinstance(content, list):
            yield from (part for part in content if isinstance(part, dict))
        yield message | {"content": None} if isinstance(content, list) else message


def _marked_at_end(logged: Message, sent: Message, mark: Any) -> Message:
    """`sent` is the conversation's last message, to which an instruction may have been joined."""
    content, extended = logged.get("content"), sent.get("content")
    if not content or logged["role"] != "user":
        return sent | {MARK: mark} if mark else sent
    if isinstance(content, str) and isinstance(extended, str):
        texts = (content, extended[len(content) :].lstrip())
        parts, end = [{"type": "text", "text": text} for text in texts if text], 0
    elif isinstance(extended, list):
        parts, end = list(extended), len(content) - 1
    else:
        return sent
    if mark and isinstance(parts[end], dict):
        parts[end] = parts[end] | {MARK: mark}
    return {name: value for name, value in sent.items() if name != MARK} | {"content": parts}


def _unmarked(block: Any, mark: str) -> Any:
    if not isinstance(block, dict):
        return block
    plain = {name: value for name, value in block.items() if name != mark}
    for name in ("content", "tool_calls"):
        if isinstance(plain.get(name), list):
            plain[name] = [_unmarked(part, mark) for part in plain[name]]
    return plain
