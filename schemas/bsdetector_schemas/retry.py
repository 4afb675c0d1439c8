"""A response set aside while its calls fail."""

from datetime import datetime

from bsdetector_schemas.base import Event
from bsdetector_schemas.response import ResponseEvent
from bsdetector_schemas.scored import ScoredEvent
from bsdetector_schemas.usage import Usage


class RetryEvent(Event):
    """A parked response. The sampler reads it again after `not_before`."""

    id: str
    response: ResponseEvent
    """With the replies that were already paid for."""
    rounds: int
    """How often it has been parked."""
    attempts: int
    """The rounds that count against it: those in which the endpoint answered others."""
    parked_at: datetime
    not_before: datetime
    cause: str
    usage: Usage = Usage()
    scored: ScoredEvent | None = None
    """The response with its free score, where only its claims need verifying. `response` is then a stub."""
