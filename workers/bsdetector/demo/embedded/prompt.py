"""Turns a conversation into tokens. Only the chat template can supply special tokens."""

import json
import re
from typing import Any

from bsdetector.pipeline.protocols import ChatRequest, Rejected
from bsdetector.scoring.text.conversation import Message, media_of, text_of

_ROLES = {"system": "system", "developer": "system", "assistant": "assistant"}
_PLACEHOLDER = re.compile(r"@@(\d+)@@")


def encode_text(tokenizer: Any, text: str) -> list[int]:
    """Tokens of plain text, where the name of a special token is only its characters."""
    text = text.encode(errors="replace").decode()  # The tokenizer refuses lone surrogates.
    return list(tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True, verbose=False))


def encode_chat(tokenizer: Any, request: ChatRequest) -> list[int]:
    """The prompt for the assistant's next turn. Raises `Rejected` for tools, and for media."""
    messages = request.messages
    if "tools" in request.options or any(map(media_of, messages)):
        raise Rejected("unsupported_content", "the embedded model takes only text, and no tools")
    texts = [_text_of(message) for message in messages]
    outline = [
        {"role": _ROLES.get(message["role"], "user"), "content": f"@@{number}@@"}
        for number, message in enumerate(messages)
    ]
    frame = tokenizer.apply_chat_template(outline, tokenize=False, add_generation_prompt=True)

    special = tokenizer.get_added_vocab()
    names = "|".join(map(re.escape, sorted(special, key=len, reverse=True)))
    tokens: list[int] = []
    for piece in re.split(f"({names})", frame):
        if piece in special:
            tokens.append(special[piece])
        else:
            tokens += encode_text(tokenizer, _PLACEHOLDER.sub(lambda found: texts[int(found[1])], piece))
    return tokens


def _text_of(message: Message) -> str:
    calls = json.dumps(message["tool_calls"], ensure_ascii=False) if message.get("tool_calls") else ""
    return "\n".join(filter(None, [text_of(message), calls]))
