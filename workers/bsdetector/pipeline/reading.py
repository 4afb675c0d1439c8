"""Reading a response event, and the raw replies that it brings, as evidence. Nothing here calls an LLM."""

from typing import Any

from bsdetector.pipeline.context import with_context
from bsdetector.pipeline.prompts import PROMPT_VERSION
from bsdetector.scoring.plan import Plan
from bsdetector.scoring.replies.answers import final_answer
from bsdetector.scoring.replies.structured import canonical_json, render_calls
from bsdetector.scoring.replies.thinking import shown_text, strip_thinking
from bsdetector.scoring.replies.verdicts import parse_verdict
from bsdetector.scoring.response import ParsedResponse
from bsdetector.scoring.signals.grounding import claims_to_ground, is_grounded_by_claim
from bsdetector.scoring.text.conversation import question_of, render_tool_calls
from bsdetector_schemas import Candidate, EvidenceEvent, PlanOverrides, Reflection, Reply, ResponseEvent


def read_response(event: ResponseEvent, plan: Plan) -> ParsedResponse:
    """The response with its context and its usable replies. Those that it lacks count as missing."""
    samples = read_samples(event.samples)[: plan.samples]
    verdicts = (read_reflection(text, event.response) for text in event.reflections)
    reflections = [found for found in verdicts if found][: plan.reflections]
    keeps_order = event.tool_calls and plan.method == "plus"  # Its paths follow the calls' own order.
    evidence = evidence_of(
        event,
        plan.overrides,
        response=render_calls(event.tool_calls, shown_text(event.response))
        if keeps_order
        else shown_answer(event),
        samples=samples,
        reflections=reflections,
        candidates=read_candidates(event.candidates) if plan.best_answer else None,
        missing_samples=plan.samples - len(samples),
        missing_reflections=plan.reflections - len(reflections),
        tools=(event.tools or []) if event.tool_calls else [],
    )
    response = ParsedResponse(evidence, plan)
    response.evidence = with_context(event, response)
    return response


def evidence_of(event: ResponseEvent, plan: PlanOverrides | None, **fields: Any) -> EvidenceEvent:
    """Evidence with these `fields`, and with those that take no reading of the event's texts."""
    return EvidenceEvent(
        **{name: getattr(event, name) for name in ("id", "model", "labels", "timestamp", "traceparent")},
        prompt=question_of(event.conversation),
        prompt_version=PROMPT_VERSION,
        flags=[f"missing_{name}" for name in event.missing_from_log],
        plan=plan,
        **fields,
    )


def has_claims_to_ground(event: ResponseEvent, plan: Plan) -> bool:
    """Whether scoring the response takes the checker, samples aside."""
    response = read_response(event, plan)
    return is_grounded_by_claim(response) and bool(claims_to_ground(response).all)


def shown_answer(event: ResponseEvent) -> str:
    """The response without its thinking, or its tool calls as JSON."""
    return render_tool_calls(event.tool_calls) if event.tool_calls else shown_text(event.response)


def read_samples(texts: list[str]) -> list[Reply]:
    """The sampled replies that have a final answer, each with that answer."""
    replies = []
    for text in texts:
        whole = strip_thinking(text)
        if answer := whole if canonical_json(whole) else final_answer(text):
            replies.append(Reply(text=whole, answer=answer))
    return replies


def read_reflection(text: str, judged: str = "") -> Reflection | None:
    """A reply with its verdict, or None if it gives none."""
    value = parse_verdict(text, judged)
    return None if value is None else Reflection(value=value, text=strip_thinking(text))


def read_candidates(texts: list[str]) -> list[Candidate]:
    """The replies that are not empty, without their thinking."""
    return [Candidate(answer=answer) for answer in map(shown_text, texts) if answer]
