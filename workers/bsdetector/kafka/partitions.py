"""The records that a consumer has taken and not yet finished."""

import asyncio
import time
from contextlib import AsyncExitStack
from dataclasses import dataclass, field

from aiokafka import ConsumerRecord, TopicPartition

from bsdetector.kafka.handler import Handler
from bsdetector.kafka.offsets import Offsets
from bsdetector.kafka.sizes import SizeClasses

_MAX_BYTES = 64 * 2**20
_MAX_WAITING = 4096


@dataclass
class Partition:
    """One assigned partition."""

    offsets: Offsets
    committed: tuple[int, str] | None
    is_new: bool = False
    """Its topic was made anew, so a commit at the broker may be one for the old topic."""
    running: int = 0
    moved_at: float = field(default_factory=time.monotonic)
    """When it last made progress, or had a reason not to."""


class InFlight:
    """A task for each record. At most `limit` run at once, and all are within a limit on their bytes.

    A record waits while it is parked, or while others of its size class fill that class. It then leaves its
    room to later records, so that neither parked nor long responses hold up the rest. Few long ones run at
    once, so each finishes soon after it starts.
    """

    def __init__(self, handler: Handler, limit: int, classes: SizeClasses | None = None) -> None:
        self.partitions: dict[TopicPartition, Partition] = {}
        self.changed = asyncio.Event()
        """Set when there may be new room."""
        self.error: BaseException | None = None
        """What a task raised. Its record stays unfinished, and the worker must stop."""
        self._handler = handler
        self._limit = limit
        self._slots = asyncio.Semaphore(limit)
        self._classes = classes
        self._bytes = 0
        self._tasks: set[asyncio.Task[None]] = set()
        self._waiting: set[asyncio.Task[None]] = set()

    def __len__(self) -> int:
        return len(self._tasks)

    @property
    def running(self) -> int:
        """How many records are being worked on, or were only just taken."""
        return len(self._tasks) - len(self._waiting)

    @property
    def room(self) -> int:
        """How many more records to take."""
        is_full = self._bytes >= _MAX_BYTES or len(self._waiting) >= _MAX_WAITING
        return 0 if is_full else max(0, self._limit - self.running)

    def start(self, partition: Partition, record: ConsumerRecord) -> None:
        """Take a partition's next record."""
        partition.moved_at = time.monotonic()
        if not partition.offsets.take(record.offset):
            return
        size = len(record.value or b"")
        task = asyncio.create_task(self._work(partition, record))
        self._tasks.add(task)
        self._bytes += size
        task.add_done_callback(lambda _: self._ended(task, size))

    async def drain(self, seconds: float) -> None:
        """Give up the waiting records, let the running ones finish, and cancel those that do not in time."""
        await asyncio.sleep(0)  # A task that has not begun has not yet said that it waits.
        for task in self._waiting:
            task.cancel()
        if self._tasks and not self.error:
            await asyncio.wait(self._tasks, timeout=seconds)
        late = list(self._tasks)
        for task in late:
            task.cancel()
        if late:
            await asyncio.wait(late)

    async def _work(self, partition: Partition, record: ConsumerRecord) -> None:
        async with AsyncExitStack() as slots:
            await self._wait_for_turn(record, slots)
            partition.running += 1
            try:
                await self._handler(record)
            finally:
                partition.running -= 1
        partition.offsets.finish(record.offset)
        partition.moved_at = time.monotonic()

    async def _wait_for_turn(self, record: ConsumerRecord, slots: AsyncExitStack) -> None:
        task = asyncio.current_task()
        assert task is not None
        self._waiting.add(task)
        self.changed.set()
        try:
            if (delay := self._handler.due_in(record)) > 0:
                await asyncio.sleep(delay)
            if self._classes:
                await slots.enter_async_context(self._classes.slot(record))
            await slots.enter_async_context(self._slots)
        finally:
            self._waiting.discard(task)

    def _ended(self, task: asyncio.Task[None], size: int) -> None:
        self._tasks.discard(task)
        self._bytes -= size
        if not task.cancelled():
            self.error = task.exception() or self.error
        self.changed.set()
