"""The responses in a file, with bad lines reported as they are met."""

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bsdetector.cli.checks import Complaints
from bsdetector.cli.display import note
from bsdetector.errors import BsdetectorError
from bsdetector.inputs import FormatError, Row, read_row, read_rows
from bsdetector.inputs.feedback import feedback_event, is_feedback
from bsdetector.inputs.times import time_problem
from bsdetector.outputs.results import CARRIED
from bsdetector.settings import Settings
from bsdetector_schemas import FeedbackEvent, ResponseEvent

ResponseRow = tuple[ResponseEvent, dict[str, Any]]
"""A response, and the fields of its row, such as `correct`, that are copied to its result."""


class Responses:
    """Streams a file. A bad line does not stop it, but makes the command fail at the end."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self._rows = read_rows(path, settings.field_map, encoding=settings.encoding)
        self._settings = settings
        self._name = "standard input" if str(path) == "-" else str(path)
        self._skipped: Counter[str] = Counter()
        self._timeless = 0
        self._read = 0
        self._complaints = Complaints(most=math.inf)

    def __iter__(self) -> Iterator[ResponseRow]:
        for row in self._rows:
            carried = {name: row.data[name] for name in CARRIED if name in row.data}
            yield from ((event, carried) for event in self._responses(row))

    def with_feedback(self) -> Iterator[ResponseEvent | FeedbackEvent]:
        """The responses, and feedback for each row that has `correct` and no response."""
        for row in self._rows:
            if not is_feedback(row.data):
                yield from self._responses(row)
                continue
            try:
                feedback = feedback_event(row.data)
            except FormatError as error:
                self.report(f"line {row.line}: {error}")
            else:
                self._read += 1
                yield feedback

    def _responses(self, row: Row) -> Iterator[ResponseEvent]:
        reading = read_row(row, self._settings.field_map).without_own_calls(self._settings.own_call_key)
        self._skipped += reading.skipped
        for item in reading.results:
            if isinstance(item, FormatError):
                self.report(f"line {row.line}: {item}")
            else:
                self._read += 1
                if "time" in item.missing_from_log:
                    self._note_time(row)
                yield item

    def _note_time(self, row: Row) -> None:
        self._timeless += 1
        if self._timeless == 1:
            problem = time_problem(row.data.get("timestamp")) or "its time is missing"
            note(f"warning: {self._name}, line {row.line}: {problem}")

    def report(self, problem: str) -> None:
        """Says what is wrong with one part of the file."""
        self._complaints(f"{self._name}, {problem}")

    def exit_if_faulty(self) -> None:
        """Says what was passed over, and ends with status 1 if a line was bad or there was no response."""
        if self._timeless:
            note(f"{self._timeless:,} responses have the flag missing_time, and no --since will keep them")
        if self._skipped:
            note("Passed over: " + ", ".join(f"{count:,} {cause}" for cause, count in self._skipped.items()))
        self._complaints.exit_if_any()
        if not self._read:
            raise BsdetectorError(f"{self._name} holds no responses")
