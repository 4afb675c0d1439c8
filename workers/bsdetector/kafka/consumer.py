"""Reading one topic, many records at a time, and committing only what is finished."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition, errors
from aiokafka.structs import OffsetAndMetadata
from faststream import AckPolicy
from faststream.kafka import KafkaBroker
from faststream.security import BaseSecurity, SASLOAuthBearer, SASLPlaintext, SASLScram256, SASLScram512

from bsdetector.kafka.connection import broker_away, client_options
from bsdetector.kafka.internals import committed_with_metadata, tolerate_odd_header_names
from bsdetector.kafka.monitor import Monitor
from bsdetector.kafka.offsets import Offsets
from bsdetector.kafka.partitions import InFlight, Partition
from bsdetector.outputs.metrics import Metrics
from bsdetector.settings import Settings

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.25
_POLL_RECORDS = 32
"""Few enough that starting them does not keep the event loop from its heartbeats."""
_COMMIT_INTERVAL = 0.5
_COMMIT_SECONDS = 3
_NO_PARTITION = TopicPartition("", 0)
_MECHANISMS: dict[str, Any] = {
    "PLAIN": SASLPlaintext,
    "SCRAM-SHA-256": SASLScram256,
    "SCRAM-SHA-512": SASLScram512,
    "OAUTHBEARER": SASLOAuthBearer,
}


class Consumer(ConsumerRebalanceListener):  # type: ignore[misc]
    """A FastStream subscriber with no handler, polled for as many records as there is room for.

    FastStream's own modes commit past records that are still running. Taking only what fits, in place of
    pausing, also keeps what aiokafka has fetched ahead.
    """

    def __init__(
        self,
        topic: str,
        name: str,
        in_flight: InFlight,
        waiting: Callable[[], bool],
        settings: Settings,
        metrics: Metrics,
    ) -> None:
        self.name = name
        self._topic = topic
        self._settings = settings
        self._in_flight = in_flight
        self._assigned: set[TopicPartition] = set()
        self._released: dict[TopicPartition, Partition] = {}
        self._problem: str | None = f"joining the consumer group of {topic}"
        self._with_metadata = True
        self._committing = asyncio.Lock()
        self.monitor = Monitor(topic, in_flight, metrics.lag.labels(name), settings.stall_seconds, waiting)
        metrics.in_flight.labels(name).set_function(lambda: in_flight.running)

        self._broker = KafkaBroker(
            **_broker_options(settings),
            consumer_only=True,
            allow_auto_create_topics=False,
            request_timeout_ms=int((settings.drain_seconds + settings.kafka_session_timeout + 20) * 1000),
            logger=None,
        )
        self._subscriber = self._broker.subscriber(
            topic,
            group_id=f"{settings.kafka_group}-{self.name}",
            listener=self,
            ack_policy=AckPolicy.MANUAL,
            no_reply=True,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            session_timeout_ms=int(settings.kafka_session_timeout * 1000),
            heartbeat_interval_ms=int(min(1, settings.kafka_session_timeout / 4) * 1000),
            rebalance_timeout_ms=int((settings.drain_seconds + 2 * _COMMIT_SECONDS + 5) * 1000),
        )

    def problem(self) -> str | None:
        """Says why it is not reading, for readiness."""
        if self.monitor.topic_deleted:
            return f"the topic {self._topic} was deleted; create it again, and reading goes on"
        return self._problem if self.monitor.broker_answers else str(broker_away(self._settings))

    async def run(self) -> None:
        """Reads until cancelled; then lets the records in flight finish, commits, and leaves the group."""
        try:
            await self._join()
            async with asyncio.TaskGroup() as group:
                group.create_task(self.monitor.run(self._client, self._restart))
                group.create_task(self._commit_regularly())
                group.create_task(self._poll_for_ever())
        finally:
            self._problem = "shutting down"
            await self._release()
            with suppress(TimeoutError, errors.KafkaError):
                await asyncio.wait_for(self._broker.stop(), _COMMIT_SECONDS)

    async def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        """aiokafka revokes every partition in a rebalance."""
        await self._release()

    async def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        """Notes the partitions. The poll loop loads their offsets, since it can retry a failure."""
        self._assigned = set(assigned)
        self._in_flight.changed.set()
        log.info("reading %d partitions of %s", len(self._assigned), self._topic, extra={"stage": self.name})

    @property
    def _client(self) -> AIOKafkaConsumer:
        return self._subscriber.consumer

    async def _join(self) -> None:
        while True:
            self.monitor.polled_at = time.monotonic()
            try:
                await self._broker.start()
            except errors.KafkaError as error:
                self._report(error)
                await self._broker.stop()
                await asyncio.sleep(1)
            else:
                tolerate_odd_header_names(self._client)
                return

    async def _poll_for_ever(self) -> None:
        while not self._in_flight.error:
            try:
                await self._load_offsets()
                await self._poll()
            except Exception as error:
                self._report(error)
                self._rewind()
                await asyncio.sleep(1)
            else:
                self._problem = None
                self.monitor.polled_at = time.monotonic()
        raise self._in_flight.error

    async def _load_offsets(self) -> None:
        assigned = self._assigned
        if not assigned or self._in_flight.partitions:
            return
        if await self.monitor.is_recreated(self._client):
            self._restart()
        commits = await committed_with_metadata(self._client, assigned)
        if assigned is not self._assigned:
            return
        for position in assigned:
            commit = commits.get(position)
            last = (commit.offset, commit.metadata or "") if commit and commit.offset >= 0 else None
            start = last
            if (before := self._released.get(position)) and (before.committed == last or before.is_new):
                # If our last commit failed and nobody has made one since, we know better than the broker.
                start = before.offsets.checkpoint() or last
            if start and start != last:
                self._client.seek(position, start[0])
            self._in_flight.partitions[position] = Partition(Offsets(*start) if start else Offsets(), last)
        self._released = {}

    async def _poll(self) -> None:
        in_flight, assigned = self._in_flight, self._assigned
        in_flight.changed.clear()
        wanted = [position for position, each in in_flight.partitions.items() if each.offsets.has_room]
        if not (wanted and assigned and in_flight.room):
            # Asking for nothing still tells the group that we are alive, and brings up its errors.
            await self._client.getmany(_NO_PARTITION)
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await in_flight.changed.wait()
            return
        batches = await self._client.getmany(
            *wanted, timeout_ms=_POLL_SECONDS * 1000, max_records=min(in_flight.room, _POLL_RECORDS)
        )
        for position, records in batches.items():
            if assigned is not self._assigned:
                # A rebalance came during the poll: these are read again once their offsets are loaded.
                self._client.seek(position, records[0].offset)
                continue
            for record in records:
                in_flight.start(in_flight.partitions[position], record)
        await asyncio.sleep(0)

    def _rewind(self) -> None:
        """A poll that raises may have moved past records that it never returned."""
        for position in self._client.assignment():
            if partition := self._in_flight.partitions.get(position):
                self._client.seek(position, partition.offsets.next or 0)

    def _restart(self) -> None:
        """Our place in a deleted topic would pass over the first records of the one that replaces it."""
        for partitions in (self._in_flight.partitions, self._released):
            # The old records that still run finish on the old objects, so they stand for no new ones.
            partitions |= {position: Partition(Offsets(0), None, is_new=True) for position in partitions}
        self._rewind()

    async def _release(self) -> None:
        self._assigned = set()
        await self._in_flight.drain(self._settings.drain_seconds)
        await self._commit()
        self._released |= self._in_flight.partitions
        self._in_flight.partitions.clear()

    async def _commit_regularly(self) -> None:
        while True:
            await asyncio.sleep(_COMMIT_INTERVAL)
            await self._commit()

    async def _commit(self) -> None:
        """A commit that fails costs only repeats, so it is left to the next one."""
        try:
            async with asyncio.timeout(_COMMIT_SECONDS), self._committing:
                partitions = dict(self._in_flight.partitions)
                points = {position: each.offsets.checkpoint() for position, each in partitions.items()}
                due = {p: point for p, point in points.items() if point and point != partitions[p].committed}
                if due and await self.monitor.is_recreated(self._client):
                    return self._restart()
                if due:
                    await self._client.commit({p: self._as_commit(*point) for p, point in due.items()})
                for position, point in due.items():
                    partitions[position].committed, partitions[position].is_new = point, False
        except errors.OffsetMetadataTooLargeError:
            self._with_metadata = False
            await self._commit()
        except (errors.KafkaError, TimeoutError) as error:
            log.warning("could not commit (%s)", type(error).__name__, extra={"stage": self.name})

    def _as_commit(self, offset: int, metadata: str) -> OffsetAndMetadata:
        return OffsetAndMetadata(offset, metadata if self._with_metadata else "")

    def _report(self, error: Exception) -> None:
        self._problem = f"cannot read {self._topic} ({type(error).__name__})"
        log.warning("%s; trying again", self._problem, extra={"stage": self.name})


def _broker_options(settings: Settings) -> dict[str, Any]:
    """Returns the addresses, TLS and SASL, as FastStream takes them."""
    options = client_options(settings)
    security = _MECHANISMS.get(options.pop("sasl_mechanism", ""), BaseSecurity)
    login = [options.pop(name) for name in ("sasl_plain_username", "sasl_plain_password") if name in options]
    context, _ = options.pop("ssl_context"), options.pop("security_protocol")
    return options | {"security": security(*login, context, context is not None)}
