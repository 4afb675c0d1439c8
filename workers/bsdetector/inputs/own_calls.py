"""Knowing BSDetector's own LLM calls where a gateway logs them back to it, which would go on without end.

Each call ends in a code, which is a keyed hash of its last message. Every log format keeps that message,
and text that copies the code onto another message does not fit it.
"""

import hmac
from typing import Any

from bsdetector.inputs.json_values import Object, as_list, as_object, as_string, embedded_json
from bsdetector_schemas import ResponseEvent

USER_AGENT = "bsdetector/"

_LABEL = "(Ignore this request code:"
_HASHED_CHARACTERS = 4000
_NO_SEPARATORS = str.maketrans("", "", "-_ ")
_HOLDERS = ("metadata", "headers", "request", "extra", "attributes", "labels")


def signed(messages: list[Object], secret: bytes, *, apart: bool = False) -> list[Object]:
    """The conversation with its code at the end of the last turn, or with `apart` in a turn of its own."""
    *earlier, last = messages
    content = last.get("content")
    if apart or last["role"] not in ("user", "tool") or not isinstance(content, str | list):
        earlier, last, content = messages, {"role": "user"}, "Reply to the above."
    line = f"{_LABEL} {_code(_bare(content), secret)})"
    longer = f"{content}\n{line}" if isinstance(content, str) else [*content, {"type": "text", "text": line}]
    return [*earlier, last | {"content": longer}]


def is_signed(event: ResponseEvent, secret: bytes) -> bool:
    """Whether the conversation ends in the code that `signed` gives it."""
    text, label, code = _bare(event.conversation[-1].get("content")).rpartition(_bare(_LABEL))
    return bool(label) and code.isascii() and hmac.compare_digest(code, f"{_code(text, secret)})")


def has_our_agent(record: Object, depth: int = 3) -> bool:
    """Whether a record or a span's attributes have our `User-Agent`, at the top or among the metadata."""
    for name, value in record.items():
        plain = str(name).lower().translate(_NO_SEPARATORS)
        if "useragent" in plain:
            agents = map(as_string, as_list(value) or [value])
            if any(agent.lstrip("['\"").startswith(USER_AGENT) for agent in agents):
                return True
        elif depth and plain.endswith(_HOLDERS) and has_our_agent(as_object(embedded_json(value)), depth - 1):
            return True
    return False


def _bare(content: Any) -> str:
    """The end of a message's text, without the white space that logs change when they join its parts."""
    parts = as_list(content) or [content]
    whole = "".join(as_string(part.get("text") if isinstance(part, dict) else part) for part in parts)
    return "".join(whole[-10 * _HASHED_CHARACTERS :].split())


def _code(text: str, secret: bytes) -> str:
    hashed = text[-_HASHED_CHARACTERS:].encode(errors="replace")
    return hmac.new(secret, hashed, "sha256").hexdigest()[:16]
