"""Finding JSON, tool calls and blocks of code in a reply."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from bsdetector_schemas import ToolCall

TEXT_BESIDE_CALLS = "text"
"""The key under which the first call holds the text that came with the calls."""

_WHOLLY_FENCED = re.compile(r"```(?:[\w+-]{0,20}[ \t]{0,9}\r?\n|json\b)?(.*)```", re.DOTALL)
_FENCE_LINE = re.compile(r"(?:^|(?<=:))[ \t]{0,12}```+[ ]?([\w+#.-]{0,20})[ \t]{0,9}\r?$", re.MULTILINE)
_JSON_START = re.compile(r"""\{\s*+"|\[\s*+[{"]|(?<=```json)\s*+\[""")
_FLAT_ARRAY = re.compile(r"\[[^\[\]]*+\](?=\W{0,9}\Z)")
_BEFORE_JSON = re.compile(r"(?:\A|[^\s=(,]\s{1,20}|[`:>]|```json)\Z")
LONGEST_WRAPPER = 400
"""The characters of prose that may stand round JSON or code, however short that is."""


class Block(NamedTuple):
    """A fenced block, and the language that its fence names, which may be none."""

    language: str
    code: str


def unfenced(text: str) -> str:
    """The inside of a text that is one code fence; any other text as it is."""
    fenced = _WHOLLY_FENCED.fullmatch(text)
    return fenced.group(1).strip() if fenced and "```" not in fenced.group(1) else text


def canonical_json(text: str) -> str | None:
    """One spelling for every way to write a JSON object or array; None for any other text.

    Keys have no order, nor have tool calls made side by side, whose text is left out, and 2.0 is 2.
    """
    text = unfenced(text.strip())
    if not text.startswith(("{", "[")):
        return None
    try:
        data = json.loads(text, parse_float=_number)
        if are_calls(data):
            data = sorted(
                ({"name": call["name"], "arguments": call["arguments"]} for call in data), key=_dump
            )
        return encodable(_dump(data))
    except (ValueError, RecursionError):
        return None


def json_in(text: str) -> Any:
    """The object or array that a response consists of, or wraps in a few sentences; otherwise None.

    `Sure! {"total": 418} Anything else?` gives the object. An essay that quotes one gives None.
    """
    values = _json_values(text)
    if len(values) != 1:
        return None
    data, start, end = values[0]
    return data if len(text) - (end - start) <= max(end - start, LONGEST_WRAPPER) else None


def json_spans(text: str) -> list[tuple[int, int]]:
    """Where each object or array of the text starts and ends."""
    return [(start, end) for _, start, end in _json_values(text)]


def last_json_in(text: str) -> Any:
    """The last object or array in a sample, whose reasoning may hold drafts; None if there is none."""
    values = _json_values(text) or _json_values("".join(_FLAT_ARRAY.findall(text)[-1:]))
    return values[-1][0] if values else None


def are_calls(data: Any) -> bool:
    """Whether JSON is a list of tool calls, as `render_calls` writes it."""
    return isinstance(data, list) and bool(data) and all(map(_is_tool_call, data))


def render_calls(calls: Sequence[ToolCall], text: str = "") -> str:
    """The calls as a JSON array, in their own order. The first also holds any `text` that came with them."""
    rendered = [call.model_dump() for call in calls]
    if text:
        rendered[0][TEXT_BESIDE_CALLS] = text
    return _dump(rendered)


def blocks_in(text: str) -> list[Block]:
    """The fenced blocks that are not empty, in order. One that is never closed runs to the end."""
    fences = _FENCE_LINE.finditer(text)
    blocks = []
    for opening in fences:
        closing = next(fences, None)
        code = text[opening.end() : closing.start() if closing else None]
        blocks.append(Block(opening[1].lower(), code.strip("\r\n").removesuffix("```")))
    return [block for block in blocks if block.code.strip()]


def _json_values(text: str) -> list[tuple[Any, int, int]]:
    """Each value with its span. There are none if one is broken, or is a literal in a program."""
    decoder = json.JSONDecoder(parse_float=_number)
    whole = unfenced(text.strip())
    with suppress(ValueError, RecursionError):
        if whole.startswith(("{", "[")):
            return [(decoder.decode(whole), 0, len(text))]
    values = []
    end = 0
    while found := _JSON_START.search(text, end):
        start = found.start() if text[found.start()] in "{[" else found.end() - 1
        if not _BEFORE_JSON.search(text, max(start - 21, 0), start):
            return []
        try:
            data, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            return []
        values.append((data, start, end))
    return values


def _is_tool_call(item: Any) -> bool:
    return isinstance(item, dict) and item.keys() - {TEXT_BESIDE_CALLS} == {"name", "arguments"}


def _dump(data: Any) -> str:
    return json.dumps(data, sort_keys=True, ensure_ascii=False)


def encodable(text: str) -> str:
    """The text with any half of a surrogate pair escaped. JSON may hold one, but UTF-8 may not."""
    return text.encode(errors="backslashreplace").decode()


def _number(text: str) -> int | float:
    value = float(text)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value
