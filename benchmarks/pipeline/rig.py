"""What the benchmarks share: a broker, an LLM on loopback, and ways to look at a worker."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks import usage
from tests.support.cluster import Cluster, response
from tests.support.fake_llm import FakeLlm
from tests.support.processes import WorkerProcess

_BATCH = 5000
_SAMPLE = "Norway lies in the north of Europe. Its government sits in its largest city, on a fjord. " * 3


@dataclass
class Rig:
    """A running broker and LLM."""

    bootstrap: str
    llm: FakeLlm

    @asynccontextmanager
    async def cluster(self, **settings: Any) -> AsyncIterator[Cluster]:
        """Fresh topics of one partition each."""
        self.llm.calls.clear()
        with tempfile.TemporaryDirectory() as folder:
            cluster = Cluster(
                self.bootstrap, Path(folder), openai_base_url=self.llm.url, reuse_seconds=0, **settings
            )
            try:
                await cluster.create_topics()
                yield cluster
            finally:
                await cluster.close()


def with_evidence(number: int) -> dict[str, Any]:
    """A response that needs no call and no inference, so that only the plumbing is measured."""
    replies = {
        "samples": [f"{_SAMPLE}\nFinal answer: Oslo"] * 5,
        "reflections": ["It is so.\nVerdict: A"] * 2,
    }
    return dict(response(str(number), **replies))


async def send_many(cluster: Cluster, records: list[dict[str, Any]], kind: str = "responses") -> None:
    """Fill a topic."""
    for start in range(0, len(records), _BATCH):
        await cluster.send(*records[start : start + _BATCH], kind=kind)


async def finished(worker: WorkerProcess, stage: str, count: int) -> float:
    """Wait until a stage has finished so many records; gives the most MB that was resident meanwhile."""
    peak = 0
    while True:
        peak = max(peak, usage.resident_mb(worker.process.pid))
        if await asyncio.to_thread(worker.metric, "bsdetector_records_total", stage=stage) >= count:
            return peak
        await asyncio.sleep(0.5)


def cpu_seconds(worker: WorkerProcess) -> float:
    """The CPU time that a worker has used."""
    return usage.cpu_seconds(worker.process.pid)
