"""A broken NLI model and a deleted topic, with the workers on a real broker."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from aiokafka.admin import AIOKafkaAdminClient

from bsdetector.kafka import monitor
from bsdetector.outputs.health import Health
from bsdetector.outputs.metrics import Metrics
from bsdetector.runners.worker import run_worker
from nli_onnx import Engine
from tests.support.cluster import response
from tests.support.waiting import until


@asynccontextmanager
async def running(cluster, role, **settings):
    """A worker in this process, where a test can break its engine. Gives its health once it is ready."""
    health = Health(Metrics())
    settings = cluster.settings(http_host="127.0.0.1", http_port=0, drain_seconds=0, **settings)
    task = asyncio.create_task(run_worker(role, settings, health))
    try:
        await until(lambda: task.done() or (health.readiness() and not any(health.readiness().values())))
        yield health
    finally:
        task.cancel()
        await asyncio.wait([task])
    assert task.cancelled(), task.exception()


def evidence(n, sample):
    answers = {"response": "The shop is open.", "samples": [{"text": "", "answer": sample}]}
    return {"id": n, "prompt": "Is the shop open?", "prompt_version": "1", **answers}


def records(bad=()):
    """A tenth need no inference, and so pass even while the engine is broken."""
    samples = ["The shop is open.", *(f"Gate {n} is shut." for n in range(9))]
    return [evidence(n, "It is poison. " * 30 if n in bad else samples[n % 10]) for n in range(1000)]


async def test_records_wait_while_the_engine_raises_and_are_all_scored_after(cluster, monkeypatch):
    def broken(*_):
        raise RuntimeError("a wording that nobody has seen")

    async with running(cluster, "nli", method="paper", stall_seconds=3) as health:
        with monkeypatch.context() as patch:
            patch.setattr(Engine, "run", broken)
            await cluster.send(*records(), kind="evidence")
            await until(lambda: "fails on a test call" in (health.readiness()["model"] or ""))
            await asyncio.sleep(4)
            assert (bool(health.readiness()["model"]), health.liveness()) == (True, {"nli": None})
            assert await cluster.committed("nli") <= 1

        assert len({event["id"] for event in await cluster.events("scored", 1000)}) == 1000
        assert health.readiness()["model"] is None
    assert [await cluster.records(kind) for kind in ("dead_letter", "confidence")] == [[], []]


async def test_one_bad_record_in_a_hundred_is_unscored_and_readiness_stays_green(cluster, monkeypatch):
    run, bad, problems = Engine.run, range(51, 1000, 100), set()

    def fails_on_long_windows(self, windows):
        problems.add(health.readiness()["model"])
        if any(len(window) > 100 for window in windows):
            raise RuntimeError
        return run(self, windows)

    async with running(cluster, "nli", method="paper") as health:
        monkeypatch.setattr(Engine, "run", fails_on_long_windows)
        await cluster.send(*records(bad), kind="evidence")
        scored, results = await cluster.events("scored", 990), await cluster.events("confidence", 10)
    assert {int(event["id"]) for event in scored} == set(range(1000)) - set(bad)
    assert sorted((int(each["id"]), each["reason"]) for each in results) == [(n, "nli_failed") for n in bad]
    assert (problems, await cluster.records("dead_letter")) == ({None}, [])


@pytest.mark.timeout(180)
async def test_a_deleted_topic_is_named_and_reading_goes_on_when_it_is_back(cluster, monkeypatch):
    monkeypatch.setattr(monitor, "_PROBE_SECONDS", 1)
    topic = cluster.topic("responses")
    await cluster.send(*(response(f"before-{n}", response="") for n in range(3)))
    async with running(cluster, "sampler") as health:
        await cluster.events("confidence", 3)
        admin = AIOKafkaAdminClient(bootstrap_servers=cluster.bootstrap)
        await admin.start()
        await admin.delete_topics([topic])
        await admin.close()
        await until(lambda: f"the topic {topic} was deleted" in (health.readiness()["broker"] or ""))

        await cluster.send(*(response(f"after-{n}", response="") for n in range(5)))
        ids = {event["id"] for event in await cluster.events("confidence", 8)}
        assert ids >= {f"after-{n}" for n in range(5)}
        await until(lambda: health.readiness()["broker"] is None)


@pytest.mark.timeout(180)
async def test_a_topic_that_is_made_anew_at_once_is_read_from_its_start(cluster, monkeypatch):
    monkeypatch.setattr(
        monitor.Monitor, "_is_deleted", lambda *_: asyncio.sleep(0, False)
    )  # It is too quick.
    await cluster.send(*(response(f"before-{n}", response="") for n in range(16)))
    async with running(cluster, "sampler"):
        await cluster.events("confidence", 16)
        admin = AIOKafkaAdminClient(bootstrap_servers=cluster.bootstrap)
        await admin.start()
        await admin.delete_topics([cluster.topic("responses")])

        async def is_gone():
            return cluster.topic("responses") not in await admin.list_topics()

        await until(is_gone)
        await admin.close()
        await cluster.send(*(response(f"after-{n}", response="") for n in range(120)))

        async def has_all():
            return len({event["id"] for event in await cluster.events("confidence")}) == 136

        await until(has_all, "the new topic's first records")
