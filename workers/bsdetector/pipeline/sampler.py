"""The sampler: asks the LLM again about each response that is worth the cost."""

import asyncio
import hashlib
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from bsdetector.isolation import OverLimit, isolated
from bsdetector.pipeline.collection import Collection
from bsdetector.pipeline.collector import Collector
from bsdetector.pipeline.context import as_asked
from bsdetector.pipeline.escalation import ESCALATED, deferred
from bsdetector.pipeline.failures import Failed, LlmError, NoEndpoint, Rejected
from bsdetector.pipeline.protocols import Llm
from bsdetector.pipeline.reading import read_evidence
from bsdetector.pipeline.thresholds import Thresholds
from bsdetector.pipeline.unscored import unscored
from bsdetector.scoring.plan import Plan
from bsdetector.scoring.replies.refusal import is_refusal
from bsdetector.scoring.signals import check_names, usable, without_unused_calls
from bsdetector.scoring.signals.base import ParsedResponse
from bsdetector.scoring.signals.grounding import ClaimGrounding
from bsdetector.settings import Settings
from bsdetector.settings.plans import overrides_for
from bsdetector.settings.selectors import pick, selects
from bsdetector_schemas import Event, EvidenceEvent, ResponseEvent, RetryEvent

LONGEST_RETRY_DELAY = 300


def is_sampled(response_id: str, rate: float) -> bool:
    """The same for an id on every replica and every repeat. A higher rate keeps all that a lower one does."""
    digest = hashlib.sha256(response_id.encode()).digest()
    return int.from_bytes(digest[:8]) < rate * 2**64


def plan_for(response: ResponseEvent, settings: Settings) -> Plan:
    """The response's plan. Whether it gets a best answer is the response's own choice first."""
    plan = without_unused_calls(Plan.of(settings, overrides_for(response, settings.plans)))
    choices = (
        response.best_answer,
        plan.overrides.best_answer if plan.overrides else None,
        settings.best_answer or any(selects(selector, response) for selector in settings.best_answer_for),
    )
    return replace(plan, best_answer=next(choice for choice in choices if choice is not None))


class _FirstLook(NamedTuple):
    evidence: EvidenceEvent
    is_refusal: bool
    can_be_scored: bool
    """With no call to the LLM."""


class Sampler:
    """Gives one event for each response: its evidence, an `unscored` result, or the response parked.

    With no `llm`, it uses only the replies that a response brings.
    """

    def __init__(self, llm: Llm | None, settings: Settings, *, can_park: bool) -> None:
        check_names(settings)
        self._llm = llm
        self._settings = settings
        self._can_park = can_park
        self._collector = Collector(settings)
        stops_early = settings.early_stop or any(rule.early_stop for rule in settings.plans.values())
        self._thresholds = Thresholds(settings) if stops_early else None

    async def __call__(self, event: ResponseEvent | RetryEvent, deadline: float | None = None) -> list[Event]:
        """Raises `Down` or `NoEndpoint` where no response could be scored; a worker's LLM raises neither.

        At `deadline`, a time on the event loop's clock, open calls are cancelled and count as missing.
        """
        parked, response = (event, event.response) if isinstance(event, RetryEvent) else (None, event)
        try:
            return [await self._sampled(response, parked, deadline)]
        except (Rejected, OverLimit) as refusal:
            return [await unscored(response, refusal.reason, str(refusal), self._settings)]

    async def _sampled(
        self, response: ResponseEvent, parked: RetryEvent | None, deadline: float | None
    ) -> Event:
        plan = plan_for(response, self._settings)
        first = await isolated(self._settings, _first_look, response, plan)
        evidence, has_tiers = first.evidence, plan.escalate and first.can_be_scored
        if parked:
            flags = [*evidence.flags, ESCALATED] if has_tiers else evidence.flags
            evidence = evidence.model_copy(update={"usage": parked.usage, "flags": flags})
        if not (parked and has_tiers):  # It passed once, and must not lose the score that it has.
            self._triage(response, first)
        collection = Collection(response, evidence, plan, self._settings)
        if not await collection.is_complete():
            if has_tiers and not parked:
                return deferred(response, evidence, plan)
            if self._llm:
                await self._ask(self._llm, response, collection, deadline, first.can_be_scored)
        return await self._outcome(collection, parked, first.can_be_scored)

    def _triage(self, response: ResponseEvent, first: _FirstLook) -> None:
        settings = self._settings
        if first.is_refusal:
            raise Rejected("refusal", "the response is a refusal")
        if not first.evidence.response:
            raise Rejected("empty", "the response is empty")
        if not is_sampled(response.id, pick(settings.sampling_rates, response, settings.sampling_rate)):
            raise Rejected("sampled_out", "the sampling rate leaves it out")
        expires_at = self._expires_at(response)
        if expires_at is not None and time.time() > expires_at:
            raise Rejected("too_old", "it is older than BSDETECTOR_MAX_AGE")

    def _expires_at(self, response: ResponseEvent) -> float | None:
        if self._settings.max_age is None or response.timestamp is None:
            return None
        return response.timestamp.timestamp() + self._settings.max_age

    async def _ask(
        self,
        llm: Llm,
        response: ResponseEvent,
        collection: Collection,
        deadline: float | None,
        can_be_scored: bool,
    ) -> None:
        threshold = self._early_stop_threshold(collection.evidence, collection.plan)
        try:
            if response.media_missing:
                raise Rejected("missing_media", "the log lacks an image or a file that the model saw")
            if lacking := response.needed_to_ask:
                what = lacking[0].replace("_", " ")
                raise Rejected("missing_context", f"the log lacks the {what} that the model saw")
            if deadline is not None and deadline <= asyncio.get_running_loop().time():
                raise TimeoutError
            async with asyncio.timeout_at(deadline):
                if response.messages or response.context:
                    response = await isolated(self._settings, as_asked, response, collection.plan)
                await self._collector.collect(
                    llm, response, collection, threshold, self._expires_at(response)
                )
        except Rejected as rejection:
            collection.failures.append(rejection)
        except TimeoutError:
            collection.failures.append(Rejected("deadline", "the LLM did not answer within the deadline"))
        except NoEndpoint:
            if not (response.samples or can_be_scored):
                raise

    def _early_stop_threshold(self, evidence: EvidenceEvent, plan: Plan) -> float | None:
        """None where sampling must not stop early. Its bounds assume β, and not a calibration's weights."""
        if not (self._thresholds and plan.early_stop):
            return None
        expected = ["consistency", "reflection"] if plan.reflections else ["consistency"]
        calibration, _ = self._thresholds.calibration(evidence, plan.method, expected)
        if calibration and calibration.weights:
            return None
        return self._thresholds.threshold(evidence, plan.method, expected)

    async def _outcome(self, collection: Collection, parked: RetryEvent | None, can_be_scored: bool) -> Event:
        failure = min(collection.failures, key=_precedence, default=None)
        if failure and not isinstance(failure, Failed | Rejected):
            raise failure
        if isinstance(failure, Failed) and (retry := self._park(collection, failure, parked)):
            return retry
        evidence, plan = collection.evidence, collection.plan
        if can_be_scored or _has_replies(evidence, plan):
            return evidence
        if failure:
            reason, why = failure.reason if isinstance(failure, Rejected) else "llm_failed", str(failure)
        elif plan.samples:
            reason, why = (
                "no_samples",
                "every sample was empty or cut off; try a higher BSDETECTOR_MAX_TOKENS",
            )
        else:
            reason, why = "no_evidence", "there is nothing to check it against"
        return await unscored(evidence, reason, why, self._settings)

    def _park(self, collection: Collection, failure: Failed, parked: RetryEvent | None) -> RetryEvent | None:
        """None once it has used up its attempts. An outage uses none, however long it lasts."""
        rounds, attempts = (parked.rounds, parked.attempts) if parked else (0, 0)
        if (
            parked
            and failure.others_answered_at
            and failure.others_answered_at > parked.parked_at.timestamp()
        ):
            attempts += 1
        if not self._can_park or attempts >= self._settings.retry_attempts:
            return None
        now = datetime.now(UTC)
        delay = min(self._settings.retry_delay * 2 ** min(rounds, 20), LONGEST_RETRY_DELAY)
        response = collection.progress()
        return RetryEvent(
            id=response.id,
            response=response,
            rounds=rounds + 1,
            attempts=attempts,
            parked_at=now,
            not_before=now + timedelta(seconds=delay),
            cause=str(failure),
            usage=collection.evidence.usage,
        )


def _first_look(response: ResponseEvent, plan: Plan) -> _FirstLook:
    evidence = read_evidence(response, plan)
    declines = not response.tool_calls and is_refusal(evidence.response, evidence.prompt)
    has_replies = _has_replies(evidence, plan)
    # Finding the signals that fit is slow, so it is done only where it decides something.
    signals = usable(ParsedResponse(evidence, plan)) if declines or not has_replies else []
    return _FirstLook(
        evidence,
        # "I found nothing" is right or wrong where there is a context to find things in.
        is_refusal=response.refused or (declines and ClaimGrounding not in signals),
        can_be_scored=has_replies or any(signal.needs != "reflections" for signal in signals),
    )


def _has_replies(evidence: EvidenceEvent, plan: Plan) -> bool:
    """Whether the LLM's replies make a score. Verdicts alone do only where the plan asked for no samples."""
    return bool(evidence.samples or (evidence.reflections and not plan.samples))


def _precedence(failure: LlmError) -> int:
    """An outage outranks a failure that may pass, which outranks one that will not."""
    return 2 if isinstance(failure, Rejected) else 1 if isinstance(failure, Failed) else 0
