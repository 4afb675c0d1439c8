"""A logged call: `{"request": ..., "response": ...}`, of Chat Completions or the Responses API."""

from typing import Any

from bsdetector.inputs.errors import FormatError
from bsdetector.inputs.json_values import (
    Object,
    as_object,
    as_objects,
    as_string,
    as_text,
    embedded_json,
    pick,
)
from bsdetector.inputs.passages import passages
from bsdetector.inputs.providers.chat import completion_answer, join_chunks, message_answer
from bsdetector.inputs.providers.conversation import Conversation
from bsdetector.inputs.providers.parts import content_parts
from bsdetector.inputs.providers.responses import add_input, note_stored_context, output_answer
from bsdetector.inputs.providers.sdk import has_weak_id
from bsdetector.inputs.providers.tools import tool_fields
from bsdetector.inputs.times import time_problem

_BESIDE_THE_CALL = ("id", "traceparent", "samples", "reflections", "candidates", "best_answer")
_QUESTIONS = ("messages", "input", "prompt")


def call_body(value: Any) -> Any:
    """A request or a reply, out of the JSON string, HTTP envelope or stream that a logger kept it in."""
    parsed = embedded_json(value)
    if isinstance(parsed, dict) and "body" in parsed and not is_reply(parsed):
        parsed = embedded_json(parsed["body"])
    if chunks := as_objects(parsed):
        parsed = join_chunks(chunks) if "choices" in chunks[0] else chunks[-1].get("response")
    return parsed if is_reply(parsed) or is_request(parsed) else value


def is_request(value: Any) -> bool:
    """Whether a value is the body of a request to an LLM."""
    return isinstance(value, dict) and any(name in value for name in _QUESTIONS)


def is_reply(value: Any) -> bool:
    """Whether a value is a provider's whole reply, and not an answer that happens to be JSON."""
    match value:
        case {"choices": [{"message": dict()} | {"text": str(), "finish_reason": _}, *_]}:
            return True
        case {"object": "chat.completion" | "response"}:
            return True
        case {"output": [{"type": str(kind)}, *_]}:
            return kind in ("message", "reasoning") or kind.endswith("_call")
        case {"role": "assistant", "content": _}:
            return True
    return False


def call_fields(record: Object, request: Object, reply: Any) -> Object:
    """The response event for a call. Our own fields, such as `id` and `labels`, may stand in `record`."""
    whole = as_object(reply)
    conversation = Conversation(record)
    note_stored_context(conversation, request, whole)
    conversation.passages += passages(request.get("documents"), records=True)
    if request.get("web_search_options") is not None:
        conversation.missing.add("search_results")
    if instructions := request.get("instructions") or request.get("system") or whole.get("instructions"):
        conversation.say("system", content_parts(instructions))
    question = next((request[name] for name in _QUESTIONS if request.get(name)), None)
    if question is not None and not (isinstance(question, dict) and question is request.get("prompt")):
        add_input(conversation, question)
    if question is None or (conversation.missing and not conversation.messages):
        raise FormatError("missing_context", "the request has no messages or input")
    if mark := request.get("cache_control"):
        conversation.cache_to_the_end(mark)
    answer = _answer(conversation, reply)
    tools = tool_fields(pick(whole, "tools", "text") | request)
    if answer.get("tool_calls") and "tools" not in tools:
        conversation.missing.add("tools")
    labels = scalar_labels(request.get("metadata"))
    headers = as_object(request.get("extra_headers") or request.get("headers"))
    return {
        "id": None if has_weak_id(whole) else whole.get("id"),
        "model": request.get("model") or record.get("model") or whole.get("model"),
        "timestamp": first_time(record.get("timestamp"), whole.get("created"), whole.get("created_at")),
        "traceparent": labels.pop("traceparent", None) or headers.get("traceparent"),
        "labels": labels | as_object(record.get("labels")),
        **conversation.fields(),
        **tools,
        **answer,
        **pick(record, *_BESIDE_THE_CALL),
    }


def scalar_labels(metadata: Any) -> Object:
    """The members of a metadata object that can be labels."""
    return {
        name: value for name, value in as_object(metadata).items() if isinstance(value, str | int | float)
    }


def tag_labels(tags: Any) -> Object:
    """The tag `app:support` as the label `app=support`, and `beta` as `beta=true`."""
    pairs = (as_string(tag).partition(":") for tag in (tags if isinstance(tags, list) else ()))
    return {name.strip(): value.strip() if colon else "true" for name, colon, value in pairs if name or colon}


def first_time(*times: Any) -> Any:
    """The first that can be read and is not zero, or else the first that is given."""
    given = list(filter(None, times))
    return next((time for time in given if not time_problem(time)), given[0] if given else None)


def _answer(conversation: Conversation, reply: Any) -> Object:
    match reply:
        case None:
            raise FormatError("invalid_event", "response is missing")
        case {"choices": list()} if is_reply(reply) or not reply["choices"]:
            return completion_answer(conversation, reply)
        case {"output": list()} if is_reply(reply):
            return output_answer(conversation, reply)
        case {"role": "assistant"}:
            return message_answer(conversation, reply, reply.get("stop_reason"))
        case {"error": error} if error:
            return {"response": ""}
        case dict() | list():
            raise FormatError(
                "unsupported_format",
                "response has neither choices nor output; for another layout, set BSDETECTOR_FIELD_MAP",
            )
    return {"response": as_text(reply)}
