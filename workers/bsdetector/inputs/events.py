"""Validation of our own events, with errors that name the field and never quote it."""

import math
from typing import Any, TypeVar

from pydantic import ValidationError

from bsdetector.inputs.errors import FormatError
from bsdetector.inputs.json_values import MAX_RECORD_BYTES, Object, parse_json, too_large
from bsdetector.inputs.times import read_time
from bsdetector_schemas import SCHEMA_VERSION, Event, ResponseEvent

E = TypeVar("E", bound=Event)

MAX_FIELD_DEPTH = 90
"""Low enough for pydantic to write the field again, and to read it inside another event."""

_FREE_FORM_FIELDS = ("messages", "tools", "tool_calls", "tool_choice", "response_format")


def tombstone() -> FormatError:
    """The error for a record with a null value."""
    return FormatError("tombstone", "the record has no value (a tombstone)")


def unframed(value: bytes) -> bytes:
    """A record without the zero and the four-byte schema id that Confluent's serializers put before it.

    Raises `FormatError` if what follows them is not JSON.
    """
    if len(value) <= 5 or value[0]:
        return value
    if not value[5:].lstrip().startswith((b"{", b"[")):
        raise FormatError(
            "unsupported_format",
            "the record looks like Avro or Protobuf for a Schema Registry; use JSON Schema",
        )
    return value[5:]


def decode_event(value: bytes | None, kind: type[E]) -> E:
    """The event in a record of one of our own topics. Raises only `FormatError`."""
    if value is None:
        raise tombstone()
    if len(value) > MAX_RECORD_BYTES:
        raise too_large()
    value = unframed(value)
    try:
        return kind.model_validate_json(value)
    except ValidationError as error:
        if error.errors(include_input=False)[0]["type"] != "json_invalid":
            raise _explain(error) from None
    return validated(parse_json(value), kind)


def response_event(fields: Object) -> ResponseEvent:
    """An event that can be written and read again. A null counts as missing. Raises only `FormatError`."""
    for name in _FREE_FORM_FIELDS:
        if fields.get(name):
            _check_free_form(name, fields[name])
    given = {name: value for name, value in fields.items() if value is not None}
    if time := given.pop("timestamp", None):
        try:
            given["timestamp"] = read_time(time)
        except FormatError:  # A bad time must not cost the record, nor be taken for the time of scoring.
            gaps = given.get("missing_from_log")
            given["missing_from_log"] = [*(gaps if isinstance(gaps, list) else ()), "time"]
    return validated(given, ResponseEvent)


def check_version(record: Object) -> None:
    """Refuses a newer event before its shape, which may have changed, gives a misleading error."""
    version = record.get("schema_version")
    if isinstance(version, int) and version > SCHEMA_VERSION:
        raise _newer_version()


def validated(fields: Any, kind: type[E]) -> E:
    """The fields as an event. Raises only `FormatError`."""
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise _explain(error) from None


def _check_free_form(name: str, value: Any) -> None:
    level = [value]
    for _ in range(MAX_FIELD_DEPTH + 1):
        below: list[Any] = []
        for item in level:
            if isinstance(item, dict):
                below += item.values()
            elif isinstance(item, list):
                below += item
            elif isinstance(item, float) and not math.isfinite(item):
                raise FormatError("invalid_event", f"{name}: a number is out of range")
        if not below:
            return
        level = below
    raise FormatError("too_deep", f"{name} is nested more than {MAX_FIELD_DEPTH} deep")


def _explain(error: ValidationError) -> FormatError:
    problem = error.errors(include_input=False, include_url=False, include_context=False)[0]
    place = problem["loc"]
    if place[-1:] == ("schema_version",) and problem["type"] == "value_error":
        return _newer_version()
    if "labels" in place:
        place = place[: place.index("labels") + 1]  # what follows is the user's own name for a label
    field = ".".join(str(step) for step in place) or "the record"
    if problem["type"] == "missing":
        return FormatError("invalid_event", f"{field} is missing")
    if problem["type"] == "value_error":
        return FormatError("invalid_event", f"{field}: {problem['msg'].removeprefix('Value error, ')}")
    return FormatError("invalid_event", f"{field}: {problem['msg']}")


def _newer_version() -> FormatError:
    return FormatError(
        "newer_version", f"schema_version is newer than this release reads ({SCHEMA_VERSION}); upgrade"
    )
