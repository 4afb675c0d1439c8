"""Grounding by the checker: how well the context supports each claim. It needs no LLM."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean

from bsdetector.scoring.claims import UNREAD, Claim, Claims, field_texts
from bsdetector.scoring.fields.tree import read_fields
from bsdetector.scoring.pairs import Relations
from bsdetector.scoring.paper import rounded
from bsdetector.scoring.programs.source import sql_in, sql_of
from bsdetector.scoring.replies.structured import TEXT_BESIDE_CALLS, are_calls, json_spans
from bsdetector.scoring.signals.base import Measurement, ParsedResponse, Signal
from bsdetector.scoring.signals.fields import json_of
from bsdetector.scoring.signals.programs import code_of
from bsdetector_schemas.evidence import SOURCES
from nli_onnx import Check, Finding, Passage
from nli_onnx.sentences import Span

CALIBRATION = (1.5, 0.6, 0.5)
"""An intercept and two weights for `features`, from `training.calibrate`."""

_SUREST = 1e-6


class ClaimGrounding(Signal):
    """Has the checker judge every sentence and JSON value. The signal is the confidence of the worst.

    SQL and the arguments of tool calls have exact checks of their own, so only their prose is judged.
    """

    name = "grounding"
    needs = "context"
    joins = True

    @classmethod
    def fits(cls, parsed: ParsedResponse) -> bool:
        """With no source, the conversation is a context for tool calls and SQL, but not for their prose."""
        evidence = parsed.evidence
        if parsed.plan.context == "prompt" or not set(SOURCES).isdisjoint(evidence.roles):
            return True
        return not (are_calls(json_of(parsed)) or sql_in(evidence.response))

    def __init__(self, parsed: ParsedResponse) -> None:
        super().__init__(parsed)
        evidence = parsed.evidence
        self._claims = _claims_of(parsed)
        self._read = self._claims.within_limits()
        passages = (Passage(*each) for each in zip(evidence.passages, evidence.roles, strict=True))
        self._check = self._claims.check(self._read, (each for each in passages if each.role != "assistant"))

    def checks(self) -> list[Check]:
        return [self._check] if self._read else []

    def measure(self, relations: Relations) -> Measurement:
        flags = ["context_unread"] if self.parsed.evidence.unread_context else []
        if not self._read:
            return Measurement(None, flags=flags)
        findings = relations[self._check]
        values = confidences(findings)
        parts = list(map(Claim.scored, self._read, values, findings))
        value = min(values)
        if len(self._read) < len(self._claims.all):
            value, flags = min(value, UNREAD), [*flags, "claims_unread"]
        return Measurement(value, parts if self.parsed.has_parts else (), flags=flags)


def features(findings: Sequence[Finding]) -> list[tuple[float, float, float]]:
    """What `CALIBRATION` weighs for each claim: its own risk, and how much of the response is in doubt."""
    extent = _log_odds(fmean(each.extent for each in findings))
    return [(1, _log_odds(1 - each.entailment), extent) for each in findings]


def confidences(findings: Sequence[Finding]) -> list[float]:
    """Each claim's confidence. A doubt counts for less among many sound claims, so length is no risk."""
    sums = (sum(a * b for a, b in zip(CALIBRATION, each, strict=True)) for each in features(findings))
    return [rounded(1 / (1 + math.exp(each))) for each in sums]


def _log_odds(chance: float) -> float:
    return math.log(max(chance, _SUREST) / max(1 - chance, _SUREST))


def _claims_of(parsed: ParsedResponse) -> Claims:
    response, data = parsed.evidence.response, json_of(parsed)
    if are_calls(data) and response.startswith("["):
        claims = Claims(response, without=json_spans(response))
        claims.add_fields([(f"/0/{TEXT_BESIDE_CALLS}", str(data[0].get(TEXT_BESIDE_CALLS, "")))])
    elif data is not None and (spans := json_spans(response)):
        claims = Claims(response, without=spans[-1:])
        claims.add_fields(field_texts(read_fields(data, {}, parsed.plan.ignore_fields)))
    else:
        claims = Claims(response, without=list(_queries(parsed)))
    return claims


def _queries(parsed: ParsedResponse) -> Iterator[Span]:
    blocks, end = code_of(parsed), 0
    for block in blocks if sql_of(blocks) else ():
        if (start := parsed.evidence.response.find(block.code, end)) >= 0:
            yield start, (end := start + len(block.code))
