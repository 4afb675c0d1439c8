from bsdetector.pipeline.escalation import ESCALATED
from tests.support.cluster import response
from tests.support.sampling import sample

CONTEXT = ["Oslo is the capital of Norway. It lies at the head of a fjord."]


async def test_a_deferred_response_is_stored_once_and_costs_nothing(llm):
    deferred = await sample(llm, {"escalate": True}, context=CONTEXT)
    assert (deferred.model_dump_json().count("What is the capital"), llm.calls) == (1, [])


async def test_only_doubt_reaches_the_llm(cluster, llm):
    await cluster.send(
        response("sure", response="Oslo is the capital of Norway.", context=CONTEXT),
        response("false", response="Oslo is the capital of Sweden.", context=CONTEXT),
        response("no claim", response="🤷", context=CONTEXT),
        response("no context"),
    )
    cluster.start("all", plans={"model=m": {"escalate": True}})

    results = {event["id"]: event for event in await cluster.events("confidence", 4, 180)}
    found = {
        id: (event["status"], event["usage"]["calls"], ESCALATED in event["flags"])
        for id, event in results.items()
    }
    assert found == {
        "sure": ("scored", 0, False),
        "false": ("scored", 0, False),
        "no claim": ("scored", 3, True),
        "no context": ("scored", 3, False),
    }
    assert (results["sure"]["alert"], results["false"]["alert"], len(llm.calls)) == (False, True, 6)
    assert results["false"]["response"] == "Oslo is the capital of Sweden."
