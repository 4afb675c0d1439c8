import pytest

from bsdetector.errors import BsdetectorError
from bsdetector.pipeline.combiner import Combiner
from bsdetector.scoring.calibration import Calibration, Guarantee
from bsdetector.settings.scoring import ScoringSettings
from bsdetector_schemas import AlertEvent, Candidate, ConfidenceEvent, Usage
from tests.support.scoring import FixedNli, evidence, nli_stage, run_stages


def counting(samples, verdicts=(), **more):
    return evidence("How many?", "7", samples, verdicts, **more)


def calibration_file(path, threshold=None, method="plus", top=0.9):
    guarantee = threshold and Guarantee(threshold=threshold, max_error=0.2, confidence_level=0.95)
    calibration = Calibration(method=method, points=[(0, 0.1), (1, top)], guarantee=guarantee)
    path.write_text(calibration.model_dump_json())
    return path


async def test_a_confident_response_gives_one_event_that_carries_everything():
    carried = {"model": "m", "labels": {"app": "a"}, "traceparent": "00-ab", "usage": Usage(calls=3)}
    event = counting(
        ["7", "7", "7", "8"], [1, 0.5], flags=["temperature_refused"], sampled_model="n", **carried
    )
    (result,) = await run_stages(event, FixedNli())
    assert isinstance(result, ConfidenceEvent)
    assert (result.status, result.reason, result.alert, result.method) == ("scored", None, False, "plus")
    assert (result.confidence, result.observed_consistency, result.self_reflection) == (0.75, 0.75, 0.75)
    assert {name: getattr(result, name) for name in carried} == carried
    assert result.versions.model_dump() == {
        "prompts": "1",
        "nli": "test",
        "checker": None,
        "llm": "n",
        "scoring": 3,
    }
    assert result.flags == ["temperature_refused"]


async def test_an_alert_says_why():
    result, alert = await run_stages(counting(["7", "plenty", "8"], [0, 0]), FixedNli(0.2, 0.4))
    assert isinstance(alert, AlertEvent)
    assert result.alert
    assert alert.reasons == ["low_confidence", "reflections_incorrect"]
    assert (alert.id, alert.prompt, alert.response) == ("r-1", "How many?", "7")
    assert alert.disagreeing_sample.answer == "8"
    assert [reflection.value for reflection in alert.reflections] == [0, 0]
    assert alert.explanation == (
        "Confidence 0.28 is under the threshold 0.55: 1 of 3 samples matched the response, "
        "1 contradicted it, 1 differed without contradicting it; "
        "the model's own verdict: incorrect, incorrect; "
        "causes: reflection, disputed."
    )


async def test_reflections_alone_can_alert():
    event = counting(["7"] * 5, [0, 0])
    _, alert = await run_stages(event, FixedNli())
    assert (alert.confidence, alert.reasons, alert.disagreeing_sample) == (
        0.7,
        ["reflections_incorrect"],
        None,
    )
    assert len(await run_stages(event, FixedNli(), alert_on_reflections=False)) == 1


@pytest.mark.parametrize("missing", ["missing_samples", "missing_reflections"])
async def test_missing_evidence_is_partial(missing):
    (result,) = await run_stages(counting(["7"], **{missing: 2}), FixedNli())
    assert (result.status, result.reason, result.confidence) == ("partial", missing, 1)


async def test_bounds_after_stopping_early():
    (result,) = await run_stages(counting(["7", "7"], [1, 1], skipped_samples=3), FixedNli())
    assert result.bounds == (0.58, 1)


async def test_no_text_leaves_when_it_is_kept_out():
    event = evidence(
        "Who is secret1?",
        "It is Secret2. Secret2 lives here.",
        ["Because of secret3.\nFinal answer: It is Secret4."] * 2,
        [0, 0],
        candidates=[Candidate(answer="It is Secret4.")],
    )
    result, alert = await run_stages(event, FixedNli())
    assert all([alert.disputed_sentence, alert.best_answer.answer, alert.disagreeing_sample.answer])
    private = await run_stages(event, FixedNli(), include_text=False)
    assert [each.confidence for each in private] == [result.confidence] * 2
    assert private[0].best_answer.changed
    assert not any("secret" in each.model_dump_json().lower() for each in private)


async def test_it_follows_the_events_method(tmp_path):
    (scored,) = await nli_stage(FixedNli(0.5), "test", ScoringSettings(method="paper"))(counting(["8"]))
    settings = ScoringSettings(method="plus", calibration=calibration_file(tmp_path / "c.json", 0.9))
    result, _ = await Combiner(settings)(scored)
    assert (result.method, result.confidence, result.threshold, result.probability) == (
        "paper",
        0.4,
        0.5,
        None,
    )


async def test_which_threshold_and_calibration_apply(tmp_path):
    calibrated = {
        "calibration": calibration_file(tmp_path / "all.json"),
        "calibrations": {"model=big-*": calibration_file(tmp_path / "big.json", 0.8, top=0.7)},
        "thresholds": {"labels.app=chat": 0},
    }

    async def applied(event, **options):
        result, *_ = await run_stages(counting(["7"], **event), FixedNli(), **calibrated, **options)
        return result.threshold, result.probability

    assert await applied({}) == (0.55, 0.9)
    assert await applied({"model": "big-1"}) == (0.8, 0.7)
    assert await applied({"model": "big-1"}, threshold=0.3) == (0.3, 0.7)
    assert await applied({"model": "big-1", "labels": {"app": "chat"}}, threshold=0.3) == (0, 0.7)


def test_a_calibration_that_cannot_be_used_stops_the_start(tmp_path):
    other = calibration_file(tmp_path / "paper.json", method="paper")
    with pytest.raises(BsdetectorError, match="made for method paper"):
        Combiner(ScoringSettings(calibrations={"model=m": other}))
    with pytest.raises(BsdetectorError, match=r"cannot read calibration .*absent\.json"):
        Combiner(ScoringSettings(calibration=tmp_path / "absent.json"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"comparisons": []}, "0 comparisons"),
        ({"evidence": counting(["7", "8"])}, "1 comparisons for 2 samples"),
        ({"evidence": counting(["7"], candidates=[Candidate(answer="8")])}, "each candidate"),
        ({"evidence": counting(["7"], skipped_samples=10**12)}, "between 0 and"),
        ({"id": "another"}, "different ids"),
    ],
)
async def test_an_inconsistent_event_is_refused(change, message):
    (scored,) = await nli_stage(FixedNli(), "test", ScoringSettings())(counting(["7"]))
    with pytest.raises(ValueError, match=message):
        await Combiner(ScoringSettings())(scored.model_copy(update=change))
