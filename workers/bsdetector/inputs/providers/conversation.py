"""Builds a conversation, and its answer, in the form that Chat Completions takes."""

from typing import Any

from bsdetector.inputs.json_values import Object, as_string, as_text, embedded_json, pick
from bsdetector_schemas.passages import passages_in
from bsdetector_schemas.response import DOCUMENT

MISSING_MEDIA: Object = {"type": "text", "text": "[media that cannot be sent again]"}
"""Stands for a part that the log left out, or that Chat Completions has no form for."""


def text_part(text: Any) -> Object:
    """A content part of text."""
    return {"type": "text", "text": as_text(text)}


def document_part(*texts: Any) -> Object:
    """A content part of text that the answer is checked against."""
    return text_part("\n".join(filter(None, map(as_text, texts)))) | {DOCUMENT: True}


def function_call(call_id: Any, name: Any, arguments: Any) -> Object:
    """One entry of an assistant message's `tool_calls`."""
    function = {"name": as_string(name), "arguments": "{}" if arguments is None else as_text(arguments)}
    return {"id": as_text(call_id), "type": "function", "function": function}


def called_function(name: Any, arguments: Any) -> Object:
    """One entry of a response event's `tool_calls`."""
    return {"name": name, "arguments": {} if arguments in (None, "") else embedded_json(arguments)}


def join_text(parts: list[Object]) -> str:
    """The text of an answer's parts, without the documents among them."""
    own = (part for part in parts if part.get("type") == "text" and DOCUMENT not in part)
    return "".join(as_text(part.get("text")) for part in own)


class Conversation:
    """The messages before a response. Every format is read into one, so that all give the same requests."""

    def __init__(self, record: Object | None = None) -> None:
        """`record` may have `context`, `missing_from_log` and `media_missing` of its own."""
        given = record or {}
        self.messages: list[Object] = []
        self.passages = passages_in(given.get("context"))
        """Text that the model saw, and that is not in its messages."""
        missing = given.get("missing_from_log")
        self.missing = set(map(as_string, missing)) if isinstance(missing, list) else set()
        """The entries of `missing_from_log`."""
        self._media_missing = given.get("media_missing")

    def say(self, role: str, parts: list[Object], **more: Any) -> None:
        """Adds a message. A single unmarked text becomes a plain string, which every server takes."""
        if any(part is MISSING_MEDIA for part in parts):
            self._media_missing = True
        content: str | list[Object] | None = parts
        if not parts:
            content = None if more.keys() & {"tool_calls", "function_call"} else ""
        elif len(parts) == 1 and parts[0].get("type") == "text" and parts[0].keys() == {"type", "text"}:
            content = as_text(parts[0].get("text"))
        self.messages.append({"role": role, "content": content, **more})

    def call(self, tool_call: Object) -> None:
        """Adds a tool call to the assistant's turn, and begins that turn if need be."""
        if self.messages and self.messages[-1]["role"] == "assistant":
            self.messages[-1].setdefault("tool_calls", []).append(tool_call)
        else:
            self.say("assistant", [], tool_calls=[tool_call])

    def result(self, call_id: Any, parts: list[Object], **more: Any) -> None:
        """Adds a tool's result, which can only be text. A part's `cache_control` moves to the message."""
        texts = [text_part(part.get("text")) if _is_text(part) else MISSING_MEDIA for part in parts]
        for part in parts:
            more |= pick(part, "cache_control")
        self.say("tool", texts, tool_call_id=as_text(call_id), **more)

    def cache_to_the_end(self, mark: Any) -> None:
        """Puts a whole request's `cache_control` where Anthropic applies it: on the last part so far."""
        for last in self.messages[-1:]:
            content = last["content"]
            if last["role"] == "tool" or not content:
                last["cache_control"] = mark
            else:
                *others, part = content if isinstance(content, list) else [text_part(content)]
                last["content"] = [*others, part | {"cache_control": mark}]

    def fields(self) -> Object:
        """The conversation's share of a response event."""
        self._name_calls()
        return {
            "messages": self.messages,
            "media_missing": self._media_missing,
            "context": [text for text in dict.fromkeys(self.passages) if text],
            "missing_from_log": list(self.missing),
        }

    def _name_calls(self) -> None:
        """Chat Completions needs ids that some providers do not give. Results pair up in order."""
        named = answered = 0
        for message in self.messages:
            for call in message.get("tool_calls", ()):
                if not call.get("id"):
                    named += 1
                    call["id"] = f"unnamed_{named}"
            if message["role"] == "tool" and not message.get("tool_call_id") and answered < named:
                answered += 1
                message["tool_call_id"] = f"unnamed_{answered}"


def _is_text(part: Object) -> bool:
    return part.get("type") == "text" and part is not MISSING_MEDIA
