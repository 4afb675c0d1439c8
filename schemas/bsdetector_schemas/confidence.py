"""The result: one event for every response, scored or not."""

from datetime import datetime
from typing import Literal

from bsdetector_schemas.base import Event, Method, Part, Unit
from bsdetector_schemas.evidence import Reflection
from bsdetector_schemas.parts import ScoredPart
from bsdetector_schemas.scored import Comparison
from bsdetector_schemas.usage import Usage


class BestAnswer(Part):
    """The most confident of the response and its candidates."""

    answer: str | None
    """Null when text is kept out of the topic."""
    confidence: Unit
    changed: bool
    """False when the original response is the best."""


class Versions(Part):
    """What produced a score. Scores compare well only where these are equal."""

    prompts: str | None = None
    nli: str | None = None
    checker: str | None = None
    """Null where no claim was checked."""
    llm: str | None = None
    """The model that was asked again."""
    scoring: int | None = None
    """The revision of the method. Null means the first."""


class ConfidenceEvent(Event):
    """How far a response can be trusted, and why."""

    id: str
    status: Literal["scored", "partial", "unscored"]
    """`partial` when evidence that was asked for is missing."""
    reason: str | None = None
    """A code for why it is partial or unscored. Later releases may add codes."""
    confidence: Unit | None = None
    """C; null when unscored."""
    observed_consistency: Unit | None = None
    """O: how well the samples agree with the response."""
    self_reflection: Unit | None = None
    """S: the mean of the reflections; null when there is no verdict."""
    probability: Unit | None = None
    """The chance that the response is right, where a calibration is loaded."""
    bounds: tuple[Unit, Unit] | None = None
    """The lowest and highest confidence that all samples could have given, where sampling stopped early."""
    method: Method
    threshold: float | None = None
    alert: bool = False
    explanation: str
    """One line for a person. It never quotes the prompt or an answer."""
    model: str | None = None
    labels: dict[str, str] = {}
    prompt: str | None = None
    """The last user turn; null when text is kept out of the topic, like all other text."""
    response: str | None = None
    samples: list[Comparison] = []
    reflections: list[Reflection] = []
    disputed_sentence: str | None = None
    """The sentence of a long response that the samples dispute most."""
    best_answer: BestAnswer | None = None
    flags: list[str] = []
    """Codes for conditions that bear on the score. Later releases may add codes."""
    usage: Usage = Usage()
    versions: Versions = Versions()
    traceparent: str | None = None
    timestamp: datetime | None = None
    """When the response was given."""
    scored_at: datetime
    signals: dict[str, Unit] = {}
    """The value of each signal that was used, such as `consistency` and `reflection`."""
    parts: list[ScoredPart] = []
    """The response's claims or fields, each with its confidence; empty for a short answer."""
