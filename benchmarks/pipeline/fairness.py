"""How long short responses wait in the NLI worker, beside long ones and behind a burst of them."""

import asyncio
import json
import random
import statistics
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from aiokafka import AIOKafkaProducer

from benchmarks.pipeline.nli import evidence_in
from benchmarks.pipeline.rig import Rig
from bsdetector.settings import Settings
from bsdetector_schemas import EvidenceEvent

_LOAD = 0.7
_ONE_LONG_IN = 20
_SHORT, _LONG = 100, 1000
"""Characters of a response."""

Schedule = list[tuple[float, EvidenceEvent]]


async def run(rig: Rig, files: list[Path], long_rows: int) -> None:
    """`files` hold short and long responses with recorded samples. Each run has a fresh worker and cache."""
    evidence = await evidence_in(files, Settings(reflections=0, openai_base_url=None, openai_api_key=None))
    dice = random.Random(0)
    dice.shuffle(evidence)
    long = [each for each in evidence if len(each.response) > _LONG]
    short = [each for each in evidence if len(each.response) < _SHORT]
    if not long or len(short) < _ONE_LONG_IN - 1:
        raise SystemExit(f"the files need a long response, and {_ONE_LONG_IN - 1} short ones")

    long = list(islice(_with_swapped_roles(long), long_rows))
    behind = [(0.1 + n, each) for n, each in enumerate(short[: max(len(long), _ONE_LONG_IN)])]
    waits = await _latencies(rig, [(0, each) for each in long] + behind)
    burst, waited = max(waits[: len(long)]), waits[len(long) :]
    print(f"a burst of {len(long)} long responses takes {burst:.1f} s; behind it, one short one a second:")
    for name, seconds in (("p95", _p95(waited)), ("the slowest", max(waited))):
        print(f"  {name} of {len(waited)} takes {1000 * seconds:.0f} ms, {seconds / burst:.1%} of the burst")

    each_long = burst / len(long)
    long = long[: len(short) // (_ONE_LONG_IN - 1)]
    short = short[: len(long) * (_ONE_LONG_IN - 1)]
    seconds = (each_long * len(long) + max(await _latencies(rig, [(0, each) for each in short]))) / _LOAD
    shorts = [(dice.uniform(0, seconds), each) for each in short]
    alone = _p95(await _latencies(rig, shorts))
    mixed = _p95(
        (await _latencies(rig, shorts + [(dice.uniform(0, seconds), each) for each in long]))[: len(short)]
    )
    print(f"p95 of {len(short)} short responses: {1000 * alone:.0f} ms alone, and {1000 * mixed:.0f} ms")
    print(f"  with 5% long ones at {_LOAD:.0%} load; ratio {mixed / alone:.2f}")


def _with_swapped_roles(events: list[EvidenceEvent]) -> Iterator[EvidenceEvent]:
    """The events, and then each with a long sample as its response, which no cache has seen."""
    yield from events
    for place in range(max(len(event.samples) for event in events)):
        for event in events:
            if place < len(event.samples) and len((sample := event.samples[place]).answer) > _LONG:
                samples = list(event.samples)
                samples[place] = sample.model_copy(update={"text": event.response, "answer": event.response})
                yield event.model_copy(update={"response": sample.answer, "samples": samples})


def _p95(values: list[float]) -> float:
    return statistics.quantiles(values, n=20)[-1]


async def _latencies(rig: Rig, schedule: Schedule) -> list[float]:
    """The seconds from each event's send, at its time in the schedule, to the send of its scored event."""
    async with rig.cluster() as cluster, AIOKafkaProducer(bootstrap_servers=rig.bootstrap) as producer:
        await cluster.start("nli").ready()

        async def send(number: int, delay: float, event: EvidenceEvent) -> float:
            value = event.model_copy(update={"id": str(number)}).model_dump_json().encode()
            await asyncio.sleep(delay)
            sent_at = time.time()
            await producer.send_and_wait(cluster.topic("evidence"), value)
            return sent_at

        sent = await asyncio.gather(*(send(number, *entry) for number, entry in enumerate(schedule)))
        while len(records := await cluster.records("scored")) < len(schedule):  # noqa: ASYNC110
            await asyncio.sleep(1)
    done = {int(json.loads(record.value)["id"]): record.timestamp / 1000 for record in records}
    return [done[number] - sent_at for number, sent_at in enumerate(sent)]
