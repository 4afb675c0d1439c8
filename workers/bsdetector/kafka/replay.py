"""Listing dead letters, and sending them back to the topics that they came from."""

from base64 import b64decode
from collections.abc import Callable
from dataclasses import dataclass

from aiokafka import ConsumerRecord, TopicPartition

from bsdetector.inputs import FormatError, decode_event
from bsdetector.kafka.dead_letters import ORIGIN_HEADER
from bsdetector.kafka.follow import batches_to_end, reader
from bsdetector.kafka.publisher import Publisher, TooLarge
from bsdetector.settings.kafka import KafkaSettings
from bsdetector.topology import ROUTES
from bsdetector_schemas import DeadLetterEvent, Origin

_ORIGIN_WAIT_MS = 10_000
_COMMIT_EVERY = 100


@dataclass(frozen=True)
class Selection:
    """Which dead letters to take."""

    cause: str | None = None
    stage: str | None = None
    again: bool = False
    """Also those that an earlier replay sent."""


async def replay(
    settings: KafkaSettings,
    selection: Selection,
    report: Callable[[DeadLetterEvent | None, str | None], None],
    *,
    send: bool,
) -> None:
    """Goes through the letters that are there now, and reports each with its problem, if it has one.

    A consumer group remembers how far a replay with no filter has come.
    """
    remember = send and not (selection.cause or selection.stage)
    async with (
        reader(settings, [settings.topic_dead_letter], group_id=f"{settings.kafka_group}-replay") as consumer,
        Publisher(settings, wait_out_outages=False) as publisher,
    ):
        if selection.again:
            await consumer.seek_to_beginning()
        # Letters that fail again come back behind these, and must not keep the replay going.
        async for batch in batches_to_end(consumer, _COMMIT_EVERY):
            for record in batch:
                try:
                    letter = decode_event(record.value, DeadLetterEvent)
                except FormatError as error:
                    place = f"{record.topic}-{record.partition}-{record.offset}"
                    report(None, f"{place} is no dead letter: {error}")
                    continue
                if selection.cause in (None, letter.cause) and selection.stage in (None, letter.stage):
                    report(letter, await _send_back(letter, publisher, settings) if send else None)
            if remember:
                await consumer.commit({TopicPartition(record.topic, record.partition): record.offset + 1})


async def _send_back(letter: DeadLetterEvent, publisher: Publisher, settings: KafkaSettings) -> str | None:
    topic = letter.origin.topic
    if topic not in {route.topic(settings) for route in ROUTES.values() if route.reader}:
        return f"no stage reads {topic} with these settings"
    try:
        if not letter.truncated:
            key, value = _decode(letter.key_base64), _decode(letter.value_base64)
            headers = [(each.name, _decode(each.value_base64)) for each in letter.headers]
        elif record := await _read_origin(letter.origin, settings):
            key, value, headers = record.key, record.value, record.headers
        else:
            return f"it was too large to copy, and {letter.origin} no longer holds it"
        headers = [each for each in headers if each[0] != ORIGIN_HEADER]
        headers.append((ORIGIN_HEADER, letter.id.encode()))
        await publisher.send(topic, key, b"" if key is None and value is None else value, headers)
    except TooLarge as error:
        return str(error)
    except ValueError:
        return "its bytes are not valid base64"
    return None


def _decode(text: str | None) -> bytes | None:
    return None if text is None else b64decode(text)


async def _read_origin(origin: Origin, settings: KafkaSettings) -> ConsumerRecord | None:
    position = TopicPartition(origin.topic, origin.partition)
    async with reader(settings, [origin.topic]) as consumer:
        if position not in consumer.assignment():
            return None
        consumer.seek(position, origin.offset)
        found = await consumer.getmany(position, timeout_ms=_ORIGIN_WAIT_MS, max_records=1)
    return next((record for record in found.get(position, ()) if record.offset == origin.offset), None)
