"""LiteLLM's standard logging payload."""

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
from bsdetector.inputs.own_calls import USER_AGENT
from bsdetector.inputs.paths import first_at
from bsdetector.inputs.providers.calls import (
    call_body,
    call_fields,
    first_time,
    scalar_labels,
    tag_labels,
)
from bsdetector.inputs.providers.sdk import has_weak_id
from bsdetector.inputs.reading import Skip

_CHAT_CALLS = ("completion", "text_completion", "responses", "anthropic_messages")
_REDACTED = "redacted-by-litellm"
_CUT_MARKERS = ("(litellm_truncated skipped ", "...truncated by litellm, this logger")
_HEALTH_CHECK = "litellm-internal-health-check"
_SYSTEM = ("model_parameters.system", "proxy_server_request.body.system", "proxy_server_request.system")
_TOOL_PREAMBLE = 700  # tokens that a provider may add to explain tools
_AGENT_TAG = "User-Agent: "


def is_litellm(record: Object) -> bool:
    """Whether a record is a standard logging payload."""
    return "call_type" in record and not record.keys().isdisjoint(("startTime", "model_parameters"))


def litellm_skip(record: Object) -> Skip | None:
    """Why a payload is not to be scored, if it is not."""
    alias = as_object(record.get("metadata")).get("user_api_key_alias")
    if _HEALTH_CHECK in (alias, *_tags(record)):
        return "health_check"
    call_type = as_string(record["call_type"])
    if call_type and call_type not in _CHAT_CALLS and call_type.removeprefix("a") not in _CHAT_CALLS:
        return "not_llm"
    return "own_call" if any(tag.startswith(_AGENT_TAG + USER_AGENT) for tag in _tags(record)) else None


def litellm_fields(record: Object) -> Object:
    """The response event for a payload. Raises `FormatError` if its text was redacted or cut."""
    messages = embedded_json(record.get("messages"))
    request = as_object(record.get("model_parameters")) | {"model": record.get("model"), "messages": messages}
    # Only some versions put Anthropic's system prompt among the messages.
    if has_system := any(each.get("role") == "system" for each in as_objects(messages)[:1]):
        request.pop("system", None)
    else:
        request["system"] = first_at(record, *_SYSTEM)
    reply = "" if record.get("status") == "failure" else call_body(record.get("response"))
    _check_logged(messages, reply)
    fields = call_fields(record, request, reply)
    _check_logged(fields["response"], *(message["content"] for message in fields["messages"]))
    if not has_system and _lacks_text(fields, record.get("prompt_tokens")):
        fields["missing_from_log"].append("system_prompt")
    if has_weak_id(as_object(reply)):
        fields["id"] = record.get("litellm_call_id")
    metadata = as_object(record.get("metadata"))
    labels = _labels(record, metadata)
    headers = as_object(metadata.get("requester_custom_headers"))
    traceparent = labels.pop("traceparent", None) or headers.get("traceparent") or metadata.get("traceparent")
    return fields | {
        "labels": labels | fields["labels"],
        "timestamp": first_time(record.get("endTime"), fields["timestamp"]),
        "traceparent": fields["traceparent"] or traceparent,
    }


def _lacks_text(fields: Object, tokens: object) -> bool:
    """Whether far more tokens were billed than the logged text can make, at two bytes each."""
    messages = fields["messages"]
    parts = (part for message in messages for part in as_objects(message["content"]))
    if fields["missing_from_log"] or fields["media_missing"] or any(part["type"] != "text" for part in parts):
        return False
    size = len(as_text([messages, fields.get("tools"), fields["response_format"]]).encode())
    most = size / 2 + (_TOOL_PREAMBLE if "tools" in fields else 0)
    return (
        isinstance(tokens, int) and tokens > most and not any(each["role"] == "system" for each in messages)
    )


def _tags(record: Object) -> list[str]:
    tags = record.get("request_tags")
    return [as_string(tag) for tag in tags] if isinstance(tags, list) else []


def _check_logged(*contents: object) -> None:
    for content in contents:
        if content == _REDACTED or content == {"text": _REDACTED}:
            raise FormatError("missing_context", "LiteLLM redacted the text; unset turn_off_message_logging")
        if isinstance(content, str) and any(marker in content for marker in _CUT_MARKERS):
            raise FormatError(
                "missing_context", "LiteLLM cut the text short; use a logger that keeps it whole"
            )


def _labels(record: Object, metadata: Object) -> Object:
    labels = {
        "model_group": record.get("model_group") or None,
        "team": metadata.get("user_api_key_team_alias"),
        "key_alias": metadata.get("user_api_key_alias"),
    }
    tags = tag_labels([tag for tag in _tags(record) if not tag.startswith(_AGENT_TAG)])
    return pick(labels, *labels) | tags | scalar_labels(metadata.get("requester_metadata"))
