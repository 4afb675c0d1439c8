"""The spans and log records of an OTLP export, in JSON or protobuf, with plain attributes."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from bsdetector.inputs.errors import FormatError
from bsdetector.inputs.json_values import Object, as_object, as_objects, as_string, embedded_json, pick

SPAN_IDS = re.compile(r"(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}")

_SIGNALS = ("resourceSpans", "resourceLogs", "resourceMetrics")
_DETAILS = "gen_ai.client.inference.operation.details"
_CONTENT_EVENTS = (_DETAILS, "gen_ai.content.prompt", "gen_ai.content.completion")
_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "developer", "user", "assistant", "tool")}
_END = ("endTimeUnixNano", "timeUnixNano", "observedTimeUnixNano")
_CHOICE = "gen_ai.choice"
_PROTOBUF_START = re.compile(rb"\n[\x80-\xff]{0,4}[\x00-\x7f][\n\x12\x1a]")


@dataclass
class TraceSpan:
    """What one record says of one span."""

    item: Object
    """The span, or its last log record."""
    resource: Object
    """The attributes of the service that sent it."""
    attributes: Object
    parent: Object = field(default_factory=dict)
    """The attributes of its parent, if that is in the same record."""
    messages: list[Object] = field(default_factory=list)
    """The inputs in events of version 1.36 or earlier, when each message had its own."""
    choices: list[Object] = field(default_factory=list)

    def ids(self, member: str = "spanId") -> str:
        """`traceid-spanid`, or nothing if they are not valid. Protobuf's own JSON has them in base64."""
        texts = (as_string(self.item.get(name)) for name in ("traceId", member))
        with suppress(ValueError):
            ids = "-".join(base64.b64decode(text).hex() if "=" in text else text.lower() for text in texts)
            return ids if SPAN_IDS.fullmatch(ids) else ""
        return ""

    @property
    def end(self) -> int:
        """When it ended or was logged, in nanoseconds since 1970; zero if that is not known."""
        return _integer(next(filter(None, map(self.item.get, _END)), None))

    @property
    def start(self) -> int:
        """When it began, in the same way."""
        return _integer(self.item.get("startTimeUnixNano"))

    @property
    def sampled(self) -> bool:
        """A span that was exported was sampled, whatever its flags say. A log record's need not have been."""
        return _END[0] in self.item or bool(_integer(self.item.get("flags", 1)) & 1)

    @property
    def failed(self) -> bool:
        """Whether it ended in an error."""
        status = as_object(self.item.get("status")).get("code")
        return status in (2, "STATUS_CODE_ERROR") or "error.type" in self.attributes

    def add_event(self, name: str, attributes: Object, body: Any) -> None:
        """Takes what an event says of the conversation."""
        body = as_object(embedded_json(body))
        if name in _CONTENT_EVENTS:
            self.attributes |= body | attributes
        elif name == _CHOICE:
            self.choices.append(body | as_object(body.get("message")))
        elif name in _ROLES:
            self.messages.append({"role": _ROLES[name], "tool_call_id": body.get("id")} | body)
        if name == _CHOICE or name in _ROLES:
            self.attributes |= pick(attributes, "gen_ai.request.model", "gen_ai.response.id")


def is_otlp(record: Object) -> bool:
    """Whether a record is an OTLP export request."""
    return not record.keys().isdisjoint(_SIGNALS)


def is_protobuf(value: bytes) -> bool:
    """Whether bytes that are not JSON begin like an export request: field 1, a length, and a field of it."""
    return _PROTOBUF_START.match(value) is not None


def decode_protobuf(value: bytes) -> Object:
    """An export of traces, logs or metrics in its JSON form. Raises `FormatError` if it is none of them."""
    from google.protobuf.json_format import MessageToDict
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
    from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData
    from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

    for kind in (TracesData, LogsData, MetricsData):
        with suppress(DecodeError):
            export = kind.FromString(value)
            # The three look alike on the wire, but only a span begins with a trace's id and its own.
            scopes = (scope for each in getattr(export, "resource_spans", ()) for scope in each.scope_spans)
            sizes = {(len(span.trace_id), len(span.span_id)) for scope in scopes for span in scope.spans}
            if not sizes or (16, 8) in sizes:
                return MessageToDict(export) or {"resourceSpans": []}
    raise FormatError("unsupported_format", "the record is neither JSON nor whole OTLP in protobuf")


def otlp_spans(record: Object) -> list[TraceSpan]:
    """Every span, and each call that log records tell of. Raises `FormatError` if they are not in lists."""
    if not any(isinstance(record.get(signal), list) for signal in _SIGNALS):
        raise FormatError("invalid_event", "resourceSpans or resourceLogs should be a list")
    spans = list(_items(record, "Spans", "spans"))
    by_id = {ids: span.attributes for span in spans if (ids := span.ids())}
    for span in spans:
        span.parent = by_id.get(span.ids("parentSpanId"), {})
        for event in as_objects(span.item.get("events")):
            attributes = _attributes(event)
            body = attributes.get("gen_ai.event.content", attributes)
            span.add_event(as_string(event.get("name")), attributes, body)
    open_calls: dict[str, TraceSpan] = {}
    for log in _items(record, "Logs", "logRecords"):
        name = as_string(log.item.get("eventName") or log.attributes.get("event.name"))
        body = _plain(log.item.get("body"))
        if name == _DETAILS or "gen_ai.input.messages" in log.attributes:
            spans.append(TraceSpan(log.item, log.resource, as_object(body) | log.attributes))
        elif name == _CHOICE or name in _ROLES:
            call = open_calls.get(log.ids())
            if call is None or (call.choices and name != _CHOICE):
                call = open_calls[log.ids()] = TraceSpan(log.item, log.resource, {})
                spans.append(call)
            call.item = log.item
            call.add_event(name, log.attributes, body)
    return spans


def numbered(attributes: Object, prefix: str) -> list[Object]:
    """The list that is spread over names such as `PREFIX.0.role`, in order."""
    items: dict[int, Object] = {}
    for key, value in attributes.items():
        if key.startswith(f"{prefix}."):
            index, _, name = key[len(prefix) + 1 :].partition(".")
            if index.isdecimal() and len(index) < 10:
                items.setdefault(int(index), {})[name] = value
    return [items[index] for index in sorted(items)]


def _items(record: Object, signal: str, member: str) -> Iterator[TraceSpan]:
    for resource in as_objects(record.get(f"resource{signal}")):
        service = _attributes(as_object(resource.get("resource")))
        for scope in as_objects(resource.get(f"scope{signal}")):
            yield from (TraceSpan(item, service, _attributes(item)) for item in as_objects(scope.get(member)))


def _attributes(item: Object, member: str = "attributes") -> Object:
    return {as_string(pair.get("key")): _plain(pair.get("value")) for pair in as_objects(item.get(member))}


def _plain(value: Any) -> Any:
    """The JSON value that an `AnyValue` stands for. Bytes stay in base64."""
    match value:
        case {"stringValue": inner} | {"boolValue": inner} | {"doubleValue": inner} | {"bytesValue": inner}:
            return inner
        case {"intValue": inner}:
            return _integer(inner)
        case {"arrayValue": inner}:
            return [_plain(item) for item in as_objects(as_object(inner).get("values"))]
        case {"kvlistValue": inner}:
            return _attributes(as_object(inner), "values")
    return None if isinstance(value, dict) else value


def _integer(value: Any) -> int:
    """OTLP writes 64-bit integers as strings or as numbers. Anything else counts as zero."""
    digits = str(value).removeprefix("-")
    return int(value) if digits.isdecimal() and len(digits) <= 20 else 0
