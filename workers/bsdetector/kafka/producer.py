"""Publishing responses from an application, without ever making it wait or fail."""

import asyncio
import atexit
import logging
import os
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, Self

from bsdetector.errors import BsdetectorError
from bsdetector.inputs.sdk import logged_call
from bsdetector.kafka.connection import client_options
from bsdetector.kafka.publisher import Publisher, TooLarge
from bsdetector.settings import Settings, load_settings
from bsdetector_schemas import FeedbackEvent

log = logging.getLogger(__name__)

_BATCH = 200
_EXIT_SECONDS = 2.0
_LONGEST_PAUSE = 10.0


class Producer:
    """Publishes an application's LLM calls to the responses topic, from a thread of its own.

    One serves a whole process, whether it is threaded, async or forked. Only the constructor raises:
    a `BsdetectorError`, if a setting is wrong. It does not connect until the first response.
    """

    def __init__(self, settings: Settings | None = None, *, max_queued_bytes: int = 32 * 2**20) -> None:
        self._settings = settings or load_settings()
        client_options(self._settings)  # a bad certificate shows now, at start-up
        self._max_queued_bytes = max_queued_bytes
        self._queues: dict[int, _SendQueue] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def sent(self) -> int:
        """The number of this process's responses and feedback that Kafka has acknowledged."""
        return self._queue.sent

    @property
    def queued(self) -> int:
        """The number of responses that wait for Kafka."""
        return len(self._queue.records)

    @property
    def dropped(self) -> int:
        """The number of responses lost to a full or closed queue, or for being too large or not JSON."""
        return self._queue.dropped

    def publish(
        self,
        request: Mapping[str, Any],
        response: Any,
        *,
        id: str | None = None,
        context: str | Sequence[str] | None = None,
        labels: Mapping[str, str] | None = None,
        traceparent: str | None = None,
    ) -> str | None:
        """Queues a call, and gives the id that its result will have, or None if it was dropped.

        `request` is the keyword arguments of the call. `response` is what the SDK returned, the list of
        a stream's chunks, or the answer's text. Both are copied at once. Never blocks and never raises.
        """
        try:
            fields = {"id": id, "context": context, "labels": labels, "traceparent": traceparent}
            record_id, value = logged_call(request, response, **fields)
            return record_id if self._queue.put(self._settings.topic_responses, record_id, value) else None
        except Exception as error:
            self._queue.drop(f"it could not be queued ({type(error).__name__})")
            return None

    def feedback(self, id: str, correct: bool) -> bool:
        """Queues whether the response with this id was right. False if that was dropped. Never raises."""
        try:
            event = FeedbackEvent(id=id, correct=correct)
            return self._queue.put(self._settings.topic_feedback, event.id, event.model_dump_json().encode())
        except Exception as error:
            self._queue.drop(f"its feedback could not be queued ({type(error).__name__})")
            return False

    def flush(self, timeout: float = 10) -> bool:
        """Blocks until the queue is empty. False if the time ran out first."""
        return self._queue.flush(timeout)

    def close(self, timeout: float = _EXIT_SECONDS) -> None:
        """Flushes, drops what is left, and stops. It also happens by itself when the interpreter exits."""
        self._queue.close(timeout)

    @property
    def _queue(self) -> "_SendQueue":
        # A fork copies no threads, so each process needs its own. `setdefault` settles a race.
        if (pid := os.getpid()) not in self._queues:
            self._queues.setdefault(pid, _SendQueue(self._settings, self._max_queued_bytes))
        return self._queues[pid]


class _SendQueue:
    """A bounded queue, and the thread that empties it. A record leaves only once Kafka has it."""

    def __init__(self, settings: Settings, max_bytes: int) -> None:
        self.records: deque[tuple[str, bytes, bytes]] = deque()
        self.sent = self.dropped = 0
        self._settings = settings
        self._free_bytes = max_bytes
        self._pid = os.getpid()
        self._changed = threading.Condition()
        self._closed = False
        self._wake = asyncio.Event()
        self._thread: threading.Thread | None = None
        self._task: asyncio.Task[None] | None = None

    def put(self, topic: str, key: str, value: bytes) -> bool:
        with self._changed:
            fits = not self._closed and len(value) <= self._free_bytes
            if fits:
                task = self._task or self._start()
                self.records.append((topic, key.encode(), value))
                self._free_bytes -= len(value)
                if len(self.records) == 1:
                    task.get_loop().call_soon_threadsafe(self._wake.set)
        if not fits:
            self.drop("the producer is closed" if self._closed else "the queue is full")
        return fits

    def drop(self, why: str, count: int = 1) -> None:
        with self._changed:
            before = self.dropped
            total = self.dropped = before + count
        if total.bit_length() > before.bit_length():  # at powers of two, to keep the log short
            log.warning("dropped a response, as %s (%d so far)", why, total)

    def flush(self, timeout: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self.records, timeout)

    def close(self, timeout: float = _EXIT_SECONDS) -> None:
        if self._pid != os.getpid():  # a fork inherits its parent's exit handlers
            return
        with self._changed:
            already, self._closed = self._closed, True
        if already or not self._task or not self._thread:
            return
        atexit.unregister(self.close)
        self.flush(timeout)
        with self._changed:
            left = len(self.records)
            self.records.clear()
            self._changed.notify_all()
        self.drop("Kafka did not take it before the producer closed", left)
        self._task.get_loop().call_soon_threadsafe(self._task.cancel)
        self._thread.join(0.5)

    def _start(self) -> "asyncio.Task[None]":
        task = asyncio.new_event_loop().create_task(self._deliver())
        self._thread = threading.Thread(target=_run, args=[task], name="bsdetector-producer", daemon=True)
        self._thread.start()
        self._task = task
        atexit.register(self.close)
        return task

    async def _deliver(self) -> None:
        pause = 0.25
        while True:
            sent = self.sent
            try:
                async with Publisher(self._settings, wait_out_outages=False) as publisher:
                    while True:
                        await self._send_batch(publisher)
            except Exception as error:
                problem = str(error) if isinstance(error, BsdetectorError) else type(error).__name__
                log.warning("%s; %d responses wait", problem, len(self.records))
            pause = 0.25 if self.sent > sent else min(2 * pause, _LONGEST_PAUSE)
            await asyncio.sleep(pause)

    async def _send_batch(self, publisher: Publisher) -> None:
        self._wake.clear()
        with self._changed:
            batch = list(islice(self.records, _BATCH))
        if not batch:
            await self._wake.wait()
            return
        sends = (publisher.send(topic, key, value, []) for topic, key, value in batch)
        outcomes = await asyncio.gather(*sends, return_exceptions=True)
        failure = None
        with self._changed:
            if not self.records:  # `close` has given them up
                return
            for record, outcome in zip(batch, outcomes, strict=True):
                self.records.popleft()
                if outcome is None:
                    self.sent += 1
                elif isinstance(outcome, TooLarge):
                    self.drop(str(outcome))
                else:
                    self.records.append(record)
                    failure = outcome
                    continue
                self._free_bytes += len(record[2])
            self._changed.notify_all()
        if failure:
            raise failure


def _run(task: "asyncio.Task[None]") -> None:
    with asyncio.Runner(loop_factory=task.get_loop) as runner, suppress(asyncio.CancelledError):
        runner.get_loop().run_until_complete(task)
