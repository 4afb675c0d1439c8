"""One record, from its bytes to its outputs at the broker."""

import asyncio
import logging
import time
from collections.abc import Sequence

from aiokafka import ConsumerRecord

from bsdetector.errors import BsdetectorError, InvalidEvent
from bsdetector.inputs import FormatError, decode_event, read_record
from bsdetector.kafka.dead_letters import dead_letter, header, record_id, record_time, shortened
from bsdetector.kafka.publisher import Publisher, TooLarge
from bsdetector.outputs.metrics import Metrics
from bsdetector.pipeline.sampler import LONGEST_RETRY_DELAY
from bsdetector.pipeline.unscored import smaller_event
from bsdetector.settings import Settings
from bsdetector.topology import ROUTES, Route, Stage
from bsdetector_schemas import DeadLetterEvent, Event, ResponseEvent, RetryEvent

log = logging.getLogger(__name__)

_CRASHES_IN_A_ROW = 20
_TRACEPARENT_CHARS = 512
_LARGE_BYTES = 64 * 1024


class Handler:
    """Runs a stage on records. Each gives an event or a dead letter, unless it is a span to skip."""

    def __init__(
        self, route: Route, stage: Stage, publisher: Publisher, settings: Settings, metrics: Metrics
    ) -> None:
        self.name = route.reader or route.kind
        self._route = route
        self._stage = stage
        self._publisher = publisher
        self._settings = settings
        self._metrics = metrics
        self._secret = settings.own_call_key
        self._crashes = 0
        self._age = metrics.event_age.labels(self.name)
        self._seconds = metrics.stage_seconds.labels(self.name)
        self._finished = metrics.records.labels(self.name)

    def due_in(self, record: ConsumerRecord) -> float:
        """The seconds that a parked record must still wait."""
        if self._route.event is not RetryEvent:
            return 0
        try:
            due = decode_event(record.value, RetryEvent).not_before
        except FormatError:
            return 0
        return min(due.timestamp() - time.time(), LONGEST_RETRY_DELAY)

    async def __call__(self, record: ConsumerRecord) -> None:
        """Returns once the broker has all that came of the record. Raises only if the worker must stop."""
        if record.timestamp and record.timestamp > 0:
            self._age.observe(max(0, time.time() - record.timestamp / 1000))
        started = time.monotonic()
        is_small = len(record.value or b"") < _LARGE_BYTES
        readings = self._read(record) if is_small else await asyncio.to_thread(self._read, record)
        problems = [reading for reading in readings if isinstance(reading, FormatError)]
        faults = [(problem.cause, str(problem)) for problem in problems]
        events = [reading for reading in readings if isinstance(reading, Event)]
        outcomes = await asyncio.gather(*map(self._process, events))
        if found := [*faults, *(outcome for outcome in outcomes if outcome)]:
            cause, detail = found[0]
            if len(readings) > 1:
                detail = f"{len(found)} of its {len(readings)} responses failed, the first thus: {detail}"
            await self._dead_letter(dead_letter(record, self.name, cause, detail))
        self._seconds.observe(time.monotonic() - started)
        self._finished.inc()

    def _read(self, record: ConsumerRecord) -> Sequence[Event | FormatError]:
        if self._route.event is not ResponseEvent:
            try:
                return [decode_event(record.value, self._route.event)]
            except FormatError as error:
                return [error]
        reading = read_record(record.value, fallback_id=record_id(record), field_map=self._settings.field_map)
        reading = reading.without_own_calls(self._secret)
        for cause, count in reading.skipped.items():
            self._metrics.skipped.labels(cause).inc(count)
        return [
            _with_record(item, record) if isinstance(item, ResponseEvent) else item
            for item in reading.results
        ]

    async def _process(self, event: Event) -> tuple[str, str] | None:
        """Run the stage and publish. Gives a cause and a detail if the record must be a dead letter."""
        try:
            outputs = await self._stage(event)
        except InvalidEvent as error:
            return "invalid_event", str(error)
        except Exception as error:
            return self._crashed(error)
        self._crashes = 0
        try:
            for output in outputs:
                await self._publish(output)
        except TooLarge as error:
            return "too_large", str(error)
        return None

    def _crashed(self, error: Exception) -> tuple[str, str]:
        """Give a dead letter's cause and detail. Raises after many crashes in a row, which suggest a bug."""
        log.error("a stage failed on a record", exc_info=error, extra={"stage": self.name})
        self._crashes += 1
        name = type(error).__name__
        if self._crashes > _CRASHES_IN_A_ROW:
            raise BsdetectorError(
                f"the {self.name} stage fails on every record ({name}); see the log"
            ) from None
        return "internal_error", f"the {self.name} stage raised {name}; see its log"

    async def _publish(self, event: Event) -> None:
        try:
            await self._publisher.publish(event)
        except TooLarge:
            smaller = (
                shortened(event)
                if isinstance(event, DeadLetterEvent)
                else await smaller_event(event, self._settings)
            )
            if smaller is None:
                raise
            await self._publish(smaller)
        else:
            self._metrics.count_published(self.name, ROUTES[type(event)].kind, event)

    async def _dead_letter(self, letter: DeadLetterEvent) -> None:
        await self._publish(letter)
        fields = {"stage": self.name, "cause": letter.cause, "origin": str(letter.origin)}
        log.warning("dead letter: %s", letter.cause, extra=fields)


def _with_record(event: ResponseEvent, record: ConsumerRecord) -> ResponseEvent:
    """The event, with the record's time and trace context where it has none of its own."""
    traceparent = event.traceparent or header(record, "traceparent")
    return event.model_copy(
        update={
            "timestamp": event.timestamp or record_time(record),
            "traceparent": traceparent[:_TRACEPARENT_CHARS] if traceparent else None,
        }
    )
