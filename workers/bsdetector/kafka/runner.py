"""Running a worker's stages on Kafka."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass

from bsdetector.errors import BsdetectorError
from bsdetector.kafka.connection import BrokerAway
from bsdetector.kafka.consumer import Consumer
from bsdetector.kafka.handler import RecordHandler
from bsdetector.kafka.partitions import InFlight
from bsdetector.kafka.publisher import Publisher
from bsdetector.kafka.topics import ensure_topics
from bsdetector.kafka.turns import turns_for
from bsdetector.outputs.health import Health
from bsdetector.settings import Settings
from bsdetector.topology import ROUTES, Route, Stage

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Worker:
    """A stage, and how to run it."""

    stage: Stage
    max_in_flight: int
    waiting: Callable[[], bool] = lambda: False
    """Whether its records are waiting on purpose, so that a standstill is no stall."""


async def wait_for_kafka(settings: Settings, health: Health) -> None:
    """Returns once the topics exist. Raises for what waiting cannot cure, such as a wrong password."""
    while True:
        try:
            await ensure_topics(settings, [each.topic(settings) for each in ROUTES.values() if each.required])
            break
        except BrokerAway as error:
            log.warning("%s", error)
            health.set_problem("broker", str(error))
            await asyncio.sleep(1)
    with suppress(BsdetectorError):
        await ensure_topics(settings, [each.topic(settings) for each in ROUTES.values()])


async def connect_publisher(stack: AsyncExitStack, settings: Settings, health: Health) -> Publisher:
    """Waits for Kafka, and returns a publisher that outlasts its outages. The stack closes it."""
    while True:
        await wait_for_kafka(settings, health)
        with suppress(BrokerAway):
            return await stack.enter_async_context(Publisher(settings, wait_out_outages=True))


async def run_on_kafka(workers: Mapping[str, Worker], settings: Settings, health: Health) -> None:
    """Runs until cancelled, and then drains."""

    def consumer_of(route: Route, worker: Worker) -> Consumer:
        def waiting() -> bool:
            return worker.waiting() or publisher.problem() is not None

        handler = RecordHandler(route, worker.stage, publisher, settings, health.metrics)
        in_flight = InFlight(handler, worker.max_in_flight, turns_for(route.event, settings))
        return Consumer(route.topic(settings), handler.name, in_flight, waiting, settings, health.metrics)

    def problem() -> str | None:
        return next(filter(None, map(Consumer.problem, consumers)), None) or publisher.problem()

    async with AsyncExitStack() as stack, asyncio.TaskGroup() as group:
        publisher = await connect_publisher(stack, settings, health)
        routes = [(route, workers.get(route.worker or "")) for route in ROUTES.values()]
        consumers = [consumer_of(route, worker) for route, worker in routes if worker]
        health.ready_unless("broker", problem)
        for consumer in consumers:
            health.live_unless(consumer.name, consumer.monitor.stalled)
            group.create_task(consumer.run())
