"""Parsing JSON within limits, and reading values that may not have the expected type."""

import ast
import codecs
import json
import re
import warnings
from typing import Any

from pydantic_core import from_json

from bsdetector.inputs.errors import FormatError

Object = dict[str, Any]

MAX_RECORD_BYTES = 32 * 1024 * 1024
MAX_RECORD_DEPTH = 200
"""The limit of pydantic's parser."""

_MAX_LITERAL = 1_000_000
_PRINTED_STRING = re.compile(
    r"""('(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+"|['"].*+)(\s++(?=['"]))?""", re.DOTALL
)


def too_large() -> FormatError:
    """The error for a record or a row that is over the limit."""
    return FormatError("too_large", f"the record is larger than {MAX_RECORD_BYTES >> 20} MiB")


def json_error(error: Exception, start: int = 0) -> FormatError:
    """A JSON parser's error as ours, for a record that begins at character `start`."""
    if isinstance(error, json.JSONDecodeError):
        problem = error.msg.removesuffix(" at").removesuffix(" starting")
        return FormatError("invalid_json", f"not JSON: {problem} at character {error.pos - start + 1}")
    if "recursion" in str(error):
        return FormatError("too_deep", f"the record is nested more than {MAX_RECORD_DEPTH} deep")
    return FormatError("invalid_json", "a number has more than 4,300 digits")


def parse_json(source: bytes | str, most: int | None = None) -> Any:
    """The value of a JSON text, with no lone surrogate in it. Raises only `FormatError`.

    Half an emoji becomes U+FFFD, and `NaN` and `Infinity` become null. A byte-order mark and control
    characters in strings are accepted.
    """
    if len(source) > (most or MAX_RECORD_BYTES):
        raise too_large()
    try:
        return from_json(source, allow_inf_nan=False)
    except (ValueError, TypeError) as error:
        if "recursion limit" in str(error):
            raise json_error(error) from None
    return _parse_leniently(source if isinstance(source, str) else _decode(source))


def embedded_json(value: Any) -> Any:
    """The object or array that a string holds. Any other value comes back as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            return parse_json(value)
        except FormatError:
            pass
    return value


def embedded_data(value: Any, *, strings: bool = False) -> Any:
    """Like `embedded_json`, but the text may also be as Python prints it, or with `strings` a JSON string."""
    parsed = embedded_json(value)
    if not isinstance(parsed, str):
        return parsed
    try:
        if strings and parsed.startswith('"'):
            return parse_json(parsed)
        if parsed.startswith(("{", "[")) and len(parsed) <= _MAX_LITERAL:
            return parse_json(json.dumps(_python_literal(parsed)))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError, OverflowError, FormatError):
        pass
    return value


def each_object(value: Any) -> list[Object]:
    """The objects in an array or an object, where it or its items may be JSON in strings."""
    value = embedded_json(value)
    return as_objects([embedded_json(item) for item in value] if isinstance(value, list) else [value])


def numbered(attributes: Object, prefix: str) -> list[Object]:
    """The list that is spread over names such as `PREFIX.0.role`, in order."""
    items: dict[int, Object] = {}
    for key, value in attributes.items():
        if key.startswith(f"{prefix}."):
            index, _, name = key[len(prefix) + 1 :].partition(".")
            if index.isdecimal() and len(index) < 10:
                items.setdefault(int(index), {})[name] = value
    return [items[index] for index in sorted(items)]


def as_object(value: Any) -> Object:
    """The value if it is an object, or else an empty one."""
    return value if isinstance(value, dict) else {}


def as_objects(value: Any) -> list[Object]:
    """The objects of an array; none if it is not an array."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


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


def _python_literal(text: str) -> Any:
    """NumPy prints strings with no commas between them, and LangChain prints `Document(name=value)`."""
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(
            _PRINTED_STRING.sub(lambda found: found[1] + ("," if found[2] else ""), text), mode="eval"
        )
    return ast.literal_eval(_CallsAsObjects().visit(tree))


class _CallsAsObjects(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.expr:
        if node.args or not node.keywords:
            return node
        names: list[ast.expr | None] = [ast.Constant(each.arg) for each in node.keywords]
        return ast.Dict(names, [self.visit(each.value) for each in node.keywords])


def _decode(source: bytes) -> str:
    try:
        return source.removeprefix(codecs.BOM_UTF8).decode("utf-8", "surrogatepass")
    except UnicodeDecodeError as error:
        raise FormatError("invalid_utf8", f"the record is not UTF-8 (at byte {error.start})") from None


def _parse_leniently(text: str) -> Any:
    try:
        value = json.loads(text, strict=False, parse_constant=lambda _: None)
        # A trip through UTF-16 joins the halves of an emoji, and replaces a half that is alone.
        wide = json.dumps(value, ensure_ascii=False).encode("utf-16-le", "surrogatepass")
        return from_json(wide.decode("utf-16-le", "replace"))
    except (ValueError, RecursionError) as error:
        raise json_error(error) from None
