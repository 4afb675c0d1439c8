"""What a person or a system later learned about a response."""

from datetime import datetime

from pydantic import Field

from bsdetector_schemas.base import Event


class FeedbackEvent(Event):
    """Says whether a response was right. Where an id has several, the last one counts."""

    id: str = Field(min_length=1)
    """The response's id."""
    correct: bool
    timestamp: datetime | None = None
    """When the feedback was given."""
    sampled: bool = False
    """The response was drawn at random for review. Only such labels support a calibration's guarantee."""
    comment: str | None = None
    """What was right or wrong, in the reviewer's words."""
    reviewer: str | None = None
    """Who gave the feedback."""
