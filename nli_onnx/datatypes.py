"""What the models are asked, and what they answer. It needs no NumPy, so any process can afford it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from nli_onnx.sentences import Span, sentences

LABELS = ("contradiction", "entailment", "neutral")

Probabilities = tuple[float, float, float]
"""In the order of `LABELS`."""


@dataclass(frozen=True)
class Inference:
    """Three probabilities that sum to 1."""

    contradiction: float
    entailment: float
    neutral: float

    @property
    def probabilities(self) -> Probabilities:
        return self.contradiction, self.entailment, self.neutral


@dataclass(frozen=True)
class Judgement(Inference):
    """The NLI model's view of one pair."""

    windowed: bool = False
    """The pair was longer than the model reads, and was judged in parts."""
    truncated: bool = False
    """Those parts were over the limit on cost, and some were left unread."""


class Passage(NamedTuple):
    """One text of a context."""

    text: str
    role: str = "passage"
    """`passage`, `system`, `user`, `assistant`, `call` for a tool call, or `tool` for its result."""


@dataclass(frozen=True)
class Check:
    """Asks whether the `passages` support each of the `claims`, which are spans of `text` in order."""

    passages: tuple[Passage, ...]
    text: str
    claims: tuple[Span, ...]
    max_tokens: int | None = None
    """A shorter window than the model's own, which is cheaper and reads less of a long context."""

    @classmethod
    def of(cls, passages: Iterable[str | Passage], text: str) -> "Check":
        """A check of every sentence of the text."""
        given = tuple(Passage(each) if isinstance(each, str) else each for each in passages)
        return cls(given, text, tuple(sentences(text)))


@dataclass(frozen=True)
class Finding(Inference):
    """The checker's view of one claim. Entailment means that it is supported, or states nothing."""

    marks: tuple[Span, ...] = ()
    """The words that are likeliest to be wrong, if any are, as spans of the text."""
    evidence: str | None = None
    """The sentence of the context that bears on it most, as it was given."""
    extent: float = 0.5
    """The share of its tokens that are expected to be wrong."""
