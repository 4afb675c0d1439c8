"""Starting and stopping the server."""

import asyncio
import gc
import logging
import math
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager

import uvicorn
from fastapi import FastAPI
from prometheus_client import ProcessCollector

from bsdetector.errors import BsdetectorError
from bsdetector.http.app import create_app, is_loopback
from bsdetector.http.delivery import Delivery
from bsdetector.http.leftovers import Leftovers
from bsdetector.http.routes import Routes
from bsdetector.http.scoring import Scoring
from bsdetector.http.spans import SpanScoring
from bsdetector.isolation import isolated, keep_ready
from bsdetector.outputs.health import Health
from bsdetector.outputs.metrics import Metrics
from bsdetector.pipeline.exporter import Exporter
from bsdetector.pipeline.notifier import Notifier
from bsdetector.pipeline.sampler import Sampler
from bsdetector.pipeline.warm_up import warm_up
from bsdetector.runners.wiring import open_llm, open_nli
from bsdetector.settings import Settings
from bsdetector.topology import Stage
from bsdetector_schemas import ResponseEvent

log = logging.getLogger(__name__)

DEFAULT_PORT = 8080
_SCORING_PROCESSES = 2
"""So that no request waits for a process to start when one record is slow."""
_KEEP_ALIVE_SECONDS = 75
"""Longer than clients and load balancers keep an idle connection, so that they never reuse a closed one."""


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The command handles signals, as it does for a worker."""
        yield


async def run_server(settings: Settings) -> None:
    """Serves until cancelled, and then finishes what it accepted. Raises `BsdetectorError` at start-up."""
    async with open_server(settings):
        gc.freeze()  # A full collection of all that is loaded would stall every open request.
        await asyncio.Future()


@asynccontextmanager
async def open_server(settings: Settings) -> AsyncIterator[int]:
    """Loads the models, listens, and gives the port. Leaving the block drains the server.

    It raises `BsdetectorError` at the end if anything that it accepted is unfinished or lost.
    """
    if not (settings.api_token or is_loopback(settings.http_host)):
        raise BsdetectorError(
            f"to serve on {settings.http_host or 'every address'}, set BSDETECTOR_API_TOKEN: "
            "anyone who can reach the port could spend your LLM budget"
        )
    if settings.needs_llm and not settings.has_llm:
        log.warning("no LLM is configured, so only what a response brings can score it")
    health = Health(Metrics.of(settings))
    metrics = health.metrics
    ProcessCollector(registry=metrics.registry)
    async with AsyncExitStack() as stack:
        # Before the slow loading of models, so that a port in use shows at once.
        listener = stack.enter_context(_bound_socket(settings))
        port = listener.getsockname()[1]
        leftovers = Leftovers(settings, port)
        resumed = leftovers.read()
        keep_ready(_SCORING_PROCESSES, warm_up)
        delivery = Delivery(await _local_stages(stack, settings, health), settings, health)
        if settings.has_kafka:
            group = await stack.enter_async_context(asyncio.TaskGroup())
            stack.callback(group.create_task(delivery.stay_connected()).cancel)
        llm = await stack.enter_async_context(open_llm(settings, metrics, log.info, wait_out_outages=False))
        health.ready_unless("llm", llm.problem)
        sampler = Sampler(llm, settings, can_park=False)
        nli = await stack.enter_async_context(open_nli(settings, metrics, log.info, is_service=True))
        health.ready_unless("model", nli.problem)
        await isolated(settings, bool)  # It returns once a scoring process is warm.
        scoring = Scoring(sampler, nli, llm.problem, delivery, settings)
        spans = SpanScoring(scoring, delivery, settings, metrics)
        app = create_app(Routes(scoring, spans, delivery, settings, metrics), settings, health)
        server = _Server(_config(app, settings))
        if resumed:
            log.info("taking up %d unfinished events from %s", len(resumed), leftovers.folder)
            spans.start([each for each in resumed if isinstance(each, ResponseEvent)])
            delivery.send(*(each for each in resumed if not isinstance(each, ResponseEvent)))
        listener.listen(server.config.backlog)
        serving = asyncio.create_task(server.serve([listener]))
        log.info("serving on port %d; the routes are described at /docs", port, extra={"port": port})
        try:
            yield port
        finally:
            until = asyncio.get_running_loop().time() + settings.drain_seconds
            server.should_exit = True
            await serving
            # The TaskGroup is left only after this, so the publisher is still connected.
            leftovers.keep([*await spans.drain(until), *await delivery.drain(until)])
            if lost := spans.lost + delivery.lost:
                raise BsdetectorError(f"{lost:,} accepted events were given up while it ran; see the log")


async def _local_stages(stack: AsyncExitStack, settings: Settings, health: Health) -> dict[str, Stage]:
    """The stages that follow a result. With Kafka, workers run them."""
    stages: dict[str, Stage] = {}
    if settings.has_webhook and not settings.has_kafka:
        stages["notifier"] = notifier = await stack.enter_async_context(Notifier(settings, health.metrics))
        health.ready_unless("webhook", notifier.problem)
    if settings.exports_scores and not settings.has_kafka:
        stages["exporter"] = exporter = await stack.enter_async_context(Exporter(settings, health.metrics))
        health.ready_unless("exporter", exporter.problem)
    return stages


@contextmanager
def _bound_socket(settings: Settings) -> Iterator[socket.socket]:
    """It does not listen yet, so that a client is refused while the models load, and does not hang."""
    host = settings.http_host
    port = DEFAULT_PORT if settings.http_port is None else settings.http_port
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    # asyncio turns off Nagle's algorithm, which would add 40 ms to an answer, only if TCP is named here.
    with socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP) as listener:
        try:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind((host, port))
        except OSError as error:
            raise BsdetectorError(
                f"cannot serve on {host}:{port} ({error.strerror}); choose another --host or --port"
            ) from None
        yield listener


def _config(app: FastAPI, settings: Settings) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=math.ceil(settings.drain_seconds),
    )
