"""Other people's logs and files, read as response events."""

from bsdetector.inputs.errors import FormatError
from bsdetector.inputs.events import decode_event
from bsdetector.inputs.files.cells import escape_cell, unescape_cell
from bsdetector.inputs.files.rows import Row, read_row, read_rows
from bsdetector.inputs.reading import Reading
from bsdetector.inputs.records import read_record, read_traces

__all__ = [
    "FormatError",
    "Reading",
    "Row",
    "decode_event",
    "escape_cell",
    "read_record",
    "read_row",
    "read_rows",
    "read_traces",
    "unescape_cell",
]
