"""Reading one result, and the labels that are joined to results."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from bsdetector.evaluation.labels import Complain, Truth, read_truth
from bsdetector.inputs import FormatError, read_rows
from bsdetector.inputs.events import check_version
from bsdetector.inputs.files.cells import truth_value
from bsdetector.inputs.times import read_time
from bsdetector.settings import Settings
from bsdetector_schemas import ConfidenceEvent

_NO_TIME = datetime.fromtimestamp(0, UTC)
_NUMBERS = ("confidence", "observed_consistency", "self_reflection", "probability", "threshold")


class Result(NamedTuple):
    """A confidence event, and what is known about whether its response was right."""

    event: ConfidenceEvent
    truth: Truth


class Label(NamedTuple):
    """One piece of feedback. Of those for an id, the one with the highest `order` counts."""

    id: str
    truth: Truth
    sampled: bool
    """Whether the response was drawn at random for review."""
    order: float


def read_result(record: Mapping[str, Any]) -> Result:
    """A row of a result file, or a record of the confidence topic. Raises `FormatError` for anything else."""
    fields = dict(record)
    check_version(fields)
    if "status" not in fields:
        raise FormatError("invalid_event", "this is not a result: it has no status")
    # A table cannot tell an empty response from none, and a spreadsheet may rewrite times and write 0,5.
    fields["response"] = fields.get("response") or None
    fields["scored_at"] = _time(fields.get("scored_at"))
    if fields.get("timestamp"):
        fields["timestamp"] = _time(fields["timestamp"])
    fields |= {name: fields[name].replace(",", ".") for name in _NUMBERS if isinstance(fields.get(name), str)}
    try:
        event = ConfidenceEvent.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"][:1]))
        raise FormatError("invalid_event", f"{place}: {problem['msg']}") from None
    truth = read_truth(record)
    return Result(event, truth._replace(correct=truth.of(event.prompt, event.response)))


def holds_results(path: Path, settings: Settings) -> bool:
    """Whether a file begins with a result, and not with a response. A pipe is taken to hold responses."""
    first = (
        next(read_rows(path, settings.field_map, encoding=settings.encoding), None)
        if path.is_file()
        else None
    )
    return first is not None and {"status", "method", "explanation"} <= first.data.keys()


def read_labels(paths: Iterable[Path], encoding: str | None, complain: Complain) -> Iterator[Label]:
    """The rows of the files that have an `id` with `correct` or `gold`. Later rows outrank earlier ones."""
    for path in paths:
        yield from _labels_in(path, encoding, complain)


def _labels_in(path: Path, encoding: str | None, complain: Complain) -> Iterator[Label]:
    for row in read_rows(path, encoding=encoding):
        try:
            if row.error:
                raise row.error
            if row.data.get("id") is None:
                raise FormatError("invalid_event", "a label needs an id")
            truth = read_truth(row.data)
            if truth.correct is not None or truth.gold:
                sampled = truth_value(str(row.data.get("sampled"))) is True
                yield Label(str(row.data["id"]), truth, sampled, float("inf"))
        except FormatError as error:
            complain(f"{path}, line {row.line}: {error}")


def time_of(event: ConfidenceEvent) -> float | None:
    """The Unix time at which the response was given, or else scored. None if that cannot be read."""
    if "missing_time" in event.flags and event.timestamp is None:
        return None
    time = event.timestamp or event.scored_at
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp() or None


def signals_of(event: ConfidenceEvent) -> dict[str, float]:
    """The result's signals. Those of the first release stand only in fields of their own."""
    own = {"consistency": event.observed_consistency, "reflection": event.self_reflection}
    return event.signals or {name: value for name, value in own.items() if value is not None}


def _time(value: Any) -> datetime:
    try:
        return read_time(value)
    except FormatError:
        return _NO_TIME
