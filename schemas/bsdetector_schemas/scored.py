"""The NLI stage's output: each sample compared with the response."""

from bsdetector_schemas.base import Event, Method, Part, Unit
from bsdetector_schemas.evidence import EvidenceEvent
from bsdetector_schemas.parts import ScoredPart
from bsdetector_schemas.verification import Verification


class Comparison(Part):
    """How one sample relates to an answer."""

    answer: str | None
    """The sample's final answer; null when text is kept out of the topic."""
    similarity: Unit
    """s_i: one minus the probability of contradiction. `paper` averages both orders."""
    match: bool
    """r_i: whether the two give the same answer."""
    entailment: Unit | None = None
    """The probability that the answer entails the sample; only in `plus`, where no rule was sure."""
    overlap: Unit | None = None
    """The share of answer-carrying words that the two have in common; given with `entailment`."""
    agreement: Unit | None = None
    """o_i in method `plus`; null in `paper`, where it follows from `similarity`, `match` and α."""


class ScoredEvent(Event):
    """Evidence with its comparisons."""

    id: str
    evidence: EvidenceEvent
    method: Method
    comparisons: list[Comparison]
    """One for each sample, in order."""
    candidate_comparisons: list[list[Comparison]] = []
    """For each candidate, in order, its comparisons with the samples."""
    signals: dict[str, Unit] = {}
    """The value of each signal that was used, such as `consistency` and `reflection`."""
    parts: list[ScoredPart] = []
    """The response's claims or fields, each with its confidence; empty for a short answer."""
    candidate_signals: list[dict[str, Unit]] = []
    """For each candidate, in order, its signals."""
    disputed_sentence: str | None = None
    flags: list[str] = []
    nli_version: str
    """Empty where the NLI model was not needed."""
    checker_version: str | None = None
    verification: Verification | None = None
    """Null unless `verify` is on and the checker judged claims."""
