"""Recognises the format of a record by its shape, and reads its responses."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from bsdetector.inputs.errors import FormatError
from bsdetector.inputs.events import check_version, response_event, tombstone, unframed
from bsdetector.inputs.field_map import apply_field_map, mapped_context, normalise_names
from bsdetector.inputs.json_values import Object, as_objects, embedded_json, parse_json
from bsdetector.inputs.own_calls import has_our_agent
from bsdetector.inputs.providers.calls import call_body, call_fields, is_reply, is_request
from bsdetector.inputs.providers.chat import answer_call, message_answer
from bsdetector.inputs.providers.conversation import Conversation
from bsdetector.inputs.providers.exports import STEP, Step, children, export_fields, export_of
from bsdetector.inputs.providers.litellm import is_litellm, litellm_fields, litellm_skip
from bsdetector.inputs.providers.messages import assistant_message
from bsdetector.inputs.providers.otlp import is_otlp
from bsdetector.inputs.providers.otlp_protobuf import decode_otlp, is_otlp_protobuf
from bsdetector.inputs.providers.parts import has_thoughts
from bsdetector.inputs.providers.responses import add_input
from bsdetector.inputs.providers.spans import span_outcomes
from bsdetector.inputs.providers.tools import tool_fields
from bsdetector.inputs.reading import Outcome, Reading, Results, Skip
from bsdetector.inputs.times import time_problem
from bsdetector.inputs.traces import Parsed, joined_batches, joined_traces
from bsdetector_schemas import ResponseEvent

MAX_BATCH = 10_000

_SKIPPED_STEPS: dict[str, Skip] = {"other": "not_llm", "retriever": "retriever", "duplicate": "duplicate"}


def read_record(
    value: bytes | None, *, fallback_id: str, field_map: Mapping[str, str] | None = None
) -> Reading:
    """The responses in a record, an error for each that cannot be read, and what is passed over.

    A response with no id of its own gets `fallback_id`, numbered if the record has several. Never raises.
    """
    try:
        record = _decode(value)
        return Reading.of(_outcomes(record, fallback_id, field_map or {}))
    except FormatError as error:
        return Reading.of([error])


def parse_record(
    value: bytes | None, *, fallback_id: str, field_map: Mapping[str, str] | None = None
) -> Results:
    """The `results` of `read_record`. They are empty for a record about no chat, such as an embedding."""
    return read_record(value, fallback_id=fallback_id, field_map=field_map).results


def read_traces(value: bytes, *, fallback_id: str, field_map: Mapping[str, str] | None = None) -> Reading:
    """Like `read_record`, for an OTLP export in protobuf or JSON. Raises `FormatError` for anything else.

    An export holds many calls, so it may be larger than a record. The caller limits its size.
    """
    record = _decode(value, len(value)) if value else {}
    if record == {}:
        return Reading.of([])
    if not (isinstance(record, dict) and is_otlp(record)):
        raise FormatError("unsupported_format", "the body is not an OTLP export: it has no resourceSpans")
    return Reading.of(span_outcomes(record, fallback_id, field_map or {}))


def own_event(fields: Object) -> ResponseEvent:
    """Our own event, whose messages, tools and calls may be as an SDK gave them. Raises `FormatError`."""
    return response_event(_own_fields(fields, {}))


def prepare(record: Object, field_map: Mapping[str, str]) -> Object:
    """The record with its fields under our names. What the map finds takes precedence over an export's."""
    named = normalise_names(apply_field_map(record, field_map) if field_map else record)
    if not _is_native(named) and (export := export_of(named)):
        mapped = {name: named[name] for name in field_map if name in named and name != "labels"}
        named = named | export_fields(named, export) | mapped
    return named | mapped_context(record, field_map)


def prepared_records(records: Iterable[Parsed], field_map: Mapping[str, str]) -> Iterator[Parsed]:
    """Each record, and those nested in it, after `prepare`, and joined with the others of its trace."""

    def each_prepared(place: int, record: Object | FormatError) -> Iterator[Parsed]:
        prepared = record if isinstance(record, FormatError) else prepare(record, field_map)
        yield place, prepared
        for child in children(prepared) if isinstance(prepared, dict) and STEP in prepared else ():
            yield from each_prepared(place, child)

    return joined_traces(each for parsed in joined_batches(records) for each in each_prepared(*parsed))


def prepared_outcomes(record: Object, fallback_id: str, field_map: Mapping[str, str]) -> list[Outcome]:
    """What a record that has been through `prepare` stands for. Never raises."""
    if is_otlp(record):
        return span_outcomes(record, fallback_id, field_map)
    if skip := _skip(record):
        return [skip]
    try:
        fields = _fields(record, field_map)
        if fields.get("id") in (None, ""):
            fields = fields | {"id": fallback_id}
        return [response_event(fields)]
    except FormatError as error:
        return [error]


def _decode(value: bytes | None, most: int | None = None) -> Any:
    if value is None:
        raise tombstone()
    try:
        return parse_json(unframed(value), most)
    except FormatError as error:
        if error.cause != "too_large" and is_otlp_protobuf(value):
            return decode_otlp(value)
        raise


def _outcomes(value: Any, fallback_id: str, field_map: Mapping[str, str]) -> Iterator[Outcome]:
    is_batch = isinstance(value, list) and bool(value) and isinstance(value[0], dict)
    if is_batch and len(value) > MAX_BATCH:
        raise FormatError("too_large", f"the record is an array of more than {MAX_BATCH:,} items")
    objects = (
        (
            place,
            item
            if isinstance(item, dict)
            else FormatError("invalid_event", "the record is not a JSON object"),
        )
        for place, item in enumerate(value if is_batch else [value], 1)
    )
    for number, (place, record) in enumerate(prepared_records(objects, field_map), 1):
        name = f"{fallback_id}-{number}" if is_batch or number > 1 else fallback_id
        if isinstance(record, dict):
            record = _unless_mistimed(record)
        outcomes = [record] if isinstance(record, FormatError) else prepared_outcomes(record, name, field_map)
        for each in outcomes:
            yield each.within(f"item {place}") if is_batch and isinstance(each, FormatError) else each


def _unless_mistimed(record: Object) -> Object | FormatError:
    """Whoever sends our own event is told of a bad time. A log or a file is scored with a flag instead."""
    is_ours = _has_question(record) and not (STEP in record or is_litellm(record) or _is_flat_call(record))
    problem = is_ours and record.get("timestamp") and time_problem(record["timestamp"])
    return FormatError("invalid_event", problem) if problem else record


def _is_native(record: Object) -> bool:
    """Whether a record is our own event, a logged call, LiteLLM's or OTLP."""
    return (
        _has_question(record)
        or "request" in record
        or is_litellm(record)
        or is_otlp(record)
        or _is_flat_call(record)
    )


def _is_flat_call(record: Object) -> bool:
    return is_request(record) and is_reply(record.get("response"))


def _skip(record: Object) -> Skip | None:
    if has_our_agent(record):
        return "own_call"
    if isinstance(step := record.get(STEP), Step):
        return _SKIPPED_STEPS.get(step.kind)
    return litellm_skip(record) if is_litellm(record) else None


def _fields(record: Object, field_map: Mapping[str, str]) -> Object:
    if is_litellm(record):
        return litellm_fields(record)
    if STEP in record and "custom_id" in record and not ("body" in record and "response" in record):
        raise FormatError(
            "invalid_event", "half of a batch's call is missing; cat the input and output files together"
        )
    if (
        "request" in record
        and not _has_question(record)
        and is_request(request := call_body(record["request"]))
    ):
        failure = {"error": record["error"]} if record.get("error") else None
        reply = failure if record.get("response") is None else call_body(record["response"])
        return call_fields(record, request, reply)
    if is_reply(record.get("response")):
        return call_fields(record, record, record["response"])
    check_version(record)
    return _own_fields(record, field_map)


def _has_question(record: Object) -> bool:
    return bool(record.get("prompt") or record.get("messages"))


def _own_fields(record: Object, field_map: Mapping[str, str]) -> Object:
    fields = dict(record)
    conversation = Conversation(record)
    if has_thoughts(record.get("response")):
        fields |= message_answer(conversation, {"content": record["response"]})
    if record.get("messages"):
        items = embedded_json(record["messages"])
        is_transcript = "response" not in record and isinstance(items, list) and len(items) > 1
        if is_transcript and (last := assistant_message(items[-1])):
            items = items[:-1]
            fields |= message_answer(conversation, last)
        add_input(conversation, items)
        turns = conversation.messages
        if "response" not in fields and len(turns) > 1 and turns[-1]["role"] == "assistant":
            fields |= message_answer(conversation, turns.pop())
        fields |= conversation.fields()
    if any(map(record.get, ("tools", "response_format", "output_config", "output_format"))):
        fields |= {"tools": None, "tool_choice": None} | tool_fields(record)
    if calls := as_objects(record.get("tool_calls")):
        fields["tool_calls"] = [answer_call(call) for call in calls]
    if fields.get("response") is None and (calls or record.get("refused") is True):
        fields["response"] = ""
    if fields.get("response") is None:
        raise _missing("response", field_map)
    if not _has_question(fields):
        raise _missing("messages" if "messages" in field_map else "prompt", field_map)
    return fields


def _missing(name: str, field_map: Mapping[str, str]) -> FormatError:
    if name in field_map:
        return FormatError("invalid_event", f"{name} is missing: nothing is at the path {field_map[name]}")
    return FormatError("invalid_event", f"{name} is missing; for another layout, set BSDETECTOR_FIELD_MAP")
