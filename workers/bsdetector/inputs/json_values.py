"""Parsing JSON within limits, and reading values that may not have the expected type."""

import json
import math
from contextlib import suppress
from typing import Any

from bsdetector.inputs.errors import FormatError

Object = dict[str, Any]

MAX_RECORD_BYTES = 32 * 1024 * 1024
MAX_RECORD_DEPTH = 200

DECODER = json.JSONDecoder(
    strict=False,
    parse_constant=lambda _: None,
    parse_float=lambda text: number if math.isfinite(number := float(text)) else None,
)
"""The parser takes control characters in strings, and reads `NaN` and infinite numbers as null."""


def too_large() -> FormatError:
    """The error for a record or a row that is over the limit."""
    return FormatError("too_large", f"the record is larger than {MAX_RECORD_BYTES >> 20} MiB")


def not_an_object() -> FormatError:
    """The error for a record that is some other value."""
    return FormatError("invalid_event", "the record is not a JSON object")


def json_error(error: Exception, start: int = 0) -> FormatError:
    """The parser's error as ours, for a record that begins at character `start`."""
    if isinstance(error, json.JSONDecodeError):
        problem = error.msg.removesuffix(" at").removesuffix(" starting")
        return FormatError("invalid_json", f"not JSON: {problem} at character {error.pos - start + 1}")
    if isinstance(error, UnicodeDecodeError):
        return FormatError("invalid_utf8", f"the record is not UTF-8 (at byte {error.start})")
    if isinstance(error, RecursionError):
        return FormatError("too_deep", f"the record is nested more than {MAX_RECORD_DEPTH} deep")
    return FormatError("invalid_json", "a number has more than 4,300 digits")


def parse_json(source: bytes | str, most: int | None = None) -> Any:
    """The value of a JSON text of at most `most` bytes. Raises only `FormatError`."""
    if len(source) > (most or MAX_RECORD_BYTES):
        raise too_large()
    try:
        text = source if isinstance(source, str) else source.decode()
        return writable(DECODER.decode(text.removeprefix("\ufeff")), text)
    except (ValueError, RecursionError) as error:
        raise json_error(error) from None


def writable(value: Any, text: str) -> Any:
    """The value of `text`, with U+FFFD for half an emoji. Raises `FormatError` if it is nested too deep."""
    if text.count("{") + text.count("[") > MAX_RECORD_DEPTH:
        check_depth("the record", value, MAX_RECORD_DEPTH)
    if "\\ud" not in text and "\\uD" not in text:
        return value
    wide = json.dumps(value, ensure_ascii=False).encode("utf-16", "surrogatepass")
    return json.loads(wide.decode("utf-16", "replace"))


def check_depth(name: str, value: Any, most: int) -> None:
    """Raises `FormatError` for a value that is nested more than `most` deep."""
    level = [value]
    for _ in range(most + 1):
        nested = (each for each in level if isinstance(each, (dict, list)))
        level = [item for each in nested for item in (each.values() if isinstance(each, dict) else each)]
        if not level:
            return
    raise FormatError("too_deep", f"{name} is nested more than {most} deep")


def embedded_json(value: Any) -> Any:
    """The object or array that a string holds. Any other value comes back as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(FormatError):
            return parse_json(value)
    return value


def each_object(value: Any) -> list[Object]:
    """The objects in an array or an object, where it or its items may be JSON in strings."""
    value = embedded_json(value)
    return as_objects([embedded_json(item) for item in value] if isinstance(value, list) else [value])


def as_object(value: Any) -> Object:
    """The value if it is an object, or else an empty one."""
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    """The value if it is an array, or else an empty one."""
    return value if isinstance(value, list) else []


def as_objects(value: Any) -> list[Object]:
    """The objects of an array; none if it is not an array."""
    return [item for item in as_list(value) if isinstance(item, dict)]


def as_string(value: Any) -> str:
    """The value if it is a string, or else an empty one."""
    return value if isinstance(value, str) else ""


def as_text(value: Any) -> str:
    """A string as it is, null as nothing, and any other value as JSON."""
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def pick(source: Object, *names: str) -> Object:
    """The named members that are there and not null."""
    return {name: source[name] for name in names if source.get(name) is not None}
