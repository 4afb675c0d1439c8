"""Consistency by claim: a long answer is checked against each sample, as it is against a context."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from bsdetector.scoring.claims import MOST_CHARACTERS, UNREAD, Claim
from bsdetector.scoring.matching.details import any_sentence_differs, surely_differ
from bsdetector.scoring.matching.kinds import agreement_by_rule
from bsdetector.scoring.pairs import Relations
from bsdetector.scoring.paper import rounded
from bsdetector.scoring.signals.base import UNSURE, Measurement, ParsedResponse, Signal
from bsdetector_schemas import Comparison, ScoredPart
from nli_onnx import Check, Finding, Passage

MOST_CHARACTERS_IN_ALL = 2 * MOST_CHARACTERS
"""The limit on what the checker reads of one response's claims, over all samples."""

_WINDOW_TOKENS = 288
"""A claim has about one sentence of a sample to match, so a short window will do."""
_BRIEF = 4
_DOUBTED_SUPPORT = 0.25
"""The mean support that gives a confidence of 0.55. Samples that are silent on a claim give it a third."""
_DISPUTED = 0.5
_PLAIN_CONTRADICTION = 0.95
_SILENT = Finding(contradiction=0, entailment=0, neutral=1, extent=1)
_CONTRADICTED = Finding(contradiction=1, entailment=0, neutral=0, extent=1)


class ClaimConsistency(Signal):
    """The confidence of the least supported claim. Samples that are silent on a claim leave it unsure."""

    name = "consistency"
    needs = "samples"

    @classmethod
    def fits(cls, parsed: ParsedResponse) -> bool:
        """It takes an answer of several claims, unless rules settle it, as they do a worked sum."""
        answer, samples = parsed.answer, parsed.samples
        if not parsed.is_prose or len(answer.sentences) < 2 or len(parsed.claims.all) < 2:
            return False
        # A few sentences give one answer, which samples must support and not merely leave undisputed.
        is_brief = len(answer.sentences) <= _BRIEF and not answer.is_open_ended
        if is_brief and not any(any_sentence_differs(answer, each) for each in samples):
            return False
        left = [
            each for each in samples if each.text == answer.text or agreement_by_rule(answer, each) is None
        ]
        return 2 * sum(len(each.sentences) > 1 for each in left) > len(samples)

    def __init__(self, parsed: ParsedResponse) -> None:
        super().__init__(parsed)
        self._ruled = {each.text: agreement_by_rule(parsed.answer, each) for each in set(parsed.samples)}
        open_samples = [text for text, ruled in self._ruled.items() if ruled is None]
        # Where there are many good answers, a sample that differs tells nothing.
        texts = [] if parsed.has_many_answers else sorted(open_samples)
        self._read = parsed.claims.within_limits(
            min(MOST_CHARACTERS_IN_ALL // (len(texts) or 1), MOST_CHARACTERS)
        )
        question = Passage(parsed.question.lead, "user")
        self._checks = {
            text: parsed.claims.check(self._read, [Passage(text), question], _WINDOW_TOKENS) for text in texts
        }

    def checks(self) -> list[Check]:
        return list(self._checks.values())

    def measure(self, relations: Relations) -> Measurement:
        parsed = self.parsed
        columns = [self._findings(each.text, relations) for each in parsed.samples]
        parts = [self._part(claim, row) for claim, *row in zip(self._read, *columns, strict=True)]
        comparisons = [
            Comparison(
                answer=sample.text,
                similarity=not any(map(_contradicts, column)),
                match=self._ruled[sample.text] == 1,
                agreement=min(_confidence([each]) for each in column),
            )
            for sample, column in zip(parsed.samples, columns, strict=True)
        ]
        worst = min(parts, key=lambda part: part.confidence)
        disputed = parsed.evidence.response[worst.start : worst.end] if worst.confidence < _DISPUTED else None
        is_cut_short = len(self._read) < len(parsed.claims.all)
        flags = {"claims_unread": is_cut_short, "many_answers": parsed.has_many_answers}
        value = min(worst.confidence, UNREAD) if is_cut_short else worst.confidence
        return Measurement(value, parts, comparisons, disputed, [f for f in flags if flags[f]])

    def _findings(self, sample: str, relations: Relations) -> Sequence[Finding]:
        """What one sample says of each claim."""
        if check := self._checks.get(sample):
            return list(map(self._unless_altered, self._read, relations[check]))
        ruled = self._ruled[sample]
        return [_SILENT if ruled is None else Finding(1 - ruled, ruled, 0, extent=1 - ruled)] * len(
            self._read
        )

    def _unless_altered(self, claim: Claim, finding: Finding) -> Finding:
        """A sample's sentence that is the same but for an exact detail, such as mW for MW, contradicts."""
        text = self.parsed.evidence.response[claim.start : claim.end]
        if finding.evidence and surely_differ(text, finding.evidence):
            return replace(_CONTRADICTED, marks=finding.marks, evidence=finding.evidence)
        return finding

    def _part(self, claim: Claim, findings: Sequence[Finding]) -> ScoredPart:
        confidence = _confidence(findings)
        if self.parsed.has_many_answers:
            confidence = max(confidence, UNSURE)
        return claim.scored(confidence, (min if confidence < UNSURE else max)(findings, key=_support))


def _support(finding: Finding) -> float:
    """The mean of entailment, the absence of contradiction, and the share of the words that are sound."""
    return (finding.entailment + (1 - finding.contradiction) + (1 - finding.extent)) / 3


def _contradicts(finding: Finding) -> bool:
    return finding.contradiction > _PLAIN_CONTRADICTION


def _confidence(findings: Sequence[Finding]) -> float:
    """The mean support as a confidence, and at most the share of samples that do not contradict."""
    scaled = float(np.interp(fmean(map(_support, findings)), [0, _DOUBTED_SUPPORT, 1], [0, 0.55, 1]))
    return min(rounded(scaled), fmean(not _contradicts(each) for each in findings))
