"""A worker process: some stages on Kafka, with metrics and probes."""

import logging
from collections.abc import Collection
from contextlib import AsyncExitStack

from bsdetector.errors import BsdetectorError
from bsdetector.kafka.runner import Worker, run_on_kafka, wait_for_kafka
from bsdetector.outputs.health import Health
from bsdetector.outputs.metrics import Metrics
from bsdetector.pipeline.combiner import Combiner
from bsdetector.pipeline.exporter import Exporter
from bsdetector.pipeline.notifier import Notifier
from bsdetector.pipeline.protocols import NoEndpoint
from bsdetector.pipeline.sampler import Sampler
from bsdetector.runners.wiring import open_llm, open_nli
from bsdetector.settings import Settings

log = logging.getLogger(__name__)

PORTS = {"all": 9464, "sampler": 9464, "nli": 9465, "combiner": 9466, "notifier": 9467, "exporter": 9468}
_NLI_IN_FLIGHT = 128
"""Enough to fill batches, and few enough to finish within a drain."""


def stages_of(role: str, settings: Settings) -> list[str]:
    """The stages that a role runs. Raises if one lacks a setting that it needs."""
    stages = [role]
    if role == "all":
        optional = {"notifier": settings.has_webhook, "exporter": settings.exports_scores}
        stages = ["sampler", "nli", "combiner", *(name for name, is_set in optional.items() if is_set)]
    if "sampler" in stages and settings.needs_llm and not settings.has_llm:
        raise NoEndpoint
    if "notifier" in stages and not settings.has_webhook:
        raise BsdetectorError("the notifier has nowhere to post: set BSDETECTOR_WEBHOOK_URL")
    if "exporter" in stages and not settings.exports_scores:
        raise BsdetectorError(
            "the exporter has nowhere to send scores: set BSDETECTOR_OTLP_ENDPOINT, "
            "BSDETECTOR_PHOENIX_URL or BSDETECTOR_LANGFUSE_URL"
        )
    return stages


async def run_worker(role: str, settings: Settings, health: Health | None = None) -> None:
    """Run until cancelled, and then drain."""
    stages = stages_of(role, settings)
    health = health or Health(Metrics.of(settings))
    metrics = health.metrics
    health.set_problem("broker", "starting")
    port = PORTS[role] if settings.http_port is None else settings.http_port
    async with health.serve(settings.http_host, port), AsyncExitStack() as stack:
        # Before the slow loading of models, so that a wrong password shows at once.
        await wait_for_kafka(settings, health)
        health.set_problem("broker", "starting")
        workers = await _open(stages, stack, settings, metrics, health)
        await run_on_kafka(workers, settings, health)


async def _open(
    stages: Collection[str], stack: AsyncExitStack, settings: Settings, metrics: Metrics, health: Health
) -> dict[str, Worker]:
    workers = {}
    if "combiner" in stages:
        workers["combiner"] = Worker(Combiner(settings), settings.max_in_flight)
    if "sampler" in stages:
        llm = await stack.enter_async_context(open_llm(settings, metrics, log.info, wait_out_outages=True))
        health.ready_unless("llm", llm.problem)
        sampler = Sampler(llm, settings, can_park=True)
        workers["sampler"] = Worker(sampler, settings.responses_at_once, lambda: llm.sessions > 0)
    if "nli" in stages:
        health.set_problem("model", "loading the NLI model")
        opening = open_nli(settings, metrics, log.info, wait_out_outages=True, is_service=True)
        nli = await stack.enter_async_context(opening)
        health.ready_unless("model", nli.problem)
        workers["nli"] = Worker(nli, min(settings.max_in_flight, _NLI_IN_FLIGHT), lambda: bool(nli.problem()))
    if "notifier" in stages:
        notifier = await stack.enter_async_context(Notifier(settings, metrics))
        health.ready_unless("webhook", notifier.problem)
        workers["notifier"] = Worker(notifier, notifier.max_in_flight, notifier.waiting)
    if "exporter" in stages:
        exporter = await stack.enter_async_context(Exporter(settings, metrics))
        health.ready_unless("exporter", exporter.problem)
        workers["exporter"] = Worker(exporter, exporter.max_in_flight, exporter.waiting)
    return workers
