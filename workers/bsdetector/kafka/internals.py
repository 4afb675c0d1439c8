"""The places where aiokafka's public interface is not enough. Its version is pinned for their sake."""

from collections.abc import Iterable
from types import FunctionType, MethodType
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.consumer import fetcher
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.types import (
    Boolean,
    CompactArray,
    CompactString,
    Int16,
    Int32,
    Int64,
    Schema,
    TaggedFields,
)
from aiokafka.record.default_records import _DefaultRecordBatchPy
from aiokafka.record.memory_records import MemoryRecords, _MemoryRecordsPy
from aiokafka.structs import OffsetAndMetadata

_TEXT, _TAGS, _ID = CompactString("utf-8"), ("tags", TaggedFields), (("high", Int64), ("low", Int64))


class _MetadataResponse(Response):  # type: ignore[misc]
    """Version 10 is the first with ids. Only one topic is asked for, so what follows its id is not read."""

    API_KEY, API_VERSION = 3, 10
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("brokers", CompactArray(("id", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT), _TAGS)),
        ("cluster_id", _TEXT),
        ("controller_id", Int32),
        ("topics", CompactArray(("error_code", Int16), ("name", _TEXT), *_ID)),
    )


class _MetadataRequest(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, FLEXIBLE_VERSION, RESPONSE_TYPE = 3, 10, True, _MetadataResponse
    SCHEMA = Schema(
        ("topics", CompactArray(*_ID, ("name", _TEXT), _TAGS)),
        ("allow_auto_topic_creation", Boolean),
        ("include_cluster_operations", Boolean),
        ("include_topic_operations", Boolean),
        _TAGS,
    )


class _TopicIdRequest(Request[_MetadataRequest]):  # type: ignore[misc]
    API_KEY = 3

    def __init__(self, topic: str) -> None:
        self._topic = topic

    def build(self, request_struct_class: Any) -> Any:
        return request_struct_class([(0, 0, self._topic, {})], False, False, False, {})


async def committed_with_metadata(
    consumer: AIOKafkaConsumer, partitions: Iterable[TopicPartition]
) -> dict[TopicPartition, OffsetAndMetadata]:
    """What `consumer.committed` fetches, before it drops the metadata."""
    return dict(await consumer._coordinator.fetch_committed_offsets(list(partitions)))


async def topic_id(consumer: AIOKafkaConsumer, topic: str) -> tuple[int, int] | None:
    """What tells a topic from an earlier one of its name. None if it is missing, or Kafka is before 2.8."""
    try:
        answer = await consumer._client.send(consumer._client.get_random_node(), _TopicIdRequest(topic))
    except NotImplementedError:
        return None
    error, _, *halves = answer.topics[0][:4]
    return (halves[0], halves[1]) if not error and any(halves) else None


def tolerate_odd_header_names(consumer: AIOKafkaConsumer) -> None:
    """Let one started consumer read header names that are not UTF-8, as the Java client does.

    aiokafka would stop at such a record for ever. The consumer gets its own copy of the fetch method, bound
    to a tolerant parser, so the other consumers of the process are not touched.
    """
    code = fetcher.Fetcher._proc_fetch_request.__code__
    fetch = FunctionType(code, vars(fetcher) | {"MemoryRecords": _records})
    consumer._fetcher._proc_fetch_request = MethodType(fetch, consumer._fetcher)


def _records(data: bytes) -> Any:
    trial = MemoryRecords(data)
    try:
        while trial.has_next():
            for _ in trial.next_batch():
                pass
    except UnicodeDecodeError:
        return _TolerantRecords(data)
    except Exception:  # Anything else is raised again where aiokafka expects it.
        pass
    return MemoryRecords(data)


class _TolerantBytes(bytearray):
    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        return _TolerantBytes(part) if isinstance(index, slice) else part

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


class _TolerantBatch(_DefaultRecordBatchPy):  # type: ignore[misc]
    _buffer: bytearray

    def __iter__(self) -> Any:
        self._maybe_uncompress()
        self._buffer = _TolerantBytes(self._buffer)
        return self


class _TolerantRecords(_MemoryRecordsPy):  # type: ignore[misc]
    def next_batch(self) -> _TolerantBatch:
        batch = _TolerantBatch(self._next_slice)
        self._cache_next()
        return batch
