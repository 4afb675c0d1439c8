"""The NLI worker through Kafka, against the same stage and engine with no broker."""

import asyncio
import time
from pathlib import Path

from benchmarks.pipeline.rig import Rig, cpu_seconds, finished, send_many
from bsdetector.inputs import read_row, read_rows
from bsdetector.outputs.metrics import Metrics
from bsdetector.pipeline.sampler import Sampler
from bsdetector.runners.wiring import open_nli
from bsdetector.settings import Settings
from bsdetector_schemas import EvidenceEvent, ResponseEvent


async def run(rig: Rig, files: list[Path]) -> None:
    """`files` hold responses with recorded samples. Each side meets every pair for the first time."""
    settings = Settings(reflections=0, openai_base_url=None, openai_api_key=None)
    evidence = await evidence_in(files, settings)
    async with open_nli(settings, Metrics(), lambda _: None) as stage:
        started = time.time()
        await asyncio.gather(*map(stage, evidence))
        alone = time.time() - started
    async with rig.cluster() as cluster:
        worker = await cluster.start("nli").ready()
        idle = cpu_seconds(worker)
        await send_many(cluster, [event.model_dump(mode="json") for event in evidence], "evidence")
        peak = await finished(worker, "nli", len(evidence))
        cpu = 1000 * (cpu_seconds(worker) - idle) / len(evidence)
        first = min(record.timestamp for record in await cluster.records("evidence"))
        through = (max(record.timestamp for record in await cluster.records("scored")) - first) / 1000
    rates = f"{len(evidence) / through:.1f} responses/s through Kafka, {len(evidence) / alone:.1f} without"
    print(f"nli, method {settings.method}: {rates}; ratio {alone / through:.2f}")
    print(f"nli: {peak:.0f} MB resident; {cpu:.1f} ms of CPU a response")


async def evidence_in(files: list[Path], settings: Settings) -> list[EvidenceEvent]:
    """What the sampler makes of the rows, from the replies that they carry."""
    sampler = Sampler(None, settings, can_park=False)
    rows = (event for file in files for row in read_rows(file) for event in read_row(row).results)
    outputs = [(await sampler(event))[0] for event in rows if isinstance(event, ResponseEvent)]
    return [event for event in outputs if isinstance(event, EvidenceEvent)]
