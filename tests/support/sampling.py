"""The sampler in this process, calling an LLM over HTTP."""

from contextlib import asynccontextmanager

from bsdetector.llm.client import HttpLlm
from bsdetector.outputs.metrics import Metrics
from bsdetector.pipeline.sampler import Sampler
from bsdetector.settings import Settings
from bsdetector_schemas import ResponseEvent
from tests.support.cluster import response


class Sampling:
    def __init__(self, settings, wait_out_outages):
        self.metrics = Metrics()
        self.llm = HttpLlm(settings, self.metrics, wait_out_outages=wait_out_outages)
        self.stage = Sampler(self.llm, settings, can_park=wait_out_outages)

    async def __call__(self, id="r", **fields):
        """The one event that comes of a response."""
        return await self.again(ResponseEvent(**response(id, **fields)))

    async def again(self, event):
        [output] = await self.stage(event)
        return output

    def metric(self, name, **labels):
        return self.metrics.registry.get_sample_value(name, labels)


@asynccontextmanager
async def sampling(server, wait_out_outages=True, **settings):
    sampler = Sampling(
        Settings(**{"openai_base_url": server.url if server else None, "reuse_seconds": 0, **settings}),
        wait_out_outages,
    )
    try:
        yield sampler
    finally:
        await sampler.llm.close()


async def sample(server, settings=None, **fields):
    async with sampling(server, **(settings or {})) as sampler:
        return await sampler(**fields)
