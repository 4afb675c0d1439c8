"""Scoring the spans that arrive when there is no broker to hold them."""

import asyncio
import logging
from collections.abc import Sequence

from bsdetector.http.background import BackgroundQueue
from bsdetector.http.errors import overloaded
from bsdetector.http.load import Job
from bsdetector.http.scoring import RequestScorer, Results
from bsdetector.outputs.metrics import Metrics
from bsdetector.pipeline.protocols import Down, NoEndpoint
from bsdetector.pipeline.unscored import unscored
from bsdetector.settings import Settings
from bsdetector_schemas import ResponseEvent

log = logging.getLogger(__name__)

_AT_ONCE = 32
_IN_NLI_AT_ONCE = 2
"""Few, so that the callers of `/v1/score` keep most of the NLI model."""


class SpanScorer:
    """The scorer holds responses in memory until they are scored, in order of arrival."""

    def __init__(self, scorer: RequestScorer, settings: Settings, metrics: Metrics) -> None:
        self.queue = BackgroundQueue("spans", settings.max_in_flight, metrics)
        self._scorer = scorer
        self._settings = settings
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._nli_slots = asyncio.Semaphore(_IN_NLI_AT_ONCE)
        self._waiting_size = 0

    def accept(self, responses: Sequence[ResponseEvent]) -> None:
        """Starts to score all the responses, or raises and takes none."""
        if responses:
            self._scorer.delivery.check_room()
            if (
                self.queue.full
                or self._scorer.load.seconds(self._waiting_size) > self._settings.serve_max_wait
            ):
                raise overloaded("earlier spans still wait to be scored")
        for response in responses:
            self.start(response)

    def start(self, response: ResponseEvent) -> None:
        """Starts to score a response that has been accepted."""
        job = Job.of(response)
        self._waiting_size += job.size
        self.queue.start(self._score(response, job), response)

    async def _score(self, response: ResponseEvent, job: Job) -> None:
        try:
            async with self._slots:
                result, alerts = await self._outlasting_outages(response, job)
        finally:
            self._waiting_size -= job.size
        log.info("response %s: %s", response.id, result.explanation)
        self._scorer.delivery.send(result, *alerts)

    async def _outlasting_outages(self, response: ResponseEvent, job: Job) -> Results:
        while True:
            try:
                return await self._scorer.run(response, job, nli_slot=self._nli_slots)
            except NoEndpoint as error:
                return await unscored(response, "no_evidence", str(error), self._settings), []
            except Down as error:
                log.warning("%s; the spans wait", error)
                await asyncio.sleep(self._settings.retry_delay)
