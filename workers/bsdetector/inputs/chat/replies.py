"""The answer in a reply of Chat Completions, the Responses API or Anthropic's Messages."""

from typing import Any

from bsdetector.inputs.chat.conversation import EMPTY_ITEMS, Conversation
from bsdetector.inputs.chat.parts import content_parts, has_part, is_text
from bsdetector.inputs.chat.tools import answer_call, calls_in
from bsdetector.inputs.errors import FormatError
from bsdetector.inputs.json_values import Object, as_object, as_objects, as_string, as_text, pick
from bsdetector_schemas.response import DOCUMENT

_CALLS = ("function_call", "custom_tool_call")
_OF_A_COMPLETION = ("id", "model", "created", "system_fingerprint", "citations", "search_results")


def is_reply(value: Any) -> bool:
    """Whether a value is a provider's whole reply, and not an answer that happens to be JSON."""
    match value:
        case {"choices": [{"message": dict()} | {"text": str(), "finish_reason": _}, *_]}:
            return True
        case {"object": "chat.completion" | "response"}:
            return True
        case {"output": [{"type": str(kind)}, *_]}:
            return kind in ("message", "reasoning") or kind.endswith("_call")
    return isinstance(value, dict) and value.get("role") == "assistant" and "content" in value


def read_answer(conversation: Conversation, reply: Any) -> Object:
    """`response`, `tool_calls` and `refused`. What the provider's own tools found joins the conversation."""
    match reply:
        case None:
            raise FormatError("invalid_event", "response is missing")
        case {"choices": list(choices)} if is_reply(reply) or not choices:
            choice = next(iter(as_objects(choices)), {})
            conversation.note_search(reply)
            message = as_object(choice.get("message")) or {"content": choice.get("text")}
            return message_answer(conversation, message, choice.get("finish_reason"))
        case {"output": list()} if is_reply(reply):
            return _output_answer(conversation, reply)
        case {"role": "assistant"}:
            return message_answer(conversation, reply, reply.get("stop_reason"))
        case {"error": error} if error:
            return {"response": ""}
        case dict() | list():
            advice = "for another layout, set BSDETECTOR_FIELD_MAP"
            raise FormatError("unsupported_format", f"response has neither choices nor output; {advice}")
    return {"response": as_text(reply)}


def message_answer(conversation: Conversation, message: Object, finish_reason: Any = None) -> Object:
    """Like `read_answer`, for the assistant's message."""
    conversation.note_search(message)
    parts = content_parts(message.get("content"))
    conversation.passages += [part["text"] for part in parts if is_text(part) and DOCUMENT in part]
    calls = filter(None, (*calls_in(message, parts), as_object(message.get("function_call"))))
    refusal = as_string(message.get("refusal"))
    refused = bool(refusal) or has_part(message.get("content"), "refusal")
    return {
        "response": _text(parts) or refusal or as_string(as_object(message.get("audio")).get("transcript")),
        "tool_calls": [answer_call(call) for call in calls],
        "refused": refused or finish_reason in ("content_filter", "refusal"),
    }


def join_chunks(chunks: list[Object]) -> Object:
    """The completion that a stream of chunks adds up to."""
    choices = [each for chunk in chunks for each in as_objects(chunk.get("choices")) if not each.get("index")]
    deltas = [as_object(choice.get("delta")) for choice in choices]
    calls: dict[str, list[Object]] = {}
    for call in (call for delta in deltas for call in as_objects(delta.get("tool_calls"))):
        calls.setdefault(str(call.get("index")), []).append(as_object(call.get("function")))
    functions = [_joined(pieces, "name", "arguments") for pieces in calls.values()]
    message = _joined(deltas, "content", "refusal") | {"tool_calls": functions}
    reason = next(filter(None, (choice.get("finish_reason") for choice in reversed(choices))), None)
    completion = {name: value for chunk in chunks for name, value in pick(chunk, *_OF_A_COMPLETION).items()}
    return completion | {"choices": [{"message": message, "finish_reason": reason}]}


def _joined(pieces: list[Object], *names: str) -> Object:
    return {name: "".join(as_string(piece.get(name)) for piece in pieces) for name in names}


def _text(parts: list[Object]) -> str:
    return "".join(part["text"] for part in parts if is_text(part) and DOCUMENT not in part)


def _output_answer(conversation: Conversation, reply: Object) -> Object:
    """The answer is the messages and calls after the last tool that the provider ran."""
    items = [item for item in as_objects(reply["output"]) if item.get("type") not in EMPTY_ITEMS]
    start = len(items)
    while start and items[start - 1].get("type", "message") in ("message", *_CALLS):
        start -= 1
    conversation.add(items[:start])
    messages = [item for item in items[start:] if item.get("type") not in _CALLS]
    final = [message for message in messages if message.get("phase") != "commentary"] or messages
    filtered = as_object(reply.get("incomplete_details")).get("reason") == "content_filter"
    return {
        "response": "\n\n".join(_text(content_parts(message.get("content"))) for message in final),
        "tool_calls": [answer_call(item) for item in items[start:] if item.get("type") in _CALLS],
        "refused": filtered or any(has_part(message.get("content"), "refusal") for message in final),
    }
