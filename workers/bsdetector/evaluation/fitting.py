"""The map from a confidence to the chance of being right."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import KFold

from bsdetector.evaluation.metrics import Booleans, Floats, calibration_error

FEWEST_LABELS = 50
_FOLDS = 10
_LABELS_AT_HALF = 300
"""The number of labels at which the logistic curve and the isotonic steps count the same."""


class CrossValidation(NamedTuple):
    """How good the map's probabilities are on labels that it was not fitted on."""

    calibration_error: float
    raw_calibration_error: float
    brier: float
    raw_brier: float
    base_rate_brier: float


def fit_points(scores: Floats, correct: Booleans) -> list[tuple[float, float]]:
    """The map's points: isotonic regression, smoothed by a logistic curve.

    A few hundred labels leave the steps noisy, and the curve's share falls as the labels grow in number.
    """
    centres, chances = _isotonic_steps(scores, correct)
    if len(centres) > 2:  # A curve through two steps would add nothing.
        curve = LogisticRegression(C=100).fit(scores[:, None], correct)
        if curve.coef_[0, 0] > 0:
            places = np.unique(np.r_[centres, np.linspace(scores.min(), scores.max(), 11)].round(6))
            share = _LABELS_AT_HALF / (_LABELS_AT_HALF + len(scores))
            smooth = curve.predict_proba(places[:, None])[:, 1]
            centres, chances = places, share * smooth + (1 - share) * np.interp(places, centres, chances)
    return [(round(float(x), 8), round(float(y), 6)) for x, y in zip(centres, chances, strict=True)]


def _isotonic_steps(scores: Floats, correct: Booleans) -> tuple[Floats, Floats]:
    """The centre and the height of each step.

    Each step counts half a right and half a wrong answer more, so that few labels never give 0 or 1.
    """
    values, ranks, sizes = np.unique(scores.round(6), return_inverse=True, return_counts=True)
    right = np.bincount(ranks, weights=correct)
    starts = isotonic_regression(right / sizes, weights=sizes).blocks[:-1]
    rows, hits, total = (np.add.reduceat(each, starts) for each in (sizes, right, values * sizes))
    chances = isotonic_regression((hits + 0.5) / (rows + 1), weights=rows).x
    return np.clip(total / rows, 0, 1), chances


def cross_validate(scores: Floats, correct: Booleans) -> CrossValidation:
    """The quality of the map over ten folds, which are always the same."""
    chances, base_rates = np.empty(len(scores)), np.empty(len(scores))
    for fitted, held_out in KFold(_FOLDS, shuffle=True, random_state=0).split(scores):
        centres, values = zip(*fit_points(scores[fitted], correct[fitted]), strict=True)
        chances[held_out] = np.interp(scores[held_out], centres, values)
        base_rates[held_out] = correct[fitted].mean()
    return CrossValidation(
        calibration_error=calibration_error(chances, correct),
        raw_calibration_error=calibration_error(scores, correct),
        brier=brier_score_loss(correct, chances),
        raw_brier=brier_score_loss(correct, scores),
        base_rate_brier=brier_score_loss(correct, base_rates),
    )
