"""What the model says about one (premise, hypothesis) pair."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

LABELS = ("contradiction", "entailment", "neutral")

Probabilities = tuple[float, float, float]
"""In the order of `LABELS`."""


@dataclass(frozen=True)
class Judgement:
    """Three probabilities that sum to 1.

    `windowed`: the pair was longer than the model reads, and was judged in parts.
    `truncated`: those parts were over the limit on cost, and some were left unread.
    """

    contradiction: float
    entailment: float
    neutral: float
    windowed: bool = False
    truncated: bool = False


def softmax(logits: NDArray[Any]) -> NDArray[np.float64]:
    """Each row of logits as probabilities."""
    odds: NDArray[np.float64] = np.exp(logits.astype(np.float64) - logits.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds
