import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bsdetector.scoring.early_stop import samples_to_request
from bsdetector.scoring.plan import Plan
from bsdetector.scoring.response import ParsedResponse
from bsdetector.settings.scoring import ScoringSettings
from tests.support.scoring import FixedNli, evidence, run_stages


def request(answers, verdicts=(), threshold=0.5, k=5, **options):
    parsed = ParsedResponse(
        evidence("How many?", "7", answers, verdicts), Plan.of(ScoringSettings(**options))
    )
    return samples_to_request(parsed, k, threshold)


@pytest.mark.parametrize(
    ("answers", "verdicts", "more"),
    [
        ([], [], 3),
        (["7", "seven", "7.0"], [], 0),
        (["1", "2", "3"], [], 0),
        (["7", "7", "3"], [], 1),
        (["7", "7", "3", "3"], [], 1),
        (["7", "7", "3", "3", "3"], [], 0),
        (["lots", "few", "some"], [], 2),
        ([], [1, 1], 2),
        (["7", "7"], [1, 1], 0),
        ([], [0, 0], 1),
        (["7"], [0, 0], 0),
    ],
)
def test_the_fewest_samples_that_could_settle_it(answers, verdicts, more):
    assert request(answers, verdicts) == more


def test_incorrect_verdicts_settle_nothing_where_they_raise_no_alert():
    assert request(["7"], [0, 0], alert_on_reflections=False) == 2
    assert request(["7", "3", "3"], [0, 0], alert_on_reflections=False) == 0


def test_in_the_paper_only_equal_texts_are_known():
    assert request(["7", "7", "7"], method="paper") == 0
    assert request(["1", "2", "3"], method="paper") == 2


@pytest.mark.parametrize(("k", "more"), [(0, 0), (1, 1)])
def test_never_more_than_k(k, more):
    assert request([], k=k) == more


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    answers=st.lists(
        st.sampled_from(["7", "7", "seven", "3", "lots", "I don't know."]), min_size=1, max_size=8
    ),
    verdicts=st.lists(st.sampled_from([0, 0.5, 1]), max_size=2),
    contradiction=st.sampled_from([0, 0.3, 1]),
    options=st.fixed_dictionaries(
        {
            "method": st.sampled_from(["paper", "plus"]),
            "threshold": st.floats(0, 1) | st.sampled_from([0.4, 0.5, 0.6, 0.72]),
            "alpha": st.floats(0, 1),
            "beta": st.just(0.7) | st.floats(0, 1),
            "alert_on_reflections": st.booleans(),
        }
    ),
)
async def test_stopping_early_raises_the_same_alert(answers, verdicts, contradiction, options):
    used = 0
    while more := request(answers[:used], verdicts, k=len(answers), **options):
        used += more
    nli = FixedNli(contradiction, 1 - contradiction)
    skipped = len(answers) - used
    full, *_ = await run_stages(evidence("How many?", "7", answers, verdicts), nli, **options)
    cut, *_ = await run_stages(
        evidence("How many?", "7", answers[:used], verdicts, skipped_samples=skipped), nli, **options
    )
    assert cut.alert == full.alert
    assert (cut.status, len(cut.samples)) == ("scored", used)
    if skipped:
        assert cut.bounds[0] <= full.confidence <= cut.bounds[1]
    else:
        assert cut.bounds is None
