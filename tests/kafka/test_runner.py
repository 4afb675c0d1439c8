"""The runner with stages that misbehave."""

import asyncio
from contextlib import asynccontextmanager

import aiohttp
import pytest
from aiokafka import AIOKafkaConsumer
from aiokafka.errors import CommitFailedError

from bsdetector.demo.broker.ports import free_ports
from bsdetector.errors import BsdetectorError
from bsdetector.kafka.runner import Worker, run_on_kafka
from bsdetector.outputs.health import Health
from bsdetector.outputs.metrics import Metrics
from tests.support.cluster import response
from tests.support.waiting import until


@asynccontextmanager
async def running(cluster, stage, limit=10, **settings):
    """Gives the runner's task, and a function that asks for liveness."""
    health, [port] = Health(Metrics()), free_ports(1)
    settings = cluster.settings(drain_seconds=0, **settings)
    async with health.serve("127.0.0.1", port), aiohttp.ClientSession() as http:

        async def problems():
            async with http.get(f"http://127.0.0.1:{port}/healthz") as reply:
                return await reply.text() if reply.status != 200 else None

        task = asyncio.create_task(run_on_kafka({"sampler": Worker(stage, limit)}, settings, health))
        try:
            yield task, problems
        finally:
            task.cancel()
            await asyncio.wait([task])


async def test_a_stalled_partition_fails_liveness(cluster):
    release = asyncio.Event()

    async def stuck(event):
        await release.wait()
        return []

    await cluster.send(response("a"))
    async with running(cluster, stuck, stall_seconds=3) as (_, problems):

        async def stalled():
            return "partition 0" in (await problems() or "")

        await until(stalled)
        release.set()

        async def live():
            return await problems() is None

        await until(live)


async def test_one_crash_is_a_dead_letter_that_quotes_nothing(cluster):
    async def fragile(event):
        if event.id == "bad":
            raise ValueError(event.response)
        return []

    await cluster.send(response("bad"), response("good"))
    async with running(cluster, fragile):
        [letter] = await cluster.events("dead_letter", 1)
    assert letter["cause"] == "internal_error"
    assert "ValueError" in letter["detail"]
    assert "Oslo" not in letter["detail"]


async def test_a_stage_that_always_crashes_stops_the_worker_and_leaves_the_topic(cluster):
    async def broken(event):
        raise RuntimeError

    await cluster.send(*(response(str(n)) for n in range(200)))
    async with running(cluster, broken) as (task, _):
        with pytest.RaisesGroup(
            pytest.RaisesExc(BsdetectorError, match="every record"), flatten_subgroups=True
        ):
            await task
    assert await cluster.committed("sampler") <= len(await cluster.records("dead_letter")) <= 20


async def test_a_partition_that_comes_back_after_a_failed_commit_is_not_done_again(cluster, monkeypatch):
    seen = []

    async def note(event):
        seen.append(event.id)
        return []

    async def refuse(*_):
        raise CommitFailedError

    async def all_committed():
        return await cluster.committed("sampler") == 6

    await cluster.send(*(response(n) for n in range(5)))
    async with running(cluster, note):
        with monkeypatch.context() as patch:
            patch.setattr(AIOKafkaConsumer, "commit", refuse)
            await until(lambda: len(seen) == 5)
            # A member that reads another topic brings a rebalance, and takes nothing.
            group = f"{cluster.values['kafka_group']}-sampler"
            options = {"bootstrap_servers": cluster.bootstrap, "group_id": group, "enable_auto_commit": False}
            async with AIOKafkaConsumer(cluster.topic("alerts"), **options):
                await cluster.send(response(5))
                await until(lambda: "5" in seen)
        await until(all_committed)
    assert seen == list("012345")
