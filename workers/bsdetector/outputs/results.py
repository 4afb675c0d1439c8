"""Writes confidence events as JSON Lines, CSV or TSV, and resumes an interrupted file."""

import csv
import io
import json
import os
import re
import shutil
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO, Self, get_args

from bsdetector.inputs.errors import FormatError
from bsdetector.inputs.events import decode_event
from bsdetector.inputs.files.cells import escape_cell, unescape_cell
from bsdetector.inputs.json_values import MAX_RECORD_BYTES, as_text
from bsdetector.outputs.id_counts import IdCounts
from bsdetector_schemas import SCHEMA_VERSION, ConfidenceEvent
from bsdetector_schemas.base import Method

RELEASED_COLUMNS = (
    "id",
    "status",
    "confidence",
    "alert",
    "reason",
    "observed_consistency",
    "self_reflection",
    "probability",
    "threshold",
    "method",
    "explanation",
    "model",
    "prompt",
    "response",
    "best_answer",
    "disputed_sentence",
    "samples",
    "reflections",
    "flags",
    "labels",
    "correct",
    "gold",
    "usage",
    "versions",
    "bounds",
    "traceparent",
    "timestamp",
    "scored_at",
    "schema_version",
)
"""The header of tables from version 0.1, which keep it when they are resumed."""
CARRIED = ("correct", "gold", "spans", "sentences", "group")
"""The fields of an input row that are copied to its result, for `evaluate`, `calibrate` and `report`."""
COLUMNS = (*RELEASED_COLUMNS, "signals", "parts", "spans", "sentences", "group")

_METHODS = get_args(Method)
_ROW_NUMBER = re.compile(r"\Arow-[0-9]+(?=-[0-9a-f]{8}(?:-[0-9]+)?\Z)")
_RETRIED = "llm_failed"
_DELIMITERS = {".csv": ",", ".tsv": "\t"}
_BINARY_SUFFIXES = (".xlsx", ".xls", ".ods", ".parquet", ".gz", ".zip")
_BOM = "\ufeff"  # without it, Excel takes UTF-8 for Windows-1252
_JSON_START = b'{"schema_version":'
_UP_TO_THE_ID = re.compile(rb'\{"schema_version":[0-9]+,"id":"(?:[^"\\]|\\.)*+"')
_STATUSES = (b',"status":"scored"', b',"status":"partial"', b',"status":"unscored"')


class ResultWriter:
    """Results, to standard output (no path, or `-`) or to a file whose extension chooses the format.

    Opening raises `FormatError` if the file holds anything but our results, and leaves it untouched.
    With `resume`, earlier results are kept, except those that the LLM failed on. Without, they are replaced
    once the block ends with no such failure or error. Until then the rows go to `FILE.partial`.
    """

    def __init__(
        self, path: Path | str | None = None, *, resume: bool = False, methods: Collection[str] = _METHODS
    ) -> None:
        """`methods` are those that this run may use. A file that has another is not resumed."""
        self._methods = methods
        self._path = None if path is None or str(path) == "-" else Path(path)
        self._delimiter = _DELIMITERS.get(self._path.suffix.lower()) if self._path else None
        self._columns: tuple[str, ...] = COLUMNS
        self._finished = IdCounts()
        self._replaces: Path | None = None
        self._rows = 0
        self._has_failures = False
        self._stream: BinaryIO = sys.stdout.buffer
        if self._path:
            try:
                self._open(self._path, resume)
            except OSError as error:
                raise FormatError("unreadable_file", f"cannot write {path}: {error.strerror}") from None
        self.resumed = len(self._finished)
        """How many finished rows the file already had."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self.close(finished=error is None)

    @property
    def path(self) -> Path | None:
        """The file that holds this run's rows."""
        return self._path

    def skip(self, id: str, method: str, model: str | None = None) -> bool:
        """Whether the resumed file has a result for a response. True once for each result that it has.

        Raises `FormatError` if that result is by another method.
        """
        if not self._finished:
            return False
        if self._finished.take(_key(id, method, model)):
            return True
        for other in _METHODS:
            if self._finished.take(_key(id, other, model)):
                raise self._mixes(other)
        return False

    def write(self, event: ConfidenceEvent, extra: Mapping[str, Any] | None = None) -> None:
        """Writes and flushes one row. Of `extra`, a table has columns for `CARRIED` only."""
        if extra or self._delimiter:
            fields = event.model_dump(mode="json")
            fields |= {name: value for name, value in (extra or {}).items() if name not in fields}
            line = (
                self._table_line(_cell(fields.get(name)) for name in self._columns)
                if self._delimiter
                else _json_line(fields)
            )
        else:
            line = event.model_dump_json() + "\n"
        self._emit(line)
        self._rows += 1
        self._has_failures |= event.reason == _RETRIED

    def close(self, *, finished: bool = True) -> None:
        """Closes the file. Standard output stays open."""
        if self._path:
            self._stream.close()
        if self._path and self._replaces:
            if finished and not self._has_failures:
                shutil.copymode(self._replaces, self._path)
                self._path, self._replaces = self._path.replace(self._replaces), None
            elif not (self._rows or self.resumed):
                self._path.unlink(missing_ok=True)

    def _open(self, path: Path, resume: bool) -> None:
        if path.suffix.lower() in _BINARY_SUFFIXES:
            raise FormatError("unsupported_format", f"cannot write {path}: choose .jsonl, .csv or .tsv")
        partial = (target := path.resolve()).with_name(f"{target.name}.partial")
        if path.is_file() and (partial.is_file() if resume else self._scan(path, count=False)[0]):
            self._replaces, self._path, path = target, partial, partial
        end, failed = self._scan(path, resume) if path.is_file() else (0, False)
        if resume and failed:
            end = self._drop_failed(path.resolve())
        if resume and end:
            self._stream = path.open("r+b")
            self._stream.truncate(end)
            self._stream.seek(end)
        else:
            self._stream, self._columns = path.open("wb"), COLUMNS
            self._emit(self._header(COLUMNS))

    def _scan(self, path: Path, count: bool) -> tuple[int, bool]:
        """Where the file's whole rows end, and whether the LLM failed on any. All must be results."""
        end, failed = 0, False
        with path.open("rb") as earlier:
            for _, result in self._results(earlier):
                end = earlier.tell()
                if result["reason"] == _RETRIED:
                    failed = True
                elif count:
                    if result["method"] not in self._methods:
                        raise self._mixes(result["method"])
                    self._finished.add(_key(result["id"], result["method"], result["model"]))
        return end, failed

    def _drop_failed(self, path: Path) -> int:
        """Replaces the file, in one step, by a copy without the failed rows. Gives its length."""
        copy = path.with_name(f".{path.name}.resuming")
        with path.open("rb") as earlier, copy.open("wb") as kept:
            shutil.copymode(path, copy)
            kept.write(self._header(self._columns).encode())
            kept.writelines(row for row, result in self._results(earlier) if result["reason"] != _RETRIED)
            kept.flush()
            os.fsync(kept.fileno())
        return copy.replace(path).stat().st_size

    def _results(self, earlier: BinaryIO) -> Iterator[tuple[bytes, Mapping[str, Any]]]:
        """Each whole row, and its fields."""
        return self._table_results(earlier) if self._delimiter else self._json_results(earlier)

    def _json_results(self, earlier: BinaryIO) -> Iterator[tuple[bytes, Mapping[str, Any]]]:
        while line := earlier.readline(MAX_RECORD_BYTES):
            if not line.endswith(b"\n") and _is_torn_result(line, first=earlier.tell() == len(line)):
                return
            if line.strip():
                try:
                    yield line, vars(decode_event(line, ConfidenceEvent))
                except FormatError as error:
                    raise self._not_ours(newer=error.cause == "newer_version") from None

    def _table_results(self, earlier: BinaryIO) -> Iterator[tuple[bytes, Mapping[str, Any]]]:
        first = earlier.readline(MAX_RECORD_BYTES)
        known = [
            each for each in (COLUMNS, RELEASED_COLUMNS) if self._header(each).encode().startswith(first)
        ]
        if not known:
            raise self._not_ours()
        self._columns = known[0]
        csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
        while row := _whole_table_row(earlier):
            try:
                cells = next(csv.reader([row.decode()], delimiter=self._delimiter or ","))
                result = dict(zip(self._columns, map(unescape_cell, cells), strict=True))
                newer = int(result["schema_version"]) > SCHEMA_VERSION
            except (csv.Error, ValueError):
                raise self._not_ours() from None
            if newer:
                raise self._not_ours(newer=True)
            yield row, result

    def _mixes(self, method: str) -> FormatError:
        advice = f"resume it with --method {method}, or choose another file"
        return FormatError("unreadable_file", f"{self._path} was scored by the method {method}; {advice}")

    def _not_ours(self, newer: bool = False) -> FormatError:
        if newer:
            return FormatError("newer_version", f"{self._path} was written by a newer release; upgrade")
        return FormatError(
            "unreadable_file",
            f"{self._path} holds something other than BSDetector's results; choose another file or remove it",
        )

    def _header(self, columns: Iterable[str]) -> str:
        return _BOM + self._table_line(columns) if self._delimiter else ""

    def _table_line(self, cells: Iterable[str]) -> str:
        line = io.StringIO()
        csv.writer(line, delimiter=self._delimiter or ",").writerow(cells)
        return line.getvalue()

    def _emit(self, line: str) -> None:
        self._stream.write(line.encode("utf-8", "replace"))
        self._stream.flush()


def _key(id: str, method: str, model: str | None) -> str:
    """A row with no id of its own is known by its text and its model, as its place may have changed."""
    unplaced, is_default = _ROW_NUMBER.subn("", id)
    return f"{method} {model or ''} {unplaced}" if is_default else f"{method}:{id}"


def _json_line(fields: Mapping[str, Any]) -> str:
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":")) + "\n"


def _cell(value: Any) -> str:
    return as_text(value) if isinstance(value, int | float) else escape_cell(as_text(value))


def _is_torn_result(line: bytes, first: bool) -> bool:
    """Whether a last line that has no end is the start of a result."""
    if not _JSON_START.startswith(line[: len(_JSON_START)]):
        return False
    # A response event may start in the same way, so a file with no whole result must show more.
    after_id = _UP_TO_THE_ID.match(line)
    if not first or after_id is None:
        return not first or not line.rstrip().endswith(b"}")
    rest = line[after_id.end() :]
    return any(status.startswith(rest[: len(status)]) for status in _STATUSES)


def _whole_table_row(earlier: BinaryIO) -> bytes:
    """The lines of the next row; nothing at the end of the file, or if the row is torn."""
    lines = []
    quotes = 0
    while line := earlier.readline():
        lines.append(line)
        quotes += line.count(b'"')
        if quotes % 2 == 0 and line.endswith(b"\n"):
            return b"".join(lines)
    return b""
