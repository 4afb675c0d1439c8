"""Where events go besides the HTTP response: to Kafka, or with no broker to this process's own stages."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack

from bsdetector.errors import BsdetectorError
from bsdetector.http.background import BackgroundQueue
from bsdetector.kafka.handler import publish_to_fit
from bsdetector.kafka.publisher import Publisher, TooLarge
from bsdetector.kafka.runner import connect_publisher
from bsdetector.outputs.health import Health
from bsdetector.settings import Settings
from bsdetector.topology import ROUTES, Stage
from bsdetector_schemas import Event

_MAX_WAITING = 10_000
_ACKNOWLEDGE_SECONDS = 5
"""Under the 10 seconds after which an OTLP exporter stops waiting."""


class Delivery:
    """A delivery sends events on without making a request wait.

    `stages` are the notifier and the exporter, by name. With Kafka there are none, as workers run them.
    """

    def __init__(self, stages: Mapping[str, Stage], settings: Settings, health: Health) -> None:
        names = ["kafka"] if settings.has_kafka else stages
        self.queues = {name: BackgroundQueue(name, _MAX_WAITING, health.metrics) for name in names}
        self._stages = stages
        self._settings = settings
        self._health = health
        self._publisher: asyncio.Future[Publisher] = asyncio.Future()

    async def stay_connected(self) -> None:
        """Connects to Kafka, and runs until cancelled. Raises for a fault such as a wrong password."""
        self._health.set_problem("broker", "starting")
        async with AsyncExitStack() as stack:
            publisher = await connect_publisher(stack, self._settings, self._health)
            self._health.ready_unless("broker", publisher.problem)
            self._publisher.set_result(publisher)
            await asyncio.Future()

    def check_room(self) -> None:
        """Raises `BsdetectorError` if so many events wait for a destination that no more may be accepted."""
        if name := next((name for name, queue in self.queues.items() if queue.full), None):
            raise self._away() if name == "kafka" else BsdetectorError(f"too many events wait for the {name}")

    def send(self, *events: Event) -> None:
        """Counts results and alerts, and starts to deliver them. It returns at once."""
        for event in events:
            if self._settings.has_kafka:
                self.queues["kafka"].start(self._publish_result(event), event)
                continue
            self._count(event)
            if (name := ROUTES[type(event)].worker) and name in self._stages:
                self.queues[name].start(self._stages[name](event), event)

    async def publish(self, events: Sequence[Event]) -> list[str]:
        """Returns once Kafka has the events, with a line for each that is too large.

        Raises `BsdetectorError` if Kafka is away or not configured.
        """
        if not self._settings.has_kafka:
            raise BsdetectorError("this route needs Kafka: set BSDETECTOR_KAFKA_BOOTSTRAP")
        try:
            async with asyncio.timeout(_ACKNOWLEDGE_SECONDS):
                return list(filter(None, await asyncio.gather(*map(self._publish, events))))
        except TimeoutError:
            raise self._away() from None

    async def _publish(self, event: Event) -> str | None:
        try:
            await (await asyncio.shield(self._publisher)).publish(event)
        except TooLarge as error:
            return str(error)
        self._count(event)
        return None

    async def _publish_result(self, event: Event) -> None:
        self._count(await publish_to_fit(await asyncio.shield(self._publisher), event, self._settings))

    def _count(self, event: Event) -> None:
        self._health.metrics.count_published("serve", ROUTES[type(event)].kind, event)

    def _away(self) -> BsdetectorError:
        problem = self._health.readiness()["broker"]
        return BsdetectorError("Kafka is not taking events" + (f": {problem}" if problem else ""))
