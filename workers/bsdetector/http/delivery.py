"""Where events go besides the HTTP response: to Kafka, or with no broker to this process's own stages."""

import asyncio
from collections.abc import Mapping, Sequence

from bsdetector.http.background import Background
from bsdetector.http.errors import unavailable
from bsdetector.kafka.connection import BrokerAway
from bsdetector.kafka.publisher import Publisher, TooLarge
from bsdetector.kafka.runner import wait_for_kafka
from bsdetector.outputs.health import Health
from bsdetector.pipeline.unscored import smaller_event
from bsdetector.settings import Settings
from bsdetector.topology import ROUTES, Stage
from bsdetector_schemas import Event

_MAX_WAITING = 10_000
_ACKNOWLEDGE_SECONDS = 5
"""Under the 10 seconds after which an OTLP exporter stops waiting."""


class Delivery:
    """Sends events on without making a request wait.

    `stages` are the notifier and the exporter, by name. With Kafka there are none, as workers run them.
    """

    def __init__(self, stages: Mapping[str, Stage], settings: Settings, health: Health) -> None:
        self._stages = stages
        self._settings = settings
        self._health = health
        self._metrics = health.metrics
        names = ["kafka"] if settings.has_kafka else list(stages)
        self._waiting = {name: Background(name, _MAX_WAITING, self._metrics) for name in names}
        self._publisher: Publisher | None = None
        self._connected = asyncio.Event()
        if settings.has_kafka:
            health.set_problem("broker", "starting")

    async def stay_connected(self) -> None:
        """Connects to Kafka, and runs until cancelled. Raises for a fault such as a wrong password."""
        while True:
            await wait_for_kafka(self._settings, self._health)
            try:
                async with Publisher(self._settings, wait_out_outages=True) as self._publisher:
                    self._health.ready_unless("broker", self._publisher.problem)
                    self._connected.set()
                    await asyncio.Future()
            except BrokerAway:
                continue

    @property
    def lost(self) -> int:
        """The events that their destination will never take."""
        return sum(waiting.lost for waiting in self._waiting.values())

    def check_room(self) -> None:
        """Raises `Refused` if so many events wait for a destination that no more may be accepted."""
        for name, waiting in self._waiting.items():
            if waiting.full:
                raise unavailable(
                    self._kafka_problem() if name == "kafka" else f"too many events wait for the {name}"
                )

    def send(self, *events: Event) -> None:
        """Counts results and alerts, and starts to deliver them. It returns at once."""
        for event in events:
            route = ROUTES[type(event)]
            if self._settings.has_kafka:
                self._waiting["kafka"].start(self._publish_result(event), event)
                continue
            self._metrics.count_published("serve", route.kind, event)
            if route.worker and route.worker in self._stages:
                self._waiting[route.worker].start(_call(self._stages[route.worker], event), event)

    async def publish(self, events: Sequence[Event]) -> list[TooLarge]:
        """Returns once Kafka has the events, with an error for each that is too large. Raises `Refused`."""
        if not self._settings.has_kafka:
            raise unavailable("this route needs Kafka: set BSDETECTOR_KAFKA_BOOTSTRAP")
        try:
            async with asyncio.timeout(_ACKNOWLEDGE_SECONDS):
                return list(filter(None, await asyncio.gather(*map(self._publish, events))))
        except TimeoutError:
            raise unavailable(self._kafka_problem()) from None

    async def drain(self, until: float) -> list[Event]:
        """Waits for the deliveries until a time on the event loop's clock. Gives the events that are left."""
        return [event for waiting in self._waiting.values() for event in await waiting.drain(until)]

    async def _publish(self, event: Event) -> TooLarge | None:
        await self._connected.wait()
        assert self._publisher is not None
        try:
            await self._publisher.publish(event)
        except TooLarge as error:
            return error
        self._metrics.count_published("serve", ROUTES[type(event)].kind, event)
        return None

    async def _publish_result(self, event: Event) -> None:
        if error := await self._publish(event):
            if smaller := await smaller_event(event, self._settings):
                await self._publish_result(smaller)
            else:
                raise error

    def _kafka_problem(self) -> str:
        problem = self._health.readiness()["broker"]
        return "Kafka is not taking events" + (f": {problem}" if problem else "")


async def _call(stage: Stage, event: Event) -> None:
    await stage(event)
