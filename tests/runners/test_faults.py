"""Everything breaks while records flow, and every record still comes out."""

import asyncio
import json
import random
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from bsdetector.demo.broker import LocalKafka
from tests.support.cluster import Cluster, response
from tests.support.fake_llm import error
from tests.support.waiting import until

STAGES = ("sampler", "nli", "combiner")
BROKEN = [sys.executable, str(Path(__file__).parents[1] / "support" / "broken_offsets.py")]
POISON = (b"{cut", b"\xff\xfe\xfa", None, b'{"id": "x"}', b"[" * 5000, b'{"schema_version": 2}')


@dataclass
class Faults:
    records: int
    llm_outage: float
    broker_outage: float
    rounds_of_kills: int


def is_poison(n):
    return n % 100 == 50


def is_wrong(n):
    return n % 10 == 3


def record(n):
    return (
        POISON[n // 100 % len(POISON)]
        if is_poison(n)
        else response(str(n), prompt=f"Is shop {n} open?", response="It is open.")
    )


async def answer(call):
    await asyncio.sleep(random.uniform(0.05, 0.5))
    wrong = is_wrong(int(re.search(r"shop (\d+)", call.text)[1]))
    if call.kind == "reflection":
        return "Verdict: C" if wrong else "Verdict: A"
    return "Final answer: It is closed." if wrong else "Final answer: It is open."


class Fleet:
    """Two replicas of each stage, and a feed of records that is spread over all the faults."""

    def __init__(self, cluster, records, portions):
        self.cluster = cluster
        self._portions = [
            range(n * records // portions, (n + 1) * records // portions) for n in range(portions)
        ]
        self.workers = {stage: [cluster.start(stage) for _ in range(2)] for stage in STAGES}

    def start(self, stage):
        self.workers[stage].append(self.cluster.start(stage))
        return self.workers[stage][-1]

    def feed(self):
        """Send the next portion; gives a task that ends when the broker has it."""
        return asyncio.create_task(
            self.cluster.send(*map(record, self._portions.pop(0)), key=b"", partitioner=spread)
        )

    async def busy(self, stage):
        """A replica of the stage, taken out of the fleet as soon as it has worked on the next portion."""
        replicas = self.workers[stage]
        before = [worker.metric("bsdetector_records_total") for worker in replicas]
        feeding = self.feed()

        def working():
            return next(
                (
                    w
                    for w, n in zip(replicas, before, strict=True)
                    if w.metric("bsdetector_records_total") > n
                ),
                None,
            )

        worker = await until(working, f"a {stage} replica to work", 240)
        replicas.remove(worker)
        return worker, feeding


def spread(key, partitions, available):
    return random.choice(partitions)


async def inject(faults, cluster, broker, llm):
    fleet = Fleet(cluster, faults.records, 3 * faults.rounds_of_kills + 4)
    for replicas in fleet.workers.values():
        for worker in replicas:
            await worker.ready()

    for stage in STAGES * faults.rounds_of_kills:
        victim, feeding = await fleet.busy(stage)
        victim.kill()
        fleet.start(stage)
        await feeding

    leaver, feeding = await fleet.busy("sampler")
    assert await leaver.terminate() == 0
    fleet.start("sampler")
    await feeding

    await fleet.feed()
    await asyncio.to_thread(broker.kill)
    await asyncio.sleep(faults.broker_outage)
    await asyncio.to_thread(broker.start)
    await fleet.feed()

    llm.reply = lambda call: error(503)
    await fleet.feed()
    await asyncio.sleep(faults.llm_outage)
    llm.reply = answer
    return fleet


async def missing(cluster, records):
    """The numbers of the records with no outcome, and the ids of low scores with no alert."""
    results = {event["id"]: event for event in await cluster.events("confidence")}
    alerts = {event["id"] for event in await cluster.events("alerts")}
    letters = {event["id"] for event in await cluster.events("dead_letter")}
    sent = await cluster.records("responses")
    poison = [f"{r.topic}-{r.partition}-{r.offset}" for r in sent if r.value in POISON]
    assert len(poison) >= records // 100
    assert letters <= set(poison), "only poison is a dead letter"
    for id, event in results.items():
        assert (event["status"], event["alert"]) == ("scored", is_wrong(int(id))), json.dumps(event)
    return [
        *(n for n in range(records) if not is_poison(n) and str(n) not in results),
        *(f"dead letter {id}" for id in poison if id not in letters),
        *(f"alert {id}" for id, event in results.items() if event["alert"] and id not in alerts),
    ]


async def settled(cluster):
    """Whether every stage has committed all of its topic."""
    for reader, kind in (
        ("sampler", "responses"),
        ("retry", "retry"),
        ("nli", "evidence"),
        ("combiner", "scored"),
    ):
        if await cluster.committed(reader) < len(await cluster.records(kind)):
            return False
    return True


async def missing_once_settled(cluster, records):
    async def done():
        await asyncio.sleep(0.3)
        return await settled(cluster) and await settled(cluster)

    await until(done, "the stages to finish", 600)
    return await missing(cluster, records)


@pytest.mark.parametrize(
    "faults",
    [
        pytest.param(Faults(1000, llm_outage=5, broker_outage=1, rounds_of_kills=1), id="short"),
        pytest.param(
            Faults(10_000, llm_outage=30, broker_outage=20, rounds_of_kills=2),
            id="full",
            marks=[pytest.mark.long, pytest.mark.timeout(1800)],
        ),
    ],
)
async def test_no_record_is_lost(faults, machine, llm, nli_folder, tmp_path):
    llm.reply = answer
    settings = {"openai_base_url": llm.url, "nli_model": str(nli_folder), "nli_threads": 1, "method": "paper"}
    with LocalKafka(machine.cache_dir, maven_url=machine.maven_url) as broker:
        cluster = Cluster(broker.bootstrap, tmp_path, topic_partitions=4, retry_delay=1, **settings)
        try:
            fleet = await inject(faults, cluster, broker, llm)
            assert await missing_once_settled(cluster, faults.records) == []
            assert all(
                worker.get("/healthz")[0] == 200 for stage in STAGES for worker in fleet.workers[stage]
            )
            print(
                f"{len(await cluster.records('confidence'))} confidence events for {faults.records} records"
            )
        finally:
            await cluster.close()


async def test_the_check_finds_what_broken_offset_logic_loses(cluster, llm):
    async def hang(call):
        await asyncio.sleep(600)

    async def taken():
        return await cluster.committed("sampler") == 100

    llm.reply = hang
    await cluster.send(*map(record, range(100)), key=b"")
    broken = cluster.start("sampler", BROKEN)
    await until(taken)
    broken.kill()

    llm.reply = answer
    await cluster.start("all").ready()
    assert len(await missing_once_settled(cluster, 100)) >= 99
