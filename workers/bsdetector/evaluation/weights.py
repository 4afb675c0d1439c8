"""Choosing the weights of the signals from labels.

The candidates are a fixed grid, known before any label is seen. So a guarantee can be tested for all of them
at once, by giving each a share of its error probability, and it then holds for whichever is chosen.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy.stats import sem
from sklearn.model_selection import StratifiedKFold

from bsdetector.evaluation.metrics import Booleans, Floats, auroc
from bsdetector.scoring.calibration import weighted

FOLDS = 5
_STEPS = 5
_LEAST_GAIN = 0.005


class WeightSearch(NamedTuple):
    """The best weights, against the method's own fusion. Both AUROCs are means over held-out folds."""

    weights: dict[str, float]
    kept: bool
    auroc: float
    default_auroc: float
    candidates: int

    @property
    def share(self) -> float:
        """The chosen score's share of a guarantee's error probability. The default has half of it."""
        return 0.5 / self.candidates if self.kept else 0.5


def choose_weights(
    signals: Sequence[Mapping[str, float]], default: Floats, correct: Booleans
) -> WeightSearch:
    """The best weights in steps of 0.2, for rows that all have the same signals.

    They are kept only if, in cross-validation, choosing them beats the `default` scores by more than one
    standard error. It needs at least `FOLDS` right and `FOLDS` wrong answers.
    """
    names = sorted(signals[0])
    grid = [
        {name: Counter(drawn)[name] / _STEPS for name in names}
        for drawn in combinations_with_replacement(names, _STEPS)
    ]
    scores = np.array([[weighted(row, weights) for row in signals] for weights in grid])
    folds = []
    for fitted, held_out in StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(default, correct):
        best = np.argmax([auroc(each[fitted], correct[fitted]) for each in scores])
        folds.append([auroc(each[held_out], correct[held_out]) for each in (scores[best], default)])
    own, usual = np.transpose(folds)
    kept = np.mean(own - usual) > max(_LEAST_GAIN, sem(own - usual))
    best = np.argmax([auroc(each, correct) for each in scores])
    return WeightSearch(grid[best], bool(kept), float(own.mean()), float(usual.mean()), len(grid))
