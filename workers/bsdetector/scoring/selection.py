"""Best answer: the most confident of a response and its candidates."""

from collections.abc import Sequence

from bsdetector.scoring.fusion import Fusion, signal_values
from bsdetector.scoring.matching.kinds import same_answer
from bsdetector.scoring.matching.reading import Answer, Question
from bsdetector.scoring.paper import PaperComparer
from bsdetector.scoring.plan import Plan
from bsdetector.scoring.replies.answers import final_answer
from bsdetector.scoring.replies.refusal import is_refusal
from bsdetector.scoring.replies.thinking import strip_thinking
from bsdetector_schemas import BestAnswer, Candidate, EvidenceEvent, Method, Reply, ScoredEvent


def distinct_candidates(prompt: str, response: str, candidates: Sequence[str], method: Method) -> list[int]:
    """The positions of the candidates that need reflections of their own.

    The rest are refusals, or give the answer of the response or of an earlier candidate.
    """
    firsts = _first_matches(prompt, response, candidates, method)
    return [position for position, first in enumerate(firsts) if first == position]


def as_response(candidate: Candidate, evidence: EvidenceEvent) -> EvidenceEvent:
    """The evidence with a candidate in the response's place. Its verdicts are added by `best_answer`.

    A candidate that is itself a sample cannot vouch for itself, so the response takes that one place.
    """
    samples = list(evidence.samples)
    for position, sample in enumerate(samples):
        if strip_thinking(sample.text) == strip_thinking(candidate.answer):
            samples[position] = Reply(text=evidence.response, answer=final_answer(evidence.response))
            break
    return evidence.model_copy(update={"response": candidate.answer, "samples": samples, "reflections": []})


def best_answer(event: ScoredEvent, confidence: float, plan: Plan, fused: Fusion) -> BestAnswer:
    """The most confident answer. `confidence` is the response's, which wins a tie."""
    evidence = event.evidence
    candidates = evidence.candidates or []
    best = BestAnswer(answer=evidence.response, confidence=confidence, changed=False)
    texts = [candidate.answer for candidate in candidates]
    firsts = _first_matches(evidence.prompt, evidence.response, texts, event.method)
    measured = zip(event.candidate_signals or [{}] * len(texts), event.candidate_comparisons, strict=True)
    for text, first, own in zip(texts, firsts, measured, strict=True):
        signals = {} if first is None else signal_values(*own, candidates[first].reflections, plan)
        if signals and (rival := fused(signals)) > best.confidence:
            best = BestAnswer(answer=text, confidence=rival, changed=True)
    return best


def _first_matches(prompt: str, response: str, candidates: Sequence[str], method: Method) -> list[int | None]:
    """For each candidate, the first that gives its answer; None if that is the response's, or no answer."""
    question = Question(prompt)
    texts = [response, *candidates]
    answers = [Answer.of_response(text, question) for text in texts]

    def same(one: int, other: int) -> bool:
        if method == "paper":
            return PaperComparer(texts[one], texts[other]).match
        return same_answer(answers[one], answers[other]) is True

    distinct = [0]
    firsts: list[int | None] = []
    for position, text in enumerate(candidates, start=1):
        if not text.strip() or is_refusal(text, prompt):
            firsts.append(None)
            continue
        first = next((earlier for earlier in distinct if same(earlier, position)), position)
        if first == position:
            distinct.append(position)
        firsts.append(first - 1 if first else None)
    return firsts
