"""Grounding by the checker: how well the context supports each claim. It needs no LLM."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean

from bsdetector.scoring.claims import UNREAD, Claim, Claims, field_texts
from bsdetector.scoring.fields.tree import read_fields
from bsdetector.scoring.paper import rounded
from bsdetector.scoring.replies.structured import TEXT_BESIDE_CALLS, json_spans
from bsdetector.scoring.response import Form, ParsedResponse
from bsdetector.scoring.signals.base import Judge, Measurement
from bsdetector.scoring.text.terms import word_count
from bsdetector_schemas.evidence import SOURCES
from nli_onnx import Finding, Passage
from nli_onnx.sentences import Span

CALIBRATION = (0.06, 0.54, 0.13)
"""An intercept and two weights for `features`, from `training.calibrate`."""

_SUREST = 1e-6


def is_grounded_by_claim(response: ParsedResponse) -> bool:
    """Whether the checker judges it. A conversation alone grounds tool calls and SQL, but not their prose."""
    evidence, plan = response.evidence, response.plan
    if not (evidence.context and plan.method == "plus" and plan.allows("grounding")):
        return False
    has_source = plan.context == "prompt" or not set(SOURCES).isdisjoint(evidence.roles)
    return has_source or response.form not in (Form.TOOL_CALLS, Form.SQL)


def claim_grounding(response: ParsedResponse, judge: Judge) -> Measurement | None:
    """The confidence of the worst sentence or JSON value, as the checker judges it against the context."""
    if not is_grounded_by_claim(response):
        return None
    evidence, claims = response.evidence, claims_to_ground(response)
    flags = ["context_unread"] if evidence.unread_context else []
    if not (read := claims.within_limits()):
        return Measurement(None, flags=flags)
    passages = map(Passage, evidence.passages, evidence.roles)
    check = claims.check(read, (each for each in passages if each.role != "assistant"))
    findings = judge([check])[check]
    values = confidences(findings)
    value = min(values)
    if len(read) < len(claims.all):
        value, flags = min(value, UNREAD), [*flags, "claims_unread"]
    is_bare_answer = (
        response.form is Form.PROSE and len(claims.all) < 2 and word_count(evidence.response) <= 3
    )
    return Measurement(
        value, () if is_bare_answer else list(map(Claim.scored, read, values, findings)), flags=flags
    )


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


def claims_to_ground(response: ParsedResponse) -> Claims:
    """Every sentence and JSON value. SQL and the arguments of tool calls have exact checks of their own."""
    text, form = response.evidence.response, response.form
    if form is Form.TOOL_CALLS and text.startswith("["):
        beside = str(response.data[0].get(TEXT_BESIDE_CALLS, ""))
        return Claims(text, json_spans(text), [(f"/0/{TEXT_BESIDE_CALLS}", beside)])
    if form in (Form.JSON, Form.TOOL_CALLS) and (spans := json_spans(text)):
        return Claims(
            text, spans[-1:], field_texts(read_fields(response.data, {}, response.plan.ignore_fields))
        )
    return Claims(text, list(_code_spans(response))) if form is Form.SQL else response.claims


def _code_spans(response: ParsedResponse) -> Iterator[Span]:
    end = 0
    for block in response.code:
        if (start := response.evidence.response.find(block.code, end)) >= 0:
            yield start, (end := start + len(block.code))
