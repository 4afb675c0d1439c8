"""What the methods ask of the NLI model and the checker, and what they get back."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, overload

from nli_onnx import Check, Finding

Pair = tuple[str, str]
"""A premise and a hypothesis."""


class Relation(NamedTuple):
    """The probabilities that a premise contradicts and entails a hypothesis."""

    contradiction: float
    entailment: float


class Relations(Protocol):
    """What the NLI model said of each pair, and the checker of each claim of a check."""

    @overload
    def __getitem__(self, pair: Pair, /) -> Relation: ...
    @overload
    def __getitem__(self, check: Check, /) -> Sequence[Finding]: ...
