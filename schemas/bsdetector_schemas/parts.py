"""A claim or a field of a response, with a confidence of its own."""

from bsdetector_schemas.base import Part, Unit


class Mark(Part):
    """Doubted words, by their place in this event's `response`, in code points."""

    start: int
    end: int


class ScoredPart(Part):
    """One claim or field."""

    kind: str
    """`claim` or `field`. Later releases may add kinds."""
    start: int | None = None
    """Where a claim starts in this event's `response`, in code points."""
    end: int | None = None
    """Where it ends, exclusive."""
    path: str | None = None
    """A field's JSON Pointer. For tool calls it runs `/0/name`, `/0/arguments/city`."""
    confidence: Unit
    evidence: str | None = None
    """The text that bears on it most; null if there is none, or when text is kept out of the topic."""
    marks: list[Mark] = []
    """The words that are doubted, in a claim that is under the threshold."""
    cause: str | None = None
    """Why it is doubted; null at or over the threshold. Later releases may add causes.

    `unsupported` by the context, or `disputed` by the samples, is a model's opinion. The rest are exact:
    `not_found`, `citation`, `arithmetic`, `mismatch` and `schema`.
    """
    reason: str | None = None
    """An LLM's reason for its verdict; null if it gave none, or when text is kept out of the topic."""
