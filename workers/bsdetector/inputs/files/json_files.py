"""The records of JSON text: one a line, the items of an array, or objects one after another."""

import json
import re
from collections.abc import Iterator

from bsdetector.inputs.errors import FormatError
from bsdetector.inputs.files.text import Piece
from bsdetector.inputs.json_values import (
    DECODER,
    MAX_RECORD_BYTES,
    Object,
    json_error,
    not_an_object,
    too_large,
    writable,
)
from bsdetector.inputs.reading import Parsed

_BETWEEN_RECORDS = re.compile(r"(?:[\s,\]\x00\x1a]++|\[(?=\s*+(?:[{\]]|\Z))|(?:```|//|#).*+)*+")
_MARGIN = 128
"""The margin is longer than any word or opening of a record that the end of the buffer may cut in two."""


def json_records(pieces: Iterator[Piece], line: int) -> Iterator[Parsed]:
    """The records of text that begins on `line`. Only about one is held in memory at a time."""
    buffer = _Buffer(pieces, line)
    open_arrays = indent = 0
    while buffer.position < len(buffer.text) or buffer.extend():
        if (gap := _BETWEEN_RECORDS.match(buffer.text, buffer.position)) and gap[0]:
            open_arrays = max(0, open_arrays + gap[0].count("[") - gap[0].count("]"))
            indent = len(gap[0].rpartition("\n")[2])
            buffer.advance(gap.end())
            continue
        line = buffer.line
        try:
            yield line, buffer.take_record()
        except FormatError as error:
            yield line, error
            if not buffer.skip_record(indent, in_array=open_arrays > 0):
                return
    if open_arrays:
        yield line, FormatError("invalid_json", "the array has no end, so the file may be cut short")


class _Buffer:
    """The unread text of a file, from which `json` decodes one value at a time."""

    def __init__(self, pieces: Iterator[Piece], line: int) -> None:
        self._pieces = pieces
        self.text, self.position, self.line = "", 0, line

    def extend(self) -> bool:
        """Doubles the unread text, so that decoding it again stays linear. False at the end of the file."""
        held, added = [self.text[self.position :]], 0
        for _, piece in self._pieces:
            held.append(piece)
            if (added := added + len(piece)) > len(held[0]):
                break
        if added:
            self.text, self.position = "".join(held), 0
        return added > 0

    def advance(self, end: int) -> None:
        """Marks the text before `end` as read."""
        self.line += self.text.count("\n", self.position, end)
        self.position = end

    def take_record(self) -> Object:
        """The next record. Raises `FormatError`, and reads nothing, if it is broken or over a limit."""
        while True:
            start = self.position
            try:
                value, end = DECODER.raw_decode(self.text, start)
                break
            except (ValueError, RecursionError) as error:
                is_cut = isinstance(error, json.JSONDecodeError) and (
                    error.msg.startswith("Unterminated") or len(self.text) - error.pos < _MARGIN
                )
                if is_cut and len(self.text) - start > MAX_RECORD_BYTES:
                    raise too_large() from None
                if not (is_cut and self.extend()):
                    raise json_error(error, start) from None
        if end - start > MAX_RECORD_BYTES:
            raise too_large()
        if not isinstance(record := writable(value, self.text[start:end]), dict):
            raise not_an_object()
        self.advance(end)
        return record

    def skip_record(self, indent: int, in_array: bool) -> bool:
        """Moves past a broken record. False if no other follows.

        In JSON Lines the next is on the next line. Elsewhere it is indented no more, or begins as this does.
        """
        opening = self.text[self.position : self.position + _MARGIN // 2].partition(":")[0]
        same_start = re.escape(opening if opening.startswith("{") else "{")
        next_object = rf"\n[ \t]{{0,{min(indent, 99)}}}(?=\{{)|, ?(?={same_start})"
        following = re.compile(next_object if in_array or opening.startswith("{\n") else "\n")
        while not (found := following.search(self.text, self.position)):
            self.advance(max(self.position, len(self.text) - _MARGIN))
            if not self.extend():
                return False
        self.advance(found.end())
        return True
