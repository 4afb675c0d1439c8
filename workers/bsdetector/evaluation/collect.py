"""Collecting the evidence that a case lacks: its answer, samples, reflections and candidates."""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from bsdetector.evaluation.cases import Case
from bsdetector.evaluation.journal import Journal
from bsdetector.evaluation.sampling import Metered, plan_of, sample
from bsdetector.pipeline.context import as_asked
from bsdetector.pipeline.failures import Rejected
from bsdetector.pipeline.prompts import PROMPT_VERSION
from bsdetector.pipeline.protocols import ChatRequest, Choice
from bsdetector.pipeline.reading import read_reflection
from bsdetector.pipeline.requests import Requests
from bsdetector.scoring.replies.thinking import strip_thinking
from bsdetector.scoring.text.conversation import render_tool_calls, with_instruction
from bsdetector.settings import Settings
from bsdetector_schemas import EvidenceEvent, Usage

_SHORT_ANSWER = "Reply with the answer alone, and no explanation."


@dataclass(frozen=True)
class Step:
    """Some calls for one case. Once they are made, `asked` goes into its record."""

    purpose: str
    asked: dict[str, int]
    run: Callable[[Case, Metered], Awaitable[object]]


@dataclass(frozen=True)
class Collector:
    """Asks the LLM for what each case's plan needs, and saves the replies in the journal."""

    settings: Settings
    journal: Journal
    other_k: Sequence[int]
    baselines: bool | None
    """Whether to ask for the baselines' samples. None asks for rows with no samples and no escalation."""

    def steps(self, case: Case) -> list[Step]:
        """What the case still needs."""
        event, plan = case.event, replace(plan_of(case.event, self.settings), **case.limits)
        have = Counter(
            samples=sum(1 for text in event.samples if strip_thinking(text)),
            reflections=sum(1 for text in event.reflections if read_reflection(text)),
            candidates=0 if plan.reflections else len(event.candidates),
        )
        have |= Counter(case.extras.asked)
        steps = [Step("scoring", {"samples": plan.samples, "reflections": plan.reflections}, self._sample)]
        if 0 < plan.samples < (most := max(self.other_k, default=0)):
            steps.append(
                Step("baselines", {"samples": most}, partial(self._sample, samples=most, reflections=0))
            )
        if self.baselines or (self.baselines is None and not (case.brings_samples or plan.escalate)):
            steps.append(Step("baselines", {"plain_samples": plan.samples}, self._sample_plainly))
        if plan.best_answer:
            asked = {"candidates": plan.candidates, f"{plan.method}_verdicts": plan.reflections}
            steps.append(Step("best_answer", asked, self._try_candidates))
        needed = [step for step in steps if any(have[name] < count for name, count in step.asked.items())]
        return needed if case.answered else [Step("answers", {}, self._answer), *needed]

    async def collect(self, case: Case, llm: Metered) -> None:
        """Takes the steps. Those that finish are saved, even if a later one raises or is cancelled."""
        finished, extras = False, case.extras
        try:
            for step in self.steps(case):
                meter = Metered(llm)
                try:
                    with suppress(Rejected):  # The meters have kept it.
                        await step.run(case, meter)
                finally:
                    if meter.usage.calls:
                        extras.usage[step.purpose] = extras.usage.get(step.purpose, Usage()) + meter.usage
                        extras.prompt_version = PROMPT_VERSION
                finished = finished or bool(meter.usage.calls) or not meter.failures
                if meter.failures or not case.answered:
                    return
                extras.asked |= {name: max(n, extras.asked.get(name, 0)) for name, n in step.asked.items()}
        finally:
            if finished and case.answered:
                self.journal.add(case.entry())

    async def _answer(self, case: Case, llm: Metered) -> None:
        plain = self._plain_request(case, llm, 1)
        request = replace(plain, temperature=0.0, options=plain.options | {"logprobs": True})
        for choice in await llm.ask(case.event.id, request):
            _update(case, response=choice.text, model=case.event.model or request.model)
            case.extras.logprobs = list(choice.logprobs) if choice.logprobs else None
            case.answered = True

    async def _sample_plainly(self, case: Case, llm: Metered) -> None:
        wanted = plan_of(case.event, self.settings).samples - len(case.extras.plain_samples)
        case.extras.plain_samples += await self._plain_replies(case, llm, wanted)

    async def _try_candidates(self, case: Case, llm: Metered) -> None:
        wanted = plan_of(case.event, self.settings).candidates - len(case.event.candidates)
        _update(case, candidates=case.event.candidates + await self._plain_replies(case, llm, wanted))
        if not case.event.candidates:
            return
        # The counts are those that it has, so that only the candidates' reflections are asked for.
        have = {"samples": len(case.event.samples), "candidates": len(case.event.candidates)}
        evidence = await self._sample(case, llm, best_answer=True, **have)
        for candidate in (evidence.candidates if evidence else None) or ():
            if candidate.reflections:
                case.extras.candidate_reflections[candidate.answer] = candidate.reflections

    async def _sample(self, case: Case, llm: Metered, **changes: int) -> EvidenceEvent | None:
        evidence = await sample(case.event, self.settings, llm, **{"best_answer": False} | changes)
        if not isinstance(evidence, EvidenceEvent):
            return None
        _update(
            case,
            samples=_extended(case.event.samples, [each.text for each in evidence.samples]),
            reflections=_extended(case.event.reflections, [each.text or "" for each in evidence.reflections]),
        )
        return evidence

    async def _plain_replies(self, case: Case, llm: Metered, n: int) -> list[str]:
        """Nothing for a response with no samples, such as a refusal, since it gets no score."""
        if n <= 0 or not case.event.samples:
            return []
        choices = await llm.ask(case.event.id, self._plain_request(case, llm, n))
        return [_text(choice) for choice in choices if not choice.cut_off and strip_thinking(_text(choice))]

    def _plain_request(self, case: Case, llm: Metered, n: int) -> ChatRequest:
        event = as_asked(case.event, plan_of(case.event, self.settings))
        request = Requests(event, event.response, llm.resolve(event.model), self.settings).candidates(n)
        if not case.extras.short_answers:
            return request
        return replace(request, messages=with_instruction(request.messages, _SHORT_ANSWER))


def _update(case: Case, **fields: Any) -> None:
    case.event = case.event.model_copy(update=fields)


def _text(choice: Choice) -> str:
    return render_tool_calls(choice.tool_calls) if choice.tool_calls else choice.text


def _extended(own: list[str], used: list[str]) -> list[str]:
    """A row's own replies, and then those of the sampler's that are new."""
    new = Counter(used) - Counter(map(strip_thinking, own))
    added = []
    for text in reversed(used):
        if new[text]:
            new[text] -= 1
            added.append(text)
    return own + added[::-1]
