"""A text field that is added to a result must not leak when text is kept out of the topics."""

from datetime import UTC, datetime
from types import UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

import pytest
from pydantic import BaseModel

from bsdetector.pipeline.privacy import without_text
from bsdetector_schemas import AlertEvent, ConfidenceEvent

# The strings that never hold a prompt or an answer: names, codes and the user's own tags.
NOT_TEXT = (
    *("id", "model", "labels", "traceparent", "reason", "reasons", "explanation", "flags", "signals"),
    *("versions", "usage", "parts.kind", "parts.path", "parts.cause"),
)


def filled(annotation, path=""):
    """A value of the type in which every string names its own place."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Annotated, Union, UnionType):
        return filled(str if str in arguments else arguments[0], path)
    if origin is Literal:
        return arguments[0]
    if origin is dict:
        return {filled(arguments[0], path): filled(arguments[1], path)}
    if origin in (list, tuple):
        return [filled(each, path) for each in arguments]
    if issubclass(annotation, BaseModel):
        fields = annotation.model_fields.items()
        return {name: filled(field.annotation, f"{path}{name}.") for name, field in fields}
    return {str: f"<{path}>", int: 1, float: 0.5, bool: True, datetime: datetime.now(UTC)}[annotation]


@pytest.mark.parametrize("result", [ConfidenceEvent, AlertEvent])
def test_no_text_survives(result):
    def texts(event):
        places = {piece.partition(">")[0] for piece in event.model_dump_json().split("<")[1:]}
        return {place for place in places if not place.startswith(tuple(f"{name}." for name in NOT_TEXT))}

    event = result(**filled(result))
    assert texts(event) >= {"prompt.", "response.", "reflections.text.", "parts.evidence."}
    assert texts(without_text(event)) == set()
    assert without_text(event).confidence == event.confidence
