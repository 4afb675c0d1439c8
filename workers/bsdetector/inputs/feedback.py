"""Rows of a file that say whether a response was right."""

from bsdetector.inputs.events import validated
from bsdetector.inputs.files.cells import truth_value
from bsdetector.inputs.json_values import Object, pick
from bsdetector.inputs.times import read_time
from bsdetector_schemas import FeedbackEvent

_CONTENT = ("messages", "request", "response", "tool_calls")


def is_feedback(record: Object) -> bool:
    """Whether a row has no response, and has either `correct` or nothing but an id."""
    return record.keys().isdisjoint(_CONTENT) and ("correct" in record or record.keys() == {"id"})


def feedback_event(record: Object) -> FeedbackEvent:
    """The row's feedback. Raises `FormatError` if `id`, `correct` or a `timestamp` is unclear."""
    words = pick(record, "correct", "sampled")
    fields = {name: truth_value(word) if isinstance(word, str) else word for name, word in words.items()}
    if time := record.get("timestamp"):
        fields["timestamp"] = read_time(time)
    return validated(pick(record, "id", "comment", "reviewer") | fields, FeedbackEvent)
