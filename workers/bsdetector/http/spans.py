"""Scoring the spans that arrive when there is no broker to hold them."""

import asyncio
import logging
from collections.abc import Sequence

from bsdetector.http.background import Background
from bsdetector.http.delivery import Delivery
from bsdetector.http.errors import overloaded
from bsdetector.http.load import Job
from bsdetector.http.scoring import Scored, Scoring
from bsdetector.outputs.metrics import Metrics
from bsdetector.pipeline.failures import Down, NoEndpoint
from bsdetector.pipeline.unscored import unscored
from bsdetector.settings import Settings
from bsdetector_schemas import Event, ResponseEvent

log = logging.getLogger(__name__)

_LONG = 2500
_AT_ONCE = 32
_IN_NLI_AT_ONCE = 2
"""Few, so that the callers of `/v1/score` keep most of the NLI model."""


class SpanScoring:
    """Holds responses in memory until they are scored. Short and long ones have separate queues."""

    def __init__(self, scoring: Scoring, delivery: Delivery, settings: Settings, metrics: Metrics) -> None:
        self._scoring = scoring
        self._delivery = delivery
        self._settings = settings
        self._background = Background("spans", settings.max_in_flight, metrics)
        self._slots = [(asyncio.Semaphore(_AT_ONCE), asyncio.Semaphore(_IN_NLI_AT_ONCE)) for _ in range(2)]
        self._waiting_size = 0

    @property
    def lost(self) -> int:
        """The accepted responses that got no result."""
        return self._background.lost

    def accept(self, responses: Sequence[ResponseEvent]) -> None:
        """Starts to score all the responses, or raises `Refused` and takes none."""
        if responses:
            self._delivery.check_room()
            seconds = self._scoring.load.seconds(self._waiting_size)
            if self._background.full or seconds > self._settings.serve_max_wait:
                raise overloaded("earlier spans still wait to be scored")
        self.start(responses)

    def start(self, responses: Sequence[ResponseEvent]) -> None:
        """Starts to score responses that have been accepted."""
        for response in responses:
            job = Job.of(response)
            self._waiting_size += job.size
            self._background.start(self._score(response, job), response)

    async def drain(self, until: float) -> list[Event]:
        """Waits for the accepted spans until a time on the event loop's clock. Gives those that are left."""
        return await self._background.drain(until)

    async def _score(self, response: ResponseEvent, job: Job) -> None:
        slot, nli_slot = self._slots[job.size > _LONG]
        try:
            async with slot:
                scored = await self._outlasting_outages(response, job, nli_slot)
        finally:
            self._waiting_size -= job.size
        log.info("response %s: %s", response.id, scored.result.explanation)
        self._delivery.send(scored.result, *scored.alerts)

    async def _outlasting_outages(
        self, response: ResponseEvent, job: Job, nli_slot: asyncio.Semaphore
    ) -> Scored:
        while True:
            try:
                return await self._scoring.run(response, job, nli_slot=nli_slot)
            except NoEndpoint as error:
                return Scored(await unscored(response, "no_evidence", str(error), self._settings))
            except Down as error:
                log.warning("%s; the spans wait", error)
                await asyncio.sleep(self._settings.retry_delay)
