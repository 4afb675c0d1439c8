"""The exact checks, which decide in code what needs no model: copied things, citations and working."""

from typing import NamedTuple


class Fault(NamedTuple):
    """A span of a text that fails a check, and the most confidence that its claim may then have."""

    start: int
    end: int
    cause: str
    confidence: float = 0.05
