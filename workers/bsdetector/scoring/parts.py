"""The part of a result, and the words in it, that a display should point at."""

from itertools import pairwise
from typing import NamedTuple

from bsdetector_schemas import AlertEvent, ConfidenceEvent, ScoredPart


class WorstPart(NamedTuple):
    """The least confident claim or field."""

    kind: str
    text: str | None
    """The claim's words or the field's path. A claim has none where text is kept out of the event."""
    confidence: float
    evidence: str | None
    marked: list[str]
    """The doubted words of a claim."""
    cause: str | None
    reason: str | None


def worst_part(event: ConfidenceEvent | AlertEvent) -> WorstPart | None:
    """The event's least confident part, or None if it has no parts or doubts none of them."""
    part = min(event.parts, key=lambda each: each.confidence, default=None)
    if part is None or part.confidence == 1:
        return None
    claim = event.response[part.start : part.end] if event.response and part.end else None
    marked = [text for text, is_marked in cut_at_marks(event.response or "", part) if is_marked and text]
    text = claim or ("/" if part.path == "" else part.path)
    return WorstPart(part.kind, text, part.confidence, part.evidence, marked, part.cause, part.reason)


def cut_at_marks(response: str, claim: ScoredPart) -> list[tuple[str, bool]]:
    """The claim's text in pieces, each with whether it is marked."""
    edges = [
        claim.start or 0,
        *(edge for mark in claim.marks for edge in (mark.start, mark.end)),
        claim.end or 0,
    ]
    return [(response[start:end], at % 2 == 1) for at, (start, end) in enumerate(pairwise(edges))]
