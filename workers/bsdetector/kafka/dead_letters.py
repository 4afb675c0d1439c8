"""What a record says about itself, and records as dead letters."""

from base64 import b64encode
from datetime import UTC, datetime

from aiokafka import ConsumerRecord

from bsdetector_schemas import DeadLetterEvent, Header, Origin

ORIGIN_HEADER = "bsdetector-origin"
"""On a replayed record: its first position, so that ids made from its position stay the same."""

_SHORTEST = 256
_DETAIL_CHARS = 1000
_ID_CHARS = 300


def header(record: ConsumerRecord, name: str) -> str | None:
    """Returns a header's text, if the record has it."""
    value = next((value for key, value in record.headers if key == name), None)
    return value.decode(errors="replace") if value else None


def record_id(record: ConsumerRecord) -> str:
    """Returns an id that is the same on every delivery and replay of a record."""
    return (header(record, ORIGIN_HEADER) or f"{record.topic}-{record.partition}-{record.offset}")[:_ID_CHARS]


def record_time(record: ConsumerRecord) -> datetime | None:
    """Returns when the record was written, if it says."""
    try:
        return datetime.fromtimestamp(record.timestamp / 1000, UTC) if record.timestamp > 0 else None
    except (TypeError, ValueError, OverflowError, OSError):
        return None


def dead_letter(record: ConsumerRecord, stage: str, cause: str, detail: str) -> DeadLetterEvent:
    """Returns the record, whole, with what is wrong with it."""
    return DeadLetterEvent(
        id=record_id(record),
        stage=stage,
        cause=cause,
        detail=detail[:_DETAIL_CHARS],
        origin=Origin(topic=record.topic, partition=record.partition, offset=record.offset),
        key_base64=_encode(record.key),
        value_base64=_encode(record.value),
        headers=[Header(name=name, value_base64=_encode(value)) for name, value in record.headers],
        timestamp=record_time(record),
        failed_at=datetime.now(UTC),
    )


def shortened(letter: DeadLetterEvent) -> DeadLetterEvent | None:
    """Returns the letter with half of its bytes, or None if it is as short as it gets."""
    value = letter.value_base64 or ""
    if letter.truncated and len(value) <= _SHORTEST:
        return None
    half = value[: len(value) // 8 * 4]
    return letter.model_copy(
        update={"value_base64": half, "key_base64": None, "headers": [], "truncated": True}
    )


def _encode(data: bytes | None) -> str | None:
    return None if data is None else b64encode(data).decode()
