"""Scoring a case in every way that is compared: both methods, the paper's baselines, and its ablations."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, NamedTuple

from bsdetector.evaluation.cases import Case
from bsdetector.evaluation.labels import gives_gold, is_number, last_number
from bsdetector.evaluation.outcomes import Outcome
from bsdetector.evaluation.results import Result
from bsdetector.evaluation.sampling import plan_of, sample
from bsdetector.pipeline.escalation import ESCALATED
from bsdetector.pipeline.thresholds import DEFAULT_THRESHOLDS
from bsdetector.runners.in_process import Pipeline
from bsdetector.scoring.calibration import WEIGHTED
from bsdetector.scoring.early_stop import can_stop_early, samples_to_request
from bsdetector.scoring.fusion import alert_reasons, fuse
from bsdetector.scoring.matching.kinds import same_answer
from bsdetector.scoring.matching.reading import Answer, Question
from bsdetector.scoring.paper import agreement, combine
from bsdetector.scoring.plan import Plan
from bsdetector.scoring.replies.answers import final_answer
from bsdetector.scoring.signals.base import ParsedResponse
from bsdetector.settings import Settings
from bsdetector_schemas import ConfidenceEvent, EvidenceEvent, Method, RetryEvent, Usage

METHODS: tuple[Method, ...] = ("plus", "paper")

_NO_PLAIN_SAMPLES = "no row has samples without chain of thought; --baselines asks for them"
_WORD = re.compile(r"\w+")


def detectors(other_k: Sequence[int]) -> dict[str, str | None]:
    """Each detector's name, with why it may be unavailable; None if it is then not worth a mention."""
    by_k = {f"{method}_k{k}": f"no row has {k} samples" for method in METHODS for k in other_k}
    return {
        "plus": None,
        "paper": "no row has the evidence that the paper's method needs",
        "temperature_sampling": _NO_PLAIN_SAMPLES,
        "reflection_only": "no row has a reflection",
        "likelihood": "no row has logprobs",
        "number_agreement": None,
        "plus_no_reflection": None,
        "paper_no_reflection": None,
        "paper_no_chain_of_thought": _NO_PLAIN_SAMPLES,
        "paper_jaccard": None,
        "paper_nli_only": None,
        **by_k,
    }


class _Scored(NamedTuple):
    parsed: ParsedResponse
    event: ConfidenceEvent

    @property
    def is_plain(self) -> bool:
        """Whether the paper's formula gave its confidence, so that the score of fewer samples follows."""
        return bool(self.event.samples) and WEIGHTED not in self.event.flags and can_stop_early(self.parsed)


@dataclass(frozen=True)
class Scoring:
    """Runs the stages on a case's saved evidence, once for each variant of its plan. It calls no LLM."""

    pipeline: Pipeline
    """The NLI stage and the combiner."""
    settings: Settings
    other_k: Sequence[int]

    async def __call__(self, case: Case) -> Outcome:
        """The case must have a response."""
        plan = replace(plan_of(case.event, self.settings), **case.limits)
        own = await self._run(case, best_answer=plan.best_answer)
        event = own.event if isinstance(own, _Scored) else own
        truth = case.truth.shifted(max(0, case.event.response.rfind(event.response or "")))
        truth = truth._replace(correct=bool(truth.of(event.prompt, event.response)))
        outcome = Outcome.of(case.dataset, Result(event, truth), case.extras.usage)
        outcome.free_alert, outcome.has_candidates = case.free_alert, bool(case.event.candidates)
        if isinstance(own, _Scored):
            methods = {plan.method: own}
            for method in set(METHODS) - {plan.method}:
                # The threshold in force is on the scale of the plan's own method.
                other = await self._run(case, method=method, threshold=DEFAULT_THRESHOLDS[method])
                methods |= {method: other} if isinstance(other, _Scored) else {}
            scores = await self._scores(case, methods)
            outcome.scores |= {name: round(value, 12) for name, value in scores.items() if value is not None}
            outcome.alerts = {method: each.event.alert for method, each in methods.items()}
            outcome.early_stop = _early_stop(own)
        if plan.best_answer and case.truth.gold:
            outcome.answers_right = _answers_right(case, event)
        return outcome

    async def try_free_signals(self, case: Case) -> None:
        """Does what escalation does before any call: it settles the case, or marks it as escalated."""
        made = await sample(case.event, self.settings, escalate=True)
        if not (isinstance(made, EvidenceEvent) and made.deferred and made.plan):
            return
        limits = {"samples": made.plan.samples, "reflections": made.plan.reflections, "best_answer": False}
        first, *_ = (
            each for each in await self.pipeline.run(made) if isinstance(each, ConfidenceEvent | RetryEvent)
        )
        if isinstance(first, ConfidenceEvent):
            case.free_alert, case.limits = first.alert, limits
        else:
            free = await self._run(case, **limits)
            case.free_alert, case.escalated = isinstance(free, _Scored) and free.event.alert, True

    async def _run(self, case: Case, **changes: Any) -> _Scored | ConfidenceEvent:
        """The case's score under its plan with `changes`, or else its `unscored` result."""
        made = await sample(case.event, self.settings, None, **{"best_answer": False} | case.limits | changes)
        if not isinstance(made, EvidenceEvent):
            assert isinstance(made, ConfidenceEvent)
            return made
        extras, plan = case.extras, Plan.of(self.settings, made.plan)
        verdicts = {text: found[: plan.reflections] for text, found in extras.candidate_reflections.items()}
        saved = {
            "candidates": made.candidates
            and [
                each.model_copy(update={"reflections": verdicts.get(each.answer, [])})
                for each in made.candidates
            ],
            "flags": [*made.flags, ESCALATED] if case.escalated else made.flags,
            "usage": Usage() if case.limits else extras.usage.get("scoring", Usage()),
            "sampled_model": case.asked_model if extras.usage and not case.limits else None,
            "prompt_version": extras.prompt_version or made.prompt_version,
        }
        events = await self.pipeline.run(made.model_copy(update=saved))
        event = next(each for each in events if isinstance(each, ConfidenceEvent))
        parsed = ParsedResponse(made.model_copy(update={"candidates": None}), plan)
        return event if event.confidence is None else _Scored(parsed, event)

    async def _scores(self, case: Case, methods: dict[Method, _Scored]) -> dict[str, float | None]:
        scores: dict[str, float | None] = {}
        for method, scored in methods.items():
            signals = dict(scored.event.signals)
            scores[method] = scored.event.confidence
            scores["reflection_only"] = signals.pop("reflection", None)
            if signals and scores["reflection_only"] is not None:
                scores[f"{method}_no_reflection"] = fuse(signals, scored.parsed.plan.beta)
            for k in self.other_k:
                scores[f"{method}_k{k}"] = await self._with_k(case, scored, k)
        if case.extras.logprobs:
            scores["likelihood"] = min(1.0, math.exp(fmean(case.extras.logprobs)))
        if (paper := methods.get("paper")) and paper.event.samples:
            scores["paper_nli_only"] = fmean(each.similarity for each in paper.event.samples)
            scores["paper_jaccard"] = _with_jaccard(paper)
            scores["number_agreement"] = _number_agreement(paper.parsed.evidence, case.truth.gold)
        if case.extras.plain_samples and not case.limits:
            event = case.event.model_copy(update={"samples": case.extras.plain_samples})
            plain = await self._run(replace(case, event=event), method="paper")
            if isinstance(plain, _Scored) and plain.event.samples:
                scores["paper_no_chain_of_thought"] = plain.event.confidence
                scores["temperature_sampling"] = fmean(each.similarity for each in plain.event.samples)
        return scores

    async def _with_k(self, case: Case, scored: _Scored, k: int) -> float | None:
        """None if the case has fewer samples, unless that is because some were asked for and unusable."""
        if not scored.event.samples or max(len(case.event.samples), case.extras.asked.get("samples", 0)) < k:
            return None
        if k <= scored.parsed.plan.samples and scored.is_plain:
            return _with_first(k, scored)
        again = await self._run(case, method=scored.event.method, samples=k)
        return again.event.confidence if isinstance(again, _Scored) else None


def _with_first(k: int, scored: _Scored) -> float:
    plan, event = scored.parsed.plan, scored.event
    return combine([agreement(each, plan.alpha) for each in event.samples[:k]], _verdicts(event), plan.beta)


def _with_jaccard(paper: _Scored) -> float:
    plan, response = paper.parsed.plan, paper.parsed.evidence.response
    agreements = [
        1.0 if each.match else plan.alpha * jaccard(response, each.answer or "")
        for each in paper.event.samples
    ]
    return combine(agreements, _verdicts(paper.event), plan.beta)


def _early_stop(scored: _Scored) -> tuple[int, bool]:
    evidence, plan, event = scored.parsed.evidence, scored.parsed.plan, scored.event
    samples, threshold, used = evidence.samples, event.threshold or 0, 0
    if not scored.is_plain:
        return len(event.samples), event.alert
    while more := samples_to_request(
        ParsedResponse(evidence.model_copy(update={"samples": samples[:used]}), plan), len(samples), threshold
    ):
        used += more
    reasons = alert_reasons(_with_first(used, scored), _verdicts(event), threshold, plan.alert_on_reflections)
    return used, bool(reasons)


def jaccard(first: str, second: str) -> float:
    """The share of all their words that both texts have."""
    one, other = set(_WORD.findall(first.casefold())), set(_WORD.findall(second.casefold()))
    return len(one & other) / len(one | other) if one | other else 0.0


def majority_vote(prompt: str, answers: Sequence[str]) -> str:
    """The answer that most of the others match. The first wins a tie."""
    question = Question(prompt)
    read = [Answer.of_response(text, question) for text in answers]
    votes = [sum(same_answer(one, other) is True for other in read) for one in read]
    return answers[votes.index(max(votes))]


def _verdicts(event: ConfidenceEvent) -> list[float]:
    return [reflection.value for reflection in event.reflections]


def _number_agreement(evidence: EvidenceEvent, gold: Sequence[str]) -> float | None:
    """The share of samples that end on the response's last number, where the gold answer is a number."""
    question = Question(evidence.prompt)
    if not gold or not all(is_number(Answer(text, question)) for text in gold):
        return None
    number = last_number(Answer(final_answer(evidence.response), question))
    numbers = [last_number(Answer(each.answer, question)) for each in evidence.samples]
    return 0.0 if number is None else numbers.count(number) / len(numbers)


def _answers_right(case: Case, event: ConfidenceEvent) -> dict[str, bool]:
    """All three are graded by `gold`, since `correct` speaks only of the response."""
    prompt, response = event.prompt or "", event.response or ""
    answers = {
        "response": response,
        "best_answer": (event.best_answer.answer if event.best_answer else None) or response,
        "majority_vote": majority_vote(prompt, [response, *case.event.candidates]),
    }
    return {name: gives_gold(prompt, text, case.truth.gold) for name, text in answers.items()}
