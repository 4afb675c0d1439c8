"""The exporter: sends each score back to the trace that its response came from."""

import asyncio
import logging
import time
from typing import Self

import aiohttp
from cachetools import LRUCache

from bsdetector.backoff import backoff, retry_after
from bsdetector.errors import InvalidEvent
from bsdetector.outputs.metrics import Metrics
from bsdetector.outputs.traces import DESTINATIONS
from bsdetector.outputs.traces.base import Destination, Outcome, score_id
from bsdetector.settings.exporter import ExporterSettings
from bsdetector_schemas import ConfidenceEvent, Event

log = logging.getLogger(__name__)

SPAN_WAIT_SECONDS = 120
"""How long after scoring a span may still reach its destination."""
_REQUESTS_AT_ONCE = 8
_REMEMBERED = 100_000
_LONGEST_RETRY = 30
_LONGEST_RETRY_AFTER = 600
_ANSWER_BYTES = 65_536
_OWN_FAILURES = 8
"""A score that gets HTTP 500 this often, while others get through, counts as rejected."""


class Exporter:
    """An async context manager. A call returns once every destination has the score.

    During an outage it waits until it is cancelled, so the results stay in Kafka.
    """

    max_in_flight = 5000

    def __init__(self, settings: ExporterSettings, metrics: Metrics) -> None:
        self._settings = settings
        self._metrics = metrics
        self._calls = 0

    async def __aenter__(self) -> Self:
        timeout = aiohttp.ClientTimeout(total=self._settings.export_timeout)
        self._session = aiohttp.ClientSession(timeout=timeout, trust_env=True)
        destinations = (kind(self._settings) for kind in DESTINATIONS)
        self._senders = [_Sender(each, self._session, self._metrics) for each in destinations if each.url]
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def __call__(self, event: ConfidenceEvent) -> list[Event]:
        """Raises `InvalidEvent` if a destination will never take the score. The others still get it."""
        if event.reason == "sampled_out":
            return []
        self._calls += 1
        try:
            outcomes = await asyncio.gather(*(sender.send(event) for sender in self._senders))
        finally:
            self._calls -= 1
        for sender, outcome in zip(self._senders, outcomes, strict=True):
            if outcome == "rejected":
                raise InvalidEvent(f"{sender.name} rejected the score")
        return []

    def problem(self) -> str | None:
        """Why a destination's last request failed, while scores wait."""
        return next(filter(None, (sender.problem for sender in self._senders)), None) if self._calls else None

    def waiting(self) -> bool:
        """Whether scores wait for a destination, which a restart would not help."""
        return self._calls > 0


class _Sender:
    """The requests to one destination."""

    def __init__(self, destination: Destination, session: aiohttp.ClientSession, metrics: Metrics) -> None:
        self.name = destination.name
        self.problem: str | None = None
        self._destination = destination
        self._session = session
        self._metrics = metrics
        self._accepted = 0
        self._slots = asyncio.Semaphore(_REQUESTS_AT_ONCE)
        self._sent: LRUCache[tuple[str, bool], bool] = LRUCache(_REMEMBERED)

    async def send(self, event: ConfidenceEvent) -> Outcome | None:
        """How the delivery ended, or None if there was nothing to send."""
        if (span := self._destination.span(event)) is None:
            return None
        # A response that was unscored at first may get a score later, and that is no repeat.
        key = score_id(event, span), event.confidence is None
        if key in self._sent:
            self._count("repeat")
            return None
        self._sent[key] = True
        outcome: Outcome = "failed"
        try:
            wait_until = min(time.time(), event.scored_at.timestamp()) + SPAN_WAIT_SECONDS
            body, misses = self._destination.body(event, span), 0
            while (outcome := await self._post_until_answered(body)) == "no_span":
                if time.time() > wait_until:
                    log.warning("%s lacks the span of a score", self.name, extra={"stage": "exporter"})
                    break
                misses += 1
                await asyncio.sleep(backoff(misses, _LONGEST_RETRY))
        finally:
            if outcome != "ok":
                self._sent.pop(key, None)
        self._count(outcome)
        return outcome

    async def _post_until_answered(self, body: bytes) -> Outcome:
        """It keeps its slot between tries, so a destination that is down gets only a few requests."""
        failures = own_failures = 0
        async with self._slots:
            accepted = self._accepted
            while True:
                try:
                    status, answer, pause = await self._post(body)
                except (aiohttp.ClientError, OSError, ValueError) as error:
                    self.problem, pause = f"{self.name} cannot be reached ({type(error).__name__})", 0
                else:
                    outcome = self._destination.outcome(status, answer)
                    own_failures += status == 500 and self._accepted > accepted
                    if outcome != "failed" or own_failures >= _OWN_FAILURES:
                        self.problem = None
                        self._accepted += outcome == "ok"
                        return "rejected" if outcome == "failed" else outcome
                    self.problem = f"{self.name} answered HTTP {status}"
                accepted = self._accepted
                self._count("failed")
                log.warning("%s; the scores wait", self.problem, extra={"stage": "exporter"})
                failures += 1
                await asyncio.sleep(max(pause, backoff(failures, _LONGEST_RETRY)))

    async def _post(self, body: bytes) -> tuple[int, bytes, float]:
        """The status, the start of the answer, and the seconds of any `Retry-After`."""
        url, headers = self._destination.url or "", self._destination.headers
        # A redirect to a login page would end in a 200 that passes for delivery.
        async with self._session.post(url, data=body, headers=headers, allow_redirects=False) as reply:
            pause = retry_after(reply.headers, _LONGEST_RETRY_AFTER) or 0
            return reply.status, await reply.content.read(_ANSWER_BYTES), pause

    def _count(self, outcome: str) -> None:
        self._metrics.exports.labels(self.name, outcome).inc()
