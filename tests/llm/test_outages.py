"""Endpoints that fail, for everyone or for some."""

import asyncio
import re
import time
from email.utils import formatdate

import pytest
from aiohttp import web

from bsdetector.backoff import retry_after
from bsdetector.llm import client
from bsdetector.llm.faults import classify
from bsdetector.pipeline.protocols import Down
from bsdetector_schemas import EvidenceEvent, RetryEvent
from tests.support.fake_llm import agree, error
from tests.support.sampling import sample, sampling
from tests.support.waiting import until

KEY = "sk-very-secret"

pytestmark = pytest.mark.usefixtures("short_pauses")


async def hang(call):
    await asyncio.sleep(600)


async def drip(call):
    reply = web.StreamResponse(headers={"Content-Type": "application/json"})
    await reply.prepare(call.request)
    while True:
        await reply.write(b" ")
        await asyncio.sleep(0.05)


def reset(call):
    call.request.transport.abort()
    return web.Response()


PASSING = {
    "server": lambda call: error(503, "overloaded"),
    "rate_limit": lambda call: error(429, "slow down"),
    "reset": reset,
    "timeout-hang": hang,
    "timeout-drip": drip,
    "bad_reply-html": lambda call: web.Response(text="<html>Sign in</html>", content_type="text/html"),
    "bad_reply-cut": lambda call: web.Response(text='{"choices": [{"mess', content_type="application/json"),
    "bad_reply-empty": lambda call: web.json_response({"choices": []}),
    "server-in-200": lambda call: error(200, "upstream failed"),
}
LASTING = {
    "API key": lambda call: error(401, f"Incorrect API key provided: {KEY}", "invalid_api_key"),
    "quota": lambda call: error(429, "You exceeded your current quota", "insufficient_quota"),
}


@pytest.mark.parametrize("fault", PASSING)
async def test_a_passing_fault_is_tried_again(llm, fault):
    llm.reply = lambda call: PASSING[fault](call) if len(llm.calls) == 1 else agree(call)
    async with sampling(llm, reflections=0, llm_timeout=1) as sampler:
        evidence = await sampler()
    assert (len(evidence.samples), len(llm.calls)) == (5, 2)
    assert sampler.metric("bsdetector_llm_calls_total", model="m", outcome=fault.partition("-")[0]) == 1


@pytest.mark.parametrize("status", [429, 503])
async def test_retry_after_is_honoured(llm, status):
    llm.reply = lambda call: (
        error(status, headers={"Retry-After": "0.6"}) if len(llm.calls) == 1 else agree(call)
    )
    await sample(llm, {"reflections": 0})
    assert llm.calls[1].at - llm.calls[0].at >= 0.6


async def test_a_rate_limit_holds_back_other_responses_too(llm):
    llm.reply = lambda call: (
        error(429, headers={"Retry-After": "0.6"}) if len(llm.calls) == 1 else agree(call)
    )
    async with sampling(llm, reflections=0) as sampler:
        first = asyncio.create_task(sampler("a"))
        await until(lambda: sampler.metric("bsdetector_llm_calls_total", model="m", outcome="rate_limit"))
        await asyncio.gather(first, sampler("b"))
    assert min(call.at for call in llm.calls[1:]) - llm.calls[0].at >= 0.6


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "7"}, 7),
        ({"retry-after": "7", "retry-after-ms": "250"}, 0.25),
        ({"retry-after": "-1"}, 0),
        ({"retry-after": "1e99"}, 3600),
        ({"retry-after": "nan"}, None),
        ({"retry-after": "soon: maybe"}, None),
        ({}, None),
    ],
)
def test_retry_after_in_seconds(headers, seconds):
    assert retry_after(headers) == seconds


def test_retry_after_as_a_date():
    assert 30 < retry_after({"retry-after": formatdate(time.time() + 60, usegmt=True)}) <= 60


@pytest.mark.parametrize("cause", [*LASTING, "cannot be reached"])
async def test_an_outage_waits_shows_and_ends_by_itself(llm, cause):
    if cause in LASTING:
        llm.reply = LASTING[cause]
    else:
        llm.stop()
    async with sampling(llm, openai_api_key=KEY, park_after=0.1) as sampler:
        waiting = [asyncio.create_task(sampler(str(n))) for n in range(20)]
        problem = await until(sampler.llm.problem)
        await asyncio.sleep(0.3)
        before = len(llm.calls)
        await asyncio.sleep(0.4)
        assert len(llm.calls) - before < 10, "only probes go out"
        assert not any(task.done() for task in waiting)

        llm.reply = agree
        if cause not in LASTING:
            llm.start()
        results = await asyncio.gather(*waiting)

        assert [len(evidence.samples) for evidence in results] == [5] * 20
        assert sampler.llm.problem() is None
    assert cause in problem
    assert KEY not in problem


async def test_a_backlog_that_aged_in_an_outage_costs_nothing(llm):
    llm.reply = LASTING["API key"]
    result = await sample(llm, {"max_age": 0.6}, timestamp=time.time())
    assert (result.reason, result.usage.calls) == ("too_old", 0)


@pytest.mark.parametrize("cause", LASTING)
async def test_a_caller_that_will_not_wait_is_told_why(llm, cause):
    llm.reply = LASTING[cause]
    with pytest.raises(Down, match=cause):
        await sample(llm, {"wait_out_outages": False})


async def test_one_failing_record_is_parked_with_what_it_paid_for(llm):
    llm.reply = lambda call: error(500) if call.kind == "sample" and "poison" in call.text else agree(call)
    async with sampling(llm, llm_attempts=2) as sampler:
        parked, other = await asyncio.gather(sampler("bad", prompt="poison"), sampler("good"))
        assert (type(parked), type(other)) == (RetryEvent, EvidenceEvent)
        assert (len(parked.response.reflections), parked.usage.calls, sampler.llm.problem()) == (2, 2, None)

        llm.reply = agree
        llm.calls.clear()
        evidence = await sampler.again(RetryEvent.model_validate_json(parked.model_dump_json()))
    assert (evidence.id, len(evidence.samples), evidence.usage.calls) == ("bad", 5, 3)
    assert [call.kind for call in llm.calls] == ["sample"]


async def test_a_record_is_given_up_only_on_failures_beside_successes(llm):
    llm.reply = lambda call: error(500) if "poison" in call.text else agree(call)
    async with sampling(llm, llm_attempts=1, retry_attempts=2, reflections=0) as sampler:
        event = await sampler("bad", prompt="poison")
        for _ in range(3):
            event = await sampler.again(event)
        assert (event.rounds, event.attempts) == (4, 0)
        assert (event.not_before - event.parked_at).total_seconds() == 40

        for _ in range(2):
            await sampler("good")
            event = await sampler.again(event)
    assert (event.status, event.reason) == ("unscored", "llm_failed")


@pytest.mark.parametrize("status", [404, 500])
async def test_one_model_that_is_down_is_parked_and_the_worker_stays_ready(llm, status):
    llm.reply = lambda call: error(status) if call.model == "down" else agree(call)
    async with sampling(llm, park_after=600, llm_attempts=50) as sampler:
        down = asyncio.gather(*(sampler(str(n), model="down") for n in range(10)))
        while not down.done():
            assert isinstance(await sampler(model="up"), EvidenceEvent)
            await asyncio.sleep(0.02)
        assert {type(event) for event in down.result()} == {RetryEvent}
        assert sampler.llm.problem() is None


async def test_failures_never_move_samples_to_another_response(llm):
    async def flaky(call):
        number = len(llm.calls)
        await asyncio.sleep(number % 7 / 200)
        if call.kind == "test":
            return "OK"
        own = re.search(r"number (\d+)", call.text)[1]
        return error(500) if number % 5 == 0 else f"Final answer: {own}"

    llm.reply = flaky
    async with sampling(llm, llm_n="off", reflections=0, llm_attempts=20) as sampler:
        results = await asyncio.gather(*(sampler(str(n), prompt=f"Say number {n}") for n in range(40)))
    assert [[reply.answer for reply in evidence.samples] for evidence in results] == [
        [str(n)] * 5 for n in range(40)
    ]


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (400, [{"error": {"message": "API key not valid. Please pass a valid API key."}}], "auth"),
        (400, {"error": {"message": "Your credit balance is too low."}}, "quota"),
        (400, {"message": f"{'Bad field. ' * 20} Input: my card says insufficient funds"}, "rejected"),
        (403, {"message": "This project does not have access to model m"}, "not_found"),
        (403, "<html>Forbidden</html>", "auth"),
        (429, {"message": "Request too large for m on tokens per min"}, "too_long"),
        (429, {"message": "Too many tokens, please wait before trying again."}, "rate_limit"),
        (200, {"error": {"code": 429, "message": "Try later"}}, "rate_limit"),
        (502, None, "server"),
    ],
)
def test_kinds_of_error(status, body, kind):
    assert classify(status, body, {}).kind == kind


async def test_retry_after_spaces_the_probes_of_a_model_that_is_down(llm):
    llm.reply = lambda call: (
        error(503, headers={"Retry-After": "0.6"}) if len(llm.calls) <= 4 else agree(call)
    )
    async with sampling(llm, reflections=0) as sampler:
        await asyncio.gather(*(sampler(str(n)) for n in range(4)))
    assert llm.calls[5].at - llm.calls[3].at >= 0.6


async def test_a_model_with_no_traffic_is_probed_within_the_budget_until_it_answers(llm, monkeypatch):
    monkeypatch.setattr(client, "_PROBE_POLL", 0.05)
    llm.reply = LASTING["API key"]
    async with sampling(llm, wait_out_outages=False, tokens_per_hour=100_000) as sampler:
        with pytest.raises(Down):
            await sampler()
        assert sampler.llm.problem()
        llm.reply = agree
        probing = asyncio.create_task(sampler.llm.keep_probing())
        await until(lambda: not sampler.llm.problem())
        probing.cancel()
        assert (llm.calls[-1].kind, sampler.metric("bsdetector_budget_used_ratio")) == ("test", 15 / 100_000)
