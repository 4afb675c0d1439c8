import itertools

import numpy as np
import pytest
from scipy.stats import norm

from bsdetector.evaluation import metrics

SCORES = np.array([1.0, 0.8, 0.8, 0.8, 0.2])
CORRECT = np.array([True, True, False, True, False])


def test_figures_worked_out_by_hand():
    # Of 6 pairs, 4 are won and 2 are tied.
    assert metrics.auroc(SCORES, CORRECT) == pytest.approx(5 / 6)
    # The first wrong answer is found at precision 1, and the second at 2 of 4.
    assert metrics.average_precision(SCORES, CORRECT) == pytest.approx(0.75)
    assert metrics.calibration_error(SCORES, CORRECT) == pytest.approx((3 * (0.8 - 2 / 3) + 0.2) / 5)
    assert dict(metrics.alert_quality(SCORES < 0.5, CORRECT)) == {"precision": 1, "recall": 0.5, "f1": 2 / 3}
    assert dict(metrics.alert_quality(SCORES < 0, CORRECT)) == {"precision": None, "recall": 0, "f1": 0}


def test_accuracy_among_ties_is_the_mean_over_their_orders():
    orders = [CORRECT[[0, *middle, 4]] for middle in itertools.permutations([1, 2, 3])]
    expected = np.mean([order.cumsum() / np.arange(1, 6) for order in orders], axis=0)
    assert metrics.accuracy_at(SCORES, CORRECT, np.arange(1, 6) / 5) == pytest.approx(expected)


def test_a_resample_has_the_auroc_that_scikit_learn_gives_it():
    random = np.random.default_rng(1)
    scores, correct = random.integers(6, size=80) / 5, random.random(80) < 0.6
    draws = np.random.default_rng(7)
    for resampled in metrics.resampled_aurocs(scores, correct, seed=7)[1:20]:
        groups = (np.flatnonzero(correct), np.flatnonzero(~correct))
        rows = np.concatenate([group[draws.integers(len(group), size=len(group))] for group in groups])
        assert resampled == pytest.approx(metrics.auroc(scores[rows], correct[rows]))


def test_intervals_cover_the_true_auroc(monkeypatch):
    monkeypatch.setattr(metrics, "RESAMPLES", 200)
    random, correct, true = np.random.default_rng(2), np.arange(150) < 100, norm.cdf(1 / np.sqrt(2))
    intervals = [
        metrics.bootstrap_interval(metrics.resampled_aurocs(random.normal(size=150) + correct, correct))
        for _ in range(150)
    ]
    assert 0.88 <= np.mean([each.low <= true <= each.high for each in intervals]) < 1


def test_the_quick_interval_agrees_with_the_bootstrap():
    random = np.random.default_rng(0)
    scores = random.random(400).round(1)
    correct = random.random(400) < scores
    quick = metrics.delong_auroc(scores, correct)
    resampled = metrics.bootstrap_interval(metrics.resampled_aurocs(scores, correct))
    assert quick.value == pytest.approx(resampled.value)
    assert vars(quick) == pytest.approx(vars(resampled), abs=0.005)
