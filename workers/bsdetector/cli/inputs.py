"""The responses in a file, with bad lines reported as they are met."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from bsdetector.cli.display import note
from bsdetector.inputs import FormatError, Row, read_row, read_rows
from bsdetector.inputs.feedback import feedback_event, is_feedback
from bsdetector.inputs.times import time_problem
from bsdetector.outputs.results import CARRIED
from bsdetector.settings import Settings
from bsdetector_schemas import FeedbackEvent, ResponseEvent

Encoding = Annotated[
    str | None,
    typer.Option("--encoding", metavar="NAME", help="The file's encoding; by default it is detected."),
]
Labelled = tuple[ResponseEvent, dict[str, Any]]
"""A response, and the fields of its row, such as `correct`, that are copied to its result."""


class Responses:
    """Streams a file. A bad line does not stop it, but makes the command fail at the end."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self._path = path
        self._field_map = settings.field_map
        self._encoding = settings.encoding
        self._name = "standard input" if str(path) == "-" else str(path)
        self._skipped: Counter[str] = Counter()
        self._secret = settings.own_call_key
        self._timeless = 0
        self.read = 0
        self.problems = 0

    def __iter__(self) -> Iterator[Labelled]:
        for row in read_rows(self._path, self._field_map, encoding=self._encoding):
            carried = {name: row.data[name] for name in CARRIED if name in row.data}
            yield from ((event, carried) for event in self._responses(row))

    def with_feedback(self) -> Iterator[ResponseEvent | FeedbackEvent]:
        """The responses, and feedback for each row that has `correct` and no response."""
        for row in read_rows(self._path, self._field_map, encoding=self._encoding):
            if not is_feedback(row.data):
                yield from self._responses(row)
                continue
            try:
                feedback = feedback_event(row.data)
            except FormatError as error:
                self.report(f"line {row.line}: {error}")
            else:
                self.read += 1
                yield feedback

    def _responses(self, row: Row) -> Iterator[ResponseEvent]:
        reading = read_row(row, self._field_map).without_own_calls(self._secret)
        self._skipped += reading.skipped
        for item in reading.results:
            if isinstance(item, FormatError):
                self.report(f"line {row.line}: {item}")
            else:
                self.read += 1
                if "time" in item.missing_from_log:
                    self._note_time(row)
                yield item

    def _note_time(self, row: Row) -> None:
        self._timeless += 1
        if self._timeless == 1:
            problem = time_problem(row.data.get("timestamp")) or "its time is missing"
            note(f"warning: {self._name}, line {row.line}: {problem}")

    def report(self, problem: str) -> None:
        """Say what is wrong with one part of the file."""
        self.problems += 1
        note(f"{self._name}, {problem}")

    def exit_if_faulty(self) -> None:
        """Say what was passed over, and end with status 1 if a line was bad or there was no response."""
        if self._timeless:
            note(f"{self._timeless:,} responses have the flag missing_time, and no --since will keep them")
        if self._skipped:
            note("Passed over: " + ", ".join(f"{count:,} {cause}" for cause, count in self._skipped.items()))
        if not (self.read or self.problems):
            note(f"error: {self._name} holds no responses")
        if self.problems or not self.read:
            raise typer.Exit(1)
