"""How well scores separate right answers from wrong ones. A higher score always means more likely right."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.stats import norm, rankdata
from sklearn.metrics import average_precision_score, roc_auc_score

Floats = NDArray[np.float64]
Booleans = NDArray[np.bool_]

RESAMPLES = 2000
Z_95 = float(norm.ppf(0.975))


@dataclass
class Interval:
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    def minus(self, other: "Interval") -> "Interval":
        """The difference of two independent estimates. For Wilson intervals this is Newcombe's method."""
        gap = self.value - other.value
        below = math.hypot(self.value - self.low, other.high - other.value)
        return Interval(gap, gap - below, gap + math.hypot(self.high - self.value, other.value - other.low))


class AlertQuality(BaseModel):
    """How well alerts find the wrong answers. A figure is null where it would be a share of nothing."""

    precision: float | None
    recall: float | None
    f1: float | None


def alert_quality(alerts: Booleans, correct: Booleans) -> AlertQuality:
    """The precision, recall and F1 of the alerts."""
    caught, raised, wrong = (alerts & ~correct).sum(), alerts.sum(), (~correct).sum()
    return AlertQuality(
        precision=caught / raised if raised else None,
        recall=caught / wrong if wrong else None,
        f1=2 * caught / (raised + wrong) if wrong else None,
    )


def has_both(correct: Booleans) -> bool:
    """Whether there are right and wrong answers, as every measure of ranking needs."""
    return bool(correct.any() and not correct.all())


def auroc(scores: Floats, correct: Booleans) -> float:
    """The chance that a right answer scores above a wrong one, with a tie as half."""
    return float(roc_auc_score(correct, scores))


def average_precision(scores: Floats, correct: Booleans) -> float | None:
    """The average precision of finding the wrong answers, lowest score first, if there are both kinds."""
    return float(average_precision_score(~correct, -scores)) if has_both(correct) else None


def delong_auroc(scores: Floats, correct: Booleans) -> Interval:
    """The AUROC with DeLong's interval, which is quick for any number of rows."""
    ranks = rankdata(scores)
    beaten = [(ranks[side] - rankdata(scores[side])) / (~side).sum() for side in (correct, ~correct)]
    variance = sum(each.var(ddof=1) / len(each) if len(each) > 1 else math.inf for each in beaten)
    value, error = float(beaten[0].mean()), Z_95 * math.sqrt(variance)
    return Interval(value, max(0, value - error), min(1, value + error))


def resampled_aurocs(scores: Floats, correct: Booleans, seed: int = 0) -> Floats:
    """The AUROC, followed by that of each bootstrap resample of the right answers and of the wrong ones.

    The resamples depend only on `correct` and the seed, so those of two detectors are paired.
    """
    random = np.random.default_rng(seed)
    values, ranks = np.unique(scores, return_inverse=True)
    sides, aurocs = (ranks[correct], ranks[~correct]), [auroc(scores, correct)]
    for _ in range(RESAMPLES):
        right, wrong = (side[random.integers(len(side), size=len(side))] for side in sides)
        wrong_at = np.bincount(wrong, minlength=len(values))
        aurocs.append((wrong_at.cumsum() - wrong_at / 2)[right].sum() / (len(right) * len(wrong)))
    return np.array(aurocs)


def bootstrap_interval(values: Floats) -> Interval:
    """The first of the values, with the central 95% of the rest, which are those of its resamples."""
    return Interval(float(values[0]), *np.quantile(values[1:], [0.025, 0.975]).tolist())


def bin_numbers(scores: Floats, bins: int) -> NDArray[np.int_]:
    """The bin of each score, among bins of equal width from 0 to 1."""
    return (scores * bins + 1e-9).astype(np.int_).clip(max=bins - 1)


def reliability(scores: Floats, correct: Booleans) -> tuple[Floats, Floats, NDArray[np.intp]]:
    """The mean score, the accuracy and the number of answers in each tenth of the scale that has any."""
    _, bins, sizes = np.unique(bin_numbers(scores, 10), return_inverse=True, return_counts=True)
    return np.bincount(bins, scores) / sizes, np.bincount(bins, correct) / sizes, sizes


def calibration_error(scores: Floats, correct: Booleans) -> float:
    """The mean gap between score and accuracy, over ten bins of equal width."""
    means, accuracies, sizes = reliability(scores, correct)
    return float(np.average(abs(means - accuracies), weights=sizes))


def accuracy_at(scores: Floats, correct: Booleans, coverages: Floats) -> Floats:
    """The accuracy of the most confident share of the answers, for each share above 0.

    Where a share ends among equal scores, it is the mean over all their orders.
    """
    _, ranks, sizes = np.unique(-scores, return_inverse=True, return_counts=True)
    kept, right = np.r_[0, sizes.cumsum()], np.r_[0, np.bincount(ranks, correct).cumsum()]
    return np.asarray(np.interp(coverages * len(scores), kept, right) / (coverages * len(scores)))
