"""Stopping once the samples still to come cannot change the alert. It uses matches alone, and no model."""

from collections.abc import Sequence

from bsdetector.scoring.fusion import alert_reasons
from bsdetector.scoring.matching.kinds import agreement_by_rule
from bsdetector.scoring.paper import PaperComparer, combine
from bsdetector.scoring.response import Form, ParsedResponse
from bsdetector.scoring.signals import has_free_signal, planned
from bsdetector.scoring.signals.claim_consistency import is_compared_by_claim


def can_stop_early(parsed: ParsedResponse) -> bool:
    """Whether the paper's formula alone gives the confidence, so that some samples can settle the alert."""
    evidence, plan = parsed.evidence, parsed.plan
    # The rules that bound a sample's agreement know neither a plan's field rules nor a tool's defaults.
    if plan.ignore_fields or plan.unordered_fields or evidence.tools or evidence.candidates is not None:
        return False
    if plan.method == "paper":
        return True
    if parsed.form in (Form.SQL, Form.CODE) or (parsed.form is Form.PROSE and is_compared_by_claim(parsed)):
        return False
    of_samples = {signal.name for signal in planned(plan) if signal.needs == "samples"}
    return of_samples <= {"consistency"} and not has_free_signal(parsed)


def bounds(
    lowest: Sequence[float], highest: Sequence[float], unseen: int, verdicts: Sequence[float], beta: float
) -> tuple[float, float]:
    """The range of C, given the range of each o_i so far and a number of samples not yet seen."""
    low, high = [*lowest, *[0.0] * unseen], [*highest, *[1.0] * unseen]
    return combine(low, verdicts, beta), combine(high, verdicts, beta)


def samples_to_request(parsed: ParsedResponse, k: int, threshold: float) -> int:
    """The fewest further samples, of `k` in all, that could settle the alert; 0 once it is settled.

    A score needs one sample, so it is never 0 before there is one, unless `k` is. Once it is 0, the score of
    the samples so far raises the alert that all `k` would, whatever the rest and the NLI model say.
    """
    plan, samples_so_far = parsed.plan, parsed.evidence.samples
    verdicts = [reflection.value for reflection in parsed.evidence.reflections]
    unseen = k - len(samples_so_far)
    ranges = _agreement_ranges(parsed)
    lowest = [low for low, _ in ranges]
    highest = [high for _, high in ranges]

    def alerts(confidence: float) -> bool:
        return bool(alert_reasons(confidence, verdicts, threshold, plan.alert_on_reflections))

    match = (1.0, 1.0)
    mismatch = (0.0, plan.alpha if plan.method == "paper" else 0.0)
    for more in range(0 if samples_so_far else 1, unseen):
        for low, high in (match, mismatch):
            ends = bounds(lowest + [low] * more, highest + [high] * more, unseen - more, verdicts, plan.beta)
            if alerts(ends[0]) == alerts(ends[1]):
                return more
    return max(unseen, 0)


def _agreement_ranges(parsed: ParsedResponse) -> list[tuple[float, float]]:
    """What each o_i can be, before the NLI model has spoken."""
    evidence, plan = parsed.evidence, parsed.plan
    if plan.method == "paper":
        matches = [PaperComparer(evidence.response, sample.answer).match for sample in evidence.samples]
        return [(1.0, 1.0) if match else (0.0, plan.alpha) for match in matches]
    found = [agreement_by_rule(parsed.answer, sample) for sample in parsed.samples]
    return [(0.0, 1.0) if value is None else (value, value) for value in found]
