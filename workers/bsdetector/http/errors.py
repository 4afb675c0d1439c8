"""Why a request was refused."""

from pydantic import BaseModel

from bsdetector.errors import BsdetectorError, InvalidEvent
from bsdetector.inputs import FormatError
from nli_onnx import NliError

_FORMAT_STATUS = {"invalid_utf8": 400, "invalid_json": 400, "unsupported_format": 400, "too_large": 413}


class Problem(BaseModel):
    """The body of every error."""

    cause: str
    message: str


class Refused(Exception):
    """Becomes an HTTP error. `cause` is a code for programs. `message` quotes no prompt or answer."""

    def __init__(self, status: int, cause: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.problem = Problem(cause=cause, message=message)


def overloaded(why: str) -> Refused:
    """The 429 for a request that could be served later."""
    return Refused(429, "overloaded", f"{why}; try again shortly")


def unavailable(why: str) -> Refused:
    """The 503 for a dependency that is down or not configured."""
    return Refused(503, "unavailable", why)


def as_refusal(error: Exception) -> Refused | None:
    """The HTTP error for an exception, or None if it is a bug."""
    if isinstance(error, Refused):
        return error
    if isinstance(error, FormatError):
        return Refused(_FORMAT_STATUS.get(error.cause, 422), error.cause, str(error))
    if isinstance(error, InvalidEvent):
        return Refused(422, "invalid_event", str(error))
    return unavailable(str(error)) if isinstance(error, BsdetectorError | NliError) else None
