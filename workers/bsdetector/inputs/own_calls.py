"""Knowing BSDetector's own LLM calls where a gateway logs them back to it, which would go on without end.

Each call ends in a code, which is a keyed hash of its last message. Every log format keeps that message,
and text that copies the code onto another message does not fit it.
"""

import hmac
import re
from typing import Any

from bsdetector.inputs.json_values import Object, as_object, as_string, embedded_json
from bsdetector_schemas import ResponseEvent

USER_AGENT = "bsdetector/"

_LINE = "(Ignore this request code: {})"
_CODE_CHARACTERS = 16
_SIGNED = re.compile(r"\(Ignorethisrequestcode:([0-9a-f]{16})\)\Z")
_HASHED_CHARACTERS = 4000
_HOLDERS = ("metadata", "headers", "request", "extra", "attributes", "labels")

Message = dict[str, Any]


def signed(messages: list[Message], secret: bytes, *, apart: bool = False) -> list[Message]:
    """The conversation with its code at the end of the last turn, or with `apart` in a turn of its own."""
    *earlier, last = messages
    content = last.get("content")
    if apart or last["role"] not in ("user", "tool") or not isinstance(content, str | list):
        earlier, last, content = messages, {"role": "user"}, "Reply to the above."
    line = _LINE.format(_code(_bare(content), secret))
    longer = f"{content}\n{line}" if isinstance(content, str) else [*content, {"type": "text", "text": line}]
    return [*earlier, last | {"content": longer}]


def is_signed(event: ResponseEvent, secret: bytes) -> bool:
    """Whether the conversation ends in the code that `signed` gives it."""
    text = _bare(event.conversation[-1].get("content"))
    found = _SIGNED.search(text, max(0, len(text) - 100))
    return bool(found and hmac.compare_digest(found[1], _code(text[: found.start()], secret)))


def has_our_agent(record: Object, depth: int = 3) -> bool:
    """Whether a record or a span's attributes have our `User-Agent`, at the top or among the metadata."""
    for name, value in record.items():
        plain = re.sub("[-_ ]", "", str(name).lower())
        if "useragent" in plain:
            agents = value if isinstance(value, list) else [value]
            if any(as_string(each).lstrip("['\"").startswith(USER_AGENT) for each in agents):
                return True
        elif depth and plain.endswith(_HOLDERS) and has_our_agent(as_object(embedded_json(value)), depth - 1):
            return True
    return False


def _bare(content: Any) -> str:
    """The end of a message's text, without the white space that logs change when they join its parts."""
    parts = content if isinstance(content, list) else [content]
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    whole = "".join(text for text in texts if isinstance(text, str))
    return "".join(whole[-10 * _HASHED_CHARACTERS :].split())


def _code(text: str, secret: bytes) -> str:
    hashed = text[-_HASHED_CHARACTERS:].encode(errors="replace")
    return hmac.new(secret, hashed, "sha256").hexdigest()[:_CODE_CHARACTERS]
