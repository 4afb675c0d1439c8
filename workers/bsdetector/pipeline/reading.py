"""Reading a response event, and the raw replies that it brings, as evidence. Nothing here calls an LLM."""

from bsdetector.pipeline.context import passages_of, stored
from bsdetector.pipeline.prompts import PROMPT_VERSION
from bsdetector.scoring.plan import Plan
from bsdetector.scoring.replies.answers import final_answer
from bsdetector.scoring.replies.structured import canonical_json, render_calls
from bsdetector.scoring.replies.thinking import shown_text, strip_thinking
from bsdetector.scoring.replies.verdicts import parse_verdict
from bsdetector.scoring.signals import usable
from bsdetector.scoring.signals.base import ParsedResponse
from bsdetector.scoring.signals.grounding import ClaimGrounding
from bsdetector.scoring.text.conversation import question_of, render_tool_calls
from bsdetector_schemas import Candidate, EvidenceEvent, Reflection, Reply, ResponseEvent


def read_evidence(event: ResponseEvent, plan: Plan) -> EvidenceEvent:
    """The event's usable replies, up to the plan's counts. Those that it lacks count as missing."""
    samples = read_samples(event.samples)[: plan.samples]
    verdicts = (read_reflection(text, event.response) for text in event.reflections)
    reflections = [found for found in verdicts if found][: plan.reflections]
    prompt = question_of(event.conversation)
    context, roles, unread = stored(passages_of(event, plan), prompt)
    response = shown_answer(event)
    if event.tool_calls and plan.method == "plus":  # Its paths follow the calls' own order.
        response = render_calls(event.tool_calls, shown_text(event.response))
    return EvidenceEvent(
        id=event.id,
        model=event.model,
        labels=event.labels,
        timestamp=event.timestamp,
        traceparent=event.traceparent,
        prompt=prompt,
        response=response,
        samples=samples,
        reflections=reflections,
        candidates=read_candidates(event.candidates) if plan.best_answer else None,
        missing_samples=plan.samples - len(samples),
        missing_reflections=plan.reflections - len(reflections),
        prompt_version=PROMPT_VERSION,
        flags=[f"missing_{name}" for name in event.missing_from_log],
        plan=plan.overrides,
        context=context,
        context_roles=roles,
        unread_context=unread,
        tools=(event.tools or []) if event.tool_calls else [],
    )


def has_claims_to_ground(event: ResponseEvent, plan: Plan) -> bool:
    """Whether scoring the response takes the checker, samples aside."""
    parsed = ParsedResponse(read_evidence(event, plan), plan)
    return ClaimGrounding in usable(parsed) and bool(ClaimGrounding(parsed).checks())


def shown_answer(event: ResponseEvent) -> str:
    """The response without its thinking, or its tool calls as JSON."""
    return render_tool_calls(event.tool_calls) if event.tool_calls else shown_text(event.response)


def read_samples(texts: list[str]) -> list[Reply]:
    """The sampled replies that have a final answer."""
    return [reply for reply in map(read_sample, texts) if reply]


def read_sample(text: str) -> Reply | None:
    """A sampled reply with its final answer, or None if it has none."""
    whole = strip_thinking(text)
    answer = whole if canonical_json(whole) else final_answer(text)
    return Reply(text=whole, answer=answer) if answer else None


def read_reflection(text: str, judged: str = "") -> Reflection | None:
    """A reply with its verdict, or None if it gives none."""
    value = parse_verdict(text, judged)
    return None if value is None else Reflection(value=value, text=strip_thinking(text))


def read_candidates(texts: list[str]) -> list[Candidate]:
    """The replies that are not empty, without their thinking."""
    return [Candidate(answer=answer) for answer in map(shown_text, texts) if answer]
