"""Measures a consumer's lag, and checks that its broker answers and its partitions make progress."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from aiokafka import AIOKafkaConsumer, TopicPartition, errors
from prometheus_client import Gauge

from bsdetector.kafka.internals import topic_id
from bsdetector.kafka.partitions import InFlight

log = logging.getLogger(__name__)

_INTERVAL = 1
_PROBE_SECONDS = 5


@dataclass
class Monitor:
    """A partition has stalled if it has records and does not move, and nothing else explains that."""

    topic: str
    in_flight: InFlight
    lag: Gauge
    stall_seconds: float
    waiting: Callable[[], bool]
    """Tells whether the stage is waiting on purpose, as it does in an outage."""
    broker_answers: bool = True
    topic_deleted: bool = False
    polled_at: float = field(default_factory=time.monotonic)
    _known_id: tuple[int, int] | None = None

    def stalled(self) -> str | None:
        """Says what does not move, for liveness."""
        overdue = time.monotonic() - self.stall_seconds
        for position, partition in self.in_flight.partitions.items():
            if partition.moved_at < overdue:
                return f"partition {position.partition} of {self.topic} has records and makes no progress"
        return f"the consumer of {self.topic} has stopped polling" if self.polled_at < overdue else None

    async def run(self, consumer: AIOKafkaConsumer, on_deleted: Callable[[], None]) -> None:
        """Runs until it is cancelled. It calls `on_deleted` whenever it finds the topic gone or made anew."""
        while True:
            try:
                async with asyncio.timeout(_PROBE_SECONDS):
                    if await self.is_recreated(consumer):
                        on_deleted()
                    unread = await self._unread(consumer)
                self.broker_answers, self.topic_deleted = True, False
            except (errors.KafkaError, TimeoutError):
                self.broker_answers, self.topic_deleted = False, await self._is_deleted(consumer)
                if self.topic_deleted:
                    self._known_id = None
                    on_deleted()
                self.polled_at = time.monotonic()
                unread = {}
            else:
                self.lag.set(sum(unread.values()) + len(self.in_flight))
            self._reset_stall_timers(unread)
            await asyncio.sleep(_INTERVAL)

    async def is_recreated(self, consumer: AIOKafkaConsumer) -> bool:
        """Tells whether the topic has another id than when this was last called. Raises `KafkaError`."""
        found = await topic_id(consumer, self.topic)
        known, self._known_id = self._known_id, found or self._known_id
        if known and found and found != known:
            log.warning("the topic %s was made anew, and is read from its start", self.topic)
            return True
        return False

    async def _is_deleted(self, consumer: AIOKafkaConsumer) -> bool:
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                deleted = self.topic not in await consumer.topics()
        except (errors.KafkaError, TimeoutError):
            return False
        if deleted:
            log.warning("the topic %s was deleted", self.topic)
        return deleted

    async def _unread(self, consumer: AIOKafkaConsumer) -> dict[TopicPartition, int]:
        ends = await consumer.end_offsets([*self.in_flight.partitions] or [TopicPartition(self.topic, 0)])
        return {
            position: max(0, end - await consumer.position(position))
            for position, end in ends.items()
            if position in self.in_flight.partitions and position in consumer.assignment()
        }

    def _reset_stall_timers(self, unread: dict[TopicPartition, int]) -> None:
        now, in_flight = time.monotonic(), self.in_flight
        waiting = self.waiting()
        for position, partition in in_flight.partitions.items():
            if not self.broker_answers:
                explained = True
            elif partition.running:
                explained = waiting
            elif len(partition.offsets):
                explained = True  # Its records are parked, or wait for those that run.
            else:
                # With no room to take its records, any stall lies with the partitions that fill the room.
                explained = not unread.get(position) or not in_flight.room
            if explained:
                partition.moved_at = now
