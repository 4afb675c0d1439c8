import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bsdetector.scoring.early_stop import bounds
from bsdetector.scoring.fusion import alert_reasons, fuse, fuse_parts, signal_values
from bsdetector.scoring.paper import combine
from bsdetector.scoring.plan import Plan
from bsdetector.settings.scoring import ScoringSettings
from bsdetector_schemas import Comparison, Reflection, ScoredPart

units = st.floats(0, 1)
verdict_lists = st.lists(st.sampled_from([0, 0.5, 1]), max_size=3)


def comparison(similarity, match=False, **more):
    return Comparison(answer="", similarity=similarity, match=match, **more)


def score(comparisons, verdicts, alpha, beta):
    """C, O and S."""
    reflections = [Reflection(value=value) for value in verdicts]
    signals = signal_values({}, comparisons, reflections, Plan.of(ScoringSettings(alpha=alpha)))
    return fuse(signals, beta), signals["consistency"], signals.get("reflection")


def test_another_signal_is_an_opinion_of_its_own():
    assert fuse({"consistency": 1, "reflection": 0, "other": 0.4}, 0.9) == 0.6
    assert fuse({"consistency": 1, "reflection": 1, "other": 0}, 0.7) == 0
    assert fuse({"reflection": 0.5}, 0.7) == 0.5


def test_a_part_that_two_signals_scored_is_listed_once():
    def claim(start, confidence, evidence=None):
        return ScoredPart(kind="claim", start=start, end=start + 5, confidence=confidence, evidence=evidence)

    fused = fuse_parts(
        {
            "consistency": [claim(9, 0.3), claim(0, 0.4, "a sample"), claim(20, 1)],
            "grounding": [claim(0, 0.9, "a passage"), claim(20, 0.25)],
        }
    )
    expected = [claim(0, 0.6, "a passage"), claim(9, 0.3), claim(20, 0.25)]
    assert [part.model_copy(update={"cause": None}) for part in fused] == expected
    assert fused[0].cause == "disputed"


def test_the_formula_worked_by_hand():
    # o_i = 1, 0.4, 0.08 and 0.72, so O = 0.55; S = 0.75; C = 0.385 + 0.225.
    comparisons = [comparison(1, True), comparison(0.5), comparison(0.1), comparison(0.9)]
    assert score(comparisons, [1, 0.5], 0.8, 0.7) == pytest.approx((0.61, 0.55, 0.75))


def test_with_no_verdict_confidence_is_consistency():
    assert score([comparison(0.5)], [], 0.8, 0.7) == (0.4, 0.4, None)


def test_a_methods_own_agreement_is_used_even_when_zero():
    assert score([comparison(1, agreement=0), comparison(1, agreement=0.5)], [], 0.8, 0.7)[0] == 0.25


def test_a_score_equal_to_the_threshold_is_not_under_it():
    confidence = combine([1, 1, 1, 0, 0], [1, 1], 0.7)
    assert alert_reasons(confidence, [1, 1], 0.72, True) == []


@pytest.mark.parametrize(
    ("confidence", "verdicts", "on_reflections", "reasons"),
    [
        (0.49, [1], True, ["low_confidence"]),
        (0.7, [0, 0], True, ["reflections_incorrect"]),
        (0.1, [0], True, ["low_confidence", "reflections_incorrect"]),
        (0.7, [0, 0], False, []),
        (0.7, [0, 0.5], True, []),
        (0.7, [], True, []),
    ],
)
def test_alert_reasons(confidence, verdicts, on_reflections, reasons):
    assert alert_reasons(confidence, verdicts, 0.5, on_reflections) == reasons


@settings(derandomize=True, deadline=None)
@given(seen=st.lists(units, min_size=1), unseen=st.lists(units), verdicts=verdict_lists, beta=units)
def test_bounds_hold_the_full_score(seen, unseen, verdicts, beta):
    low, high = bounds(seen, seen, len(unseen), verdicts, beta)
    assert 0 <= low <= combine(seen + unseen, verdicts, beta) <= high <= 1
