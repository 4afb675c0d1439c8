"""Consistency by claim: a long answer is checked against each sample, as it is against a context."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from bsdetector.scoring.claims import MOST_CHARACTERS, UNREAD
from bsdetector.scoring.matching.details import any_sentence_differs, surely_differ
from bsdetector.scoring.matching.kinds import agreement_by_rule
from bsdetector.scoring.paper import rounded
from bsdetector.scoring.response import ParsedResponse
from bsdetector.scoring.signals.base import UNSURE, Judge, Measurement
from bsdetector_schemas import Comparison
from nli_onnx import Finding, Passage

MOST_CHARACTERS_IN_ALL = 2 * MOST_CHARACTERS
"""The limit on what the checker reads of one response's claims, over all samples."""

_WINDOW_TOKENS = 288
"""A claim has about one sentence of a sample to match, so a short window will do."""
_BRIEF, _BRIEF_TO_A_TASK = 4, 2
"""The most sentences of a brief answer, to a question and to a prompt that ends as a statement does."""
_DOUBTED_SUPPORT = 0.25
"""The mean support that gives a confidence of 0.55. Samples that are silent on a claim give it a third."""
_DISPUTED = 0.5
_PLAIN_CONTRADICTION = 0.95
_SILENT = Finding(contradiction=0, entailment=0, neutral=1, extent=1)
_CONTRADICTED = Finding(contradiction=1, entailment=0, neutral=0, extent=1)


def is_compared_by_claim(response: ParsedResponse) -> bool:
    """Whether prose and its samples have several claims that rules do not settle, as they do a worked sum."""
    answer, samples = response.answer, response.samples
    if len(answer.sentences) < 2 or len(response.claims.all) < 2:
        return False
    # A brief answer says one thing, which samples must support and not merely leave undisputed.
    most = _BRIEF_TO_A_TASK if answer.question.asking.endswith((".", ":", "!")) else _BRIEF
    is_brief = len(answer.sentences) <= most and not answer.is_open_ended
    if is_brief and not any(any_sentence_differs(answer, each) for each in samples):
        return False
    left = [each for each in samples if each.text == answer.text or agreement_by_rule(answer, each) is None]
    return 2 * sum(len(each.sentences) > 1 for each in left) > len(samples)


def claim_consistency(response: ParsedResponse, judge: Judge, many_answers: bool) -> Measurement:
    """The confidence of the least supported claim. Samples that are silent on a claim leave it unsure."""
    claims, text = response.claims, response.evidence.response
    ruled = {each.text: agreement_by_rule(response.answer, each) for each in set(response.samples)}
    # Where there are many good answers, a sample that differs tells nothing.
    unsettled = [] if many_answers else sorted(sample for sample, value in ruled.items() if value is None)
    read = claims.within_limits(min(MOST_CHARACTERS_IN_ALL // (len(unsettled) or 1), MOST_CHARACTERS))
    question = Passage(response.answer.question.lead, "user")
    checks = {sample: claims.check(read, [Passage(sample), question], _WINDOW_TOKENS) for sample in unsettled}
    judged = judge(checks.values())

    def findings(sample: str) -> list[Finding]:
        if check := checks.get(sample):
            return list(map(_unless_altered, (text[each.start : each.end] for each in read), judged[check]))
        value = ruled[sample]
        return [_SILENT if value is None else Finding(1 - value, value, 0, extent=1 - value)] * len(read)

    columns = [findings(sample.text) for sample in response.samples]
    comparisons = [
        Comparison(
            answer=sample.text,
            similarity=not any(map(_contradicts, column)),
            match=ruled[sample.text] == 1,
            agreement=min(_confidence([each]) for each in column),
        )
        for sample, column in zip(response.samples, columns, strict=True)
    ]
    parts = []
    for claim, *row in zip(read, *columns, strict=True):
        confidence = max(_confidence(row), UNSURE if many_answers else 0)
        parts.append(claim.scored(confidence, (min if confidence < UNSURE else max)(row, key=_support)))
    worst = min(parts, key=lambda part: part.confidence)
    disputed = text[worst.start : worst.end] if worst.confidence < _DISPUTED else None
    value, flags = worst.confidence, ["many_answers"] if many_answers else []
    if len(read) < len(claims.all):
        value, flags = min(value, UNREAD), ["claims_unread", *flags]
    return Measurement(value, parts, comparisons, disputed, flags)


def _unless_altered(claim: str, finding: Finding) -> Finding:
    """A sample's sentence that is the same but for an exact detail, such as mW for MW, contradicts."""
    if finding.evidence and surely_differ(claim, finding.evidence):
        return replace(_CONTRADICTED, marks=finding.marks, evidence=finding.evidence)
    return finding


def _support(finding: Finding) -> float:
    """The mean of entailment, the absence of contradiction, and the share of the words that are sound."""
    return (finding.entailment + (1 - finding.contradiction) + (1 - finding.extent)) / 3


def _contradicts(finding: Finding) -> bool:
    return finding.contradiction > _PLAIN_CONTRADICTION


def _confidence(findings: Sequence[Finding]) -> float:
    """The mean support as a confidence.

    Samples that all lean to contradiction take the support away, though the wrong words be few. If most
    contradict the claim plainly, it gets at most the share that do not.
    """
    support = fmean(map(_support, findings)) * (1 - fmean(each.contradiction for each in findings) ** 3)
    confidence = rounded(float(np.interp(support, [0, _DOUBTED_SUPPORT, 1], [0, 0.55, 1])))
    undisputed = fmean(not _contradicts(each) for each in findings)
    return min(confidence, undisputed) if undisputed <= _DISPUTED else confidence
