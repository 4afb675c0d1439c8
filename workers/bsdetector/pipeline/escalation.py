"""Asking the LLM only about the responses that the free signals leave in doubt.

The sampler defers such a response: its evidence goes through the other stages with no call made. If the
combiner finds it in doubt, it sends the response back to the sampler, through the retry topic.
"""

from datetime import UTC, datetime

from bsdetector.isolation import isolated
from bsdetector.pipeline.reading import read_response
from bsdetector.scoring.plan import Plan
from bsdetector.scoring.response import ParsedResponse
from bsdetector.settings.scoring import ScoringSettings
from bsdetector_schemas import EvidenceEvent, PlanOverrides, ResponseEvent, RetryEvent

ESCALATED = "escalated"
"""The `cause` of the retry event, and the flag of the result."""


def deferred(response: ResponseEvent, evidence: EvidenceEvent, plan: Plan) -> EvidenceEvent:
    """Evidence that holds the whole response in place of its own texts, which `restored` reads again."""
    as_read = {"samples": len(evidence.samples), "reflections": len(evidence.reflections)}
    as_read_by = (plan.overrides or PlanOverrides()).model_copy(
        update=as_read | {"context": plan.context, "best_answer": False}
    )
    return EvidenceEvent(
        id=evidence.id,
        prompt="",
        response="",
        samples=[],
        prompt_version=evidence.prompt_version,
        plan=as_read_by,
        deferred=response,
    )


async def restored(evidence: EvidenceEvent, plan: Plan, settings: ScoringSettings) -> ParsedResponse:
    """The response with the texts of its evidence, whether or not it was deferred. Raises `OverLimit`."""
    if evidence.deferred is None:
        return ParsedResponse(evidence, plan)
    return await isolated(settings, read_response, evidence.deferred, plan)


def escalated(response: ResponseEvent) -> RetryEvent:
    """The event that sends a response back to the sampler at once."""
    now = datetime.now(UTC)
    return RetryEvent(
        id=response.id,
        response=response,
        rounds=0,
        attempts=0,
        parked_at=now,
        not_before=now,
        cause=ESCALATED,
    )
