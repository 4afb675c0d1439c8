"""Consistency by claim: a long answer is checked against each sample, as it is against a context."""

from statistics import fmean

import numpy as np

from bsdetector.scoring.claims.findings import ClaimCheck, Finding
from bsdetector.scoring.claims.source import Source
from bsdetector.scoring.claims.splitting import Claim
from bsdetector.scoring.matching.details import any_sentence_differs
from bsdetector.scoring.matching.kinds import agreement_by_rule
from bsdetector.scoring.pairs import Pair, Relations
from bsdetector.scoring.paper import rounded
from bsdetector.scoring.signals.base import UNSURE, Measurement, Signal, Subject
from bsdetector_schemas import Comparison, ScoredPart

MOST_PAIRS = 200
"""The limit on what one response's claims send to the NLI model, over all samples."""

_MOST_SEARCHES = 500
"""The limit on the times that a sample is searched for one of the response's claims."""
_BRIEF = 4
_DOUBTED_SUPPORT = 0.25
"""The mean support that gives a confidence of 0.55. Samples that are silent on a claim give it a third."""
_DISPUTED = 0.5


class ClaimConsistency(Signal):
    """The confidence of the least supported claim. Samples that are silent on a claim leave it unsure."""

    name = "consistency"
    needs = "samples"

    @classmethod
    def fits(cls, subject: Subject) -> bool:
        """It takes an answer of several claims, unless rules settle it, as they do a worked sum."""
        answer, samples = subject.answer, subject.samples
        if not subject.is_prose or len(answer.sentences) < 2 or len(subject.claims) < 2:
            return False
        # A few sentences give one answer, which samples must support and not merely leave undisputed.
        is_brief = len(answer.sentences) <= _BRIEF and not answer.is_open_ended
        if is_brief and not any(any_sentence_differs(answer, each) for each in samples):
            return False
        left = [
            each for each in samples if each.text == answer.text or agreement_by_rule(answer, each) is None
        ]
        return 2 * sum(len(each.sentences) > 1 for each in left) > len(samples)

    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        self._ruled = {each.text: agreement_by_rule(subject.answer, each) for each in set(subject.samples)}
        texts = dict.fromkeys(each.text for each in subject.samples)
        sources = {text: Source([text]) for text in texts if self._ruled[text] is None}
        self._checks = [ClaimCheck(claim, sources, subject.asked) for claim in subject.claims]
        searches = pairs = 0
        for check in self._checks:
            searches += len(check.unsearched)
            if searches > _MOST_SEARCHES or pairs + len(check.unsearched) > MOST_PAIRS:
                break
            check.retrieve()
            # Where there are many good answers, only a changed detail tells anything.
            if not subject.has_many_answers:
                check.choose_pairs()
                pairs += len(check.pairs)

    def pairs(self) -> list[Pair]:
        return [pair for check in self._checks for pair in check.pairs.values()]

    def measure(self, relations: Relations) -> Measurement:
        subject = self.subject
        table = [
            [self._finding(check, each.text, relations) for each in subject.samples] for check in self._checks
        ]
        parts = [self._part(claim, row) for claim, row in zip(subject.claims, table, strict=True)]
        comparisons = [
            Comparison(
                answer=sample.text,
                similarity=not any(each.contradicts for each in column),
                match=self._ruled[sample.text] == 1,
                agreement=min(_confidence([each]) for each in column),
            )
            for sample, column in zip(subject.samples, zip(*table, strict=True), strict=True)
        ]
        worst = min(parts, key=lambda part: part.confidence)
        disputed = (
            subject.evidence.response[worst.start : worst.end] if worst.confidence < _DISPUTED else None
        )
        is_cut_short = any(check.unsearched for check in self._checks)
        flags = {"claims_unread": is_cut_short, "many_answers": subject.has_many_answers}
        value = min(worst.confidence, UNSURE) if is_cut_short else worst.confidence
        return Measurement(value, parts, comparisons, disputed, [f for f in flags if flags[f]])

    def _finding(self, check: ClaimCheck, sample: str, relations: Relations) -> Finding:
        ruled = self._ruled[sample]
        return check.finding(sample, relations) if ruled is None else Finding(ruled, contradicts=not ruled)

    def _part(self, claim: Claim, findings: list[Finding]) -> ScoredPart:
        confidence = _confidence(findings)
        if self.subject.has_many_answers and not all(each.contradicts for each in findings):
            confidence = max(confidence, UNSURE)
        choose = min if confidence < UNSURE else max
        telling = choose(findings, key=lambda each: (not each.contradicts, each.support))
        return claim.scored(confidence, telling.evidence)


def _confidence(findings: list[Finding]) -> float:
    """The mean support as a confidence, and at most the share of samples that do not contradict."""
    support = fmean(each.support for each in findings)
    scaled = float(np.interp(support, [0, _DOUBTED_SUPPORT, 1], [0, 0.55, 1]))
    return min(rounded(scaled), fmean(not each.contradicts for each in findings))
