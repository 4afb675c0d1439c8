"""A calibration from labelled results, or the reason why they cannot give one."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bsdetector.errors import BsdetectorError
from bsdetector.evaluation.examples import Example
from bsdetector.evaluation.fitting import FEWEST_LABELS, CrossValidation, cross_validate, fit_points
from bsdetector.evaluation.guarantee import ThresholdCounts, fewest_labels
from bsdetector.evaluation.metrics import Booleans, has_both
from bsdetector.evaluation.weights import FOLDS, WeightSearch, choose_weights
from bsdetector.scoring.calibration import FORMAT_VERSION, Calibration, Guarantee, weighted


class ErrorTarget(NamedTuple):
    """At most `max_error` of the unflagged answers wrong, with probability `confidence_level`."""

    max_error: float
    confidence_level: float

    def __str__(self) -> str:
        return f"at most {self.max_error * 100:g}% wrong with {self.confidence_level * 100:g}% confidence"


class CalibrationFit(NamedTuple):
    """A calibration, its cross-validated quality, and how weights fared if they were tried."""

    calibration: Calibration
    quality: CrossValidation
    search: WeightSearch | None


def calibrate(
    examples: Sequence[Example], target: ErrorTarget | None, *, fit_weights: bool = False
) -> CalibrationFit:
    """Fits examples of one scale. Raises `BsdetectorError` if they are too few, or miss `target`."""
    scores = np.array([each.confidence for each in examples], dtype=float)
    correct = np.array([each.correct for each in examples], dtype=bool)
    _check(correct, target)
    method, revision, signals = examples[0].scale
    search = None
    if fit_weights and len(signals) > 1:
        if method == "paper":
            raise BsdetectorError("method paper has the paper's weights; --fit-weights needs method plus")
        if min(correct.sum(), (~correct).sum()) < FOLDS:
            raise BsdetectorError(f"--fit-weights needs at least {FOLDS} right and {FOLDS} wrong answers")
        search = choose_weights([each.signals for each in examples], scores, correct)
    weights = search.weights if search and search.kept else None
    if weights:
        scores = np.array([weighted(each.signals, weights) for each in examples])
    denied = np.array([each.denied for each in examples])
    counts = ThresholdCounts(scores, correct, denied, share=search.share if search else 1)
    calibration = Calibration(
        format_version=FORMAT_VERSION,
        method=method,
        points=fit_points(scores, correct),
        guarantee=_guarantee(counts, target, len(examples)) if target else None,
        examples=len(examples),
        signals=list(signals) or None,
        revision=revision,
        weights=weights,
    )
    return CalibrationFit(calibration, cross_validate(scores, correct), search)


def _check(correct: Booleans, target: ErrorTarget | None) -> None:
    count = f"the results have {len(correct):,} labelled scores"
    if not has_both(correct):
        side = "right" if correct[0] else "wrong"
        raise BsdetectorError(
            f"{count}, and all are labelled {side}; a calibration needs right and wrong ones"
        )
    if target and len(correct) < (fewest := max(fewest_labels(*target), FEWEST_LABELS)):
        raise BsdetectorError(
            f"{count}, and {target} needs at least {fewest:,}; more if a confident one is wrong"
        )
    if len(correct) < FEWEST_LABELS:
        raise BsdetectorError(f"{count}, and a calibration needs at least {FEWEST_LABELS}")


def _guarantee(counts: ThresholdCounts, target: ErrorTarget, labels: int) -> Guarantee:
    if guarantee := counts.guarantee(*target):
        return guarantee
    why = "even the most confident answers are wrong more often than that"
    if needed := counts.labels_needed(*target):
        unit = 10 ** max(len(str(needed)) - 2, 0)
        why = f"if more came out like these, it would take about {math.ceil(needed / unit) * unit:,}"
    least = counts.least_error(target.confidence_level)
    looser = f"They support --max-error {least:g}; " if least else ""
    raise BsdetectorError(
        f"{labels:,} labels do not support {target}: {why}. {looser}--no-guarantee fits only probabilities"
    )
