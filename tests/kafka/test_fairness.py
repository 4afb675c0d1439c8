"""Records that must not wait behind others: short responses behind long ones, escalations behind parked."""

import asyncio
from datetime import UTC, datetime, timedelta

from bsdetector.kafka.runner import Worker, run_on_kafka
from bsdetector.outputs.health import Health
from bsdetector.outputs.metrics import Metrics
from bsdetector.pipeline.escalation import escalated
from bsdetector_schemas import ResponseEvent
from tests.support.cluster import response
from tests.support.waiting import until


def start(cluster, name, worker):
    health = Health(Metrics())
    return asyncio.create_task(
        run_on_kafka({name: worker}, cluster.settings(max_long_in_flight=2), health)
    ), health


def evidence(id, answer):
    samples = [{"text": "", "answer": answer}] * 5
    return {"id": id, "prompt": "?", "response": answer, "samples": samples, "prompt_version": "1"}


async def test_a_short_response_passes_a_burst_of_long_ones_and_a_stop_finishes_those_started(cluster):
    started, finished, release = [], [], asyncio.Event()

    async def stage(event):
        started.append(event.id)
        if event.id != "short":
            await release.wait()
        finished.append(event.id)
        return []

    await cluster.send(
        *(evidence(n, "word " * 400) for n in range(200)), evidence("short", "4"), kind="evidence"
    )
    task, health = start(cluster, "nli", Worker(stage, 128))
    await until(lambda: finished)
    assert (started, finished) == (["0", "1", "short"], ["short"])

    task.cancel()
    await until(lambda: health.readiness()["broker"] == "shutting down")
    release.set()
    await asyncio.wait([task])
    assert (started, finished) == (["0", "1", "short"], ["short", "0", "1"])
    assert await cluster.committed("nli") == 2

    task, _ = start(cluster, "nli", Worker(stage, 128))
    await until(lambda: len(finished) >= 201)
    task.cancel()
    await asyncio.wait([task])
    assert sorted(finished) == sorted([*map(str, range(200)), "short"])


async def test_an_escalation_passes_parked_records_which_then_keep_to_the_limit(cluster):
    now, seen, running, most = escalated(ResponseEvent(**response("now"))), [], set(), 0

    async def stage(event):
        nonlocal most
        seen.append(event.id)
        running.add(event.id)
        most = max(most, len(running))
        await asyncio.sleep(0.01)
        running.remove(event.id)
        return []

    def parked(name, seconds):
        later = {"not_before": datetime.now(UTC) + timedelta(seconds=seconds), "cause": "HTTP 503"}
        return [
            now.model_copy(update={"id": f"{name}{n}", **later}).model_dump(mode="json") for n in range(30)
        ]

    await cluster.send(*parked("late", 300), now.model_dump(mode="json"), kind="retry")
    task, _ = start(cluster, "sampler", Worker(stage, 5))
    await until(lambda: seen == ["now"])
    await cluster.send(*parked("soon", 1), kind="retry")
    await until(lambda: len(seen) == 31)
    task.cancel()
    await asyncio.wait([task])
    assert (most, await cluster.committed("retry")) == (5, 0)
