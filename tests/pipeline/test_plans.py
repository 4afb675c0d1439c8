import pytest

from bsdetector import BsdetectorError, Settings
from bsdetector.pipeline.sampler import Sampler
from bsdetector.settings import load_settings
from tests.support.cluster import response
from tests.support.sampling import sample

PLANS = {
    "labels.app=search": {"also": ["model=m*"], "samples": 2, "reflections": 0, "threshold": 0.9},
    "labels.app=orders": {"method": "paper", "samples": 3, "reflections": 1, "threshold": 0.2},
    "labels.app=*": {"signals": ["reflection"]},
}


async def test_plans_set_on_the_sampler_alone_reach_every_stage(cluster):
    await cluster.send(
        *(response(app, labels={"app": app}) for app in ("search", "orders", "other")), response("none")
    )
    cluster.start("sampler", plans=PLANS)
    cluster.start("nli")
    cluster.start("combiner")

    found = {
        event["id"]: (event["method"], len(event["samples"]), len(event["reflections"]), event["threshold"])
        for event in await cluster.events("confidence", 4, 180)
    }
    assert found == {
        "search": ("plus", 2, 0, 0.9),
        "orders": ("paper", 3, 1, 0.2),
        "other": ("plus", 0, 2, 0.55),
        "none": ("plus", 5, 2, 0.55),
    }
    carried = {event["id"]: event["plan"] for event in await cluster.events("evidence")}
    assert carried["search"] == {"samples": 2, "reflections": 0, "threshold": 0.9}
    assert carried["none"] is None


async def test_a_plan_applies_only_where_all_its_selectors_fit(llm):
    evidence = await sample(llm, {"plans": PLANS}, model="other", labels={"app": "search"})
    assert evidence.plan.model_dump() == {"signals": ["reflection"]}
    assert [call.kind for call in llm.calls] == ["reflection"] * 2


async def test_with_no_samples_and_no_reflections_no_llm_is_needed():
    result = await sample(None, {"samples": 0, "reflections": 0})
    assert (result.status, result.reason) == ("unscored", "no_evidence")


@pytest.mark.parametrize(
    ("plans", "message"),
    [
        ({"labels.app=a": {"smaples": 1}}, "BSDETECTOR_PLANS: smaples"),
        ({"labels.app=a": {"threshold": 2}}, "BSDETECTOR_PLANS: threshold"),
        ({"app=a": {}}, "not a selector"),
        ({"labels.app=a": {"also": ["gpt"]}}, "not a selector"),
        ({"labels.app=a": {"signals": ["consistancy"]}}, "no signal 'consistancy'; choose from consistency"),
    ],
)
def test_a_bad_plan_stops_the_start_and_names_the_cause(plans, message):
    with pytest.raises(BsdetectorError, match=message):
        Sampler(None, load_settings(plans=plans), can_park=False)


def test_a_misspelt_setting_warns_and_names_the_nearest():
    with pytest.warns(UserWarning, match="smaples is not a setting.*did you mean samples"):
        assert Settings(smaples=3).samples == 5
