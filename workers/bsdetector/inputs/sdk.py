"""Writes a call made with the openai SDK as a logged call. It works by shape, and does not import the SDK."""

import json
import time
import uuid
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from pydantic import BaseModel, TypeAdapter

from bsdetector.inputs.json_values import Object, as_object

# What it takes to ask again, or to know that one cannot. Headers, which may hold keys, stay behind.
_KEPT = (
    *("model", "messages", "input", "instructions", "prompt", "metadata"),
    *("tools", "tool_choice", "functions", "function_call", "response_format", "text"),
    *("previous_response_id", "conversation"),
    *("system", "output_config", "cache_control", "web_search_options"),
)


def logged_call(request: Mapping[str, Any], response: Any, **fields: Any) -> tuple[str, bytes]:
    """A record's id and value. Raises `TypeError` or `ValueError` for what has no JSON form."""
    kept = {name: request[name] for name in _KEPT if request.get(name)}  # the SDK's `omit` is false
    for name in ("response_format", "text_format"):
        if isinstance(request.get(name), type):
            kept["response_format"] = _schema_format(request[name])
    reply = _plain(response) if isinstance(response, BaseModel) else response
    record = {name: value for name, value in fields.items() if value is not None}
    record_id = str(record.get("id", "")) or str(reply_id(as_object(reply)) or "") or uuid.uuid4().hex
    record |= {"id": record_id, "timestamp": time.time(), "request": kept, "response": reply}
    text = json.dumps(record, default=_plain, ensure_ascii=False, separators=(",", ":"))
    return record_id, text.encode("utf-8", "backslashreplace")


def reply_id(reply: Object) -> Any:
    """A reply's id, if it has one that can be trusted."""
    return None if has_weak_id(reply) else reply.get("id")


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", by_alias=True, exclude_none=True, warnings=False)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, uuid.UUID):
        return str(value)
    # A stream or a generator is never read: that would take it from the application.
    raise TypeError(f"a {type(value).__name__} has no JSON form")


@lru_cache(maxsize=64)
def _schema_format(kind: type) -> Object:
    """What `parse` asks of the model, given a class."""
    schema = TypeAdapter(kind).json_schema()
    return {"type": "json_schema", "json_schema": {"name": kind.__name__, "schema": schema}}


def has_weak_id(reply: Object) -> bool:
    """Ollama draws a reply's id from a thousand, so subscribers would drop results as duplicates."""
    return reply.get("system_fingerprint") == "fp_ollama"
