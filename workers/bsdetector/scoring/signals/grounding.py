"""Grounding of prose: how well the context supports each claim. It needs no LLM."""

import math
from collections.abc import Iterable

from bsdetector.scoring.claims.source import Premise, Source
from bsdetector.scoring.claims.splitting import Claim
from bsdetector.scoring.claims.support import SAME_SUBJECT, Features, features, is_contradicted, support
from bsdetector.scoring.matching.details import surely_differ
from bsdetector.scoring.pairs import Pair, Relation, Relations
from bsdetector.scoring.signals.base import UNSURE, Measurement, Signal, Subject

MOST_INFERRED = 200
"""The limit on the claims of one response that are checked, other than copied ones."""

_PREMISE_WORDS = 75
_PARAPHRASES_READ = 2
_WORST_CLAIMS = 3
_CONTRADICTED = 0.4
_ALTERED = 0.05


class ClaimGrounding(Signal):
    """Checks each claim against the few sentences of the context that bear on it.

    Every claim is checked by its words. The NLI model reads each claim that one sentence mostly covers, since
    words miss a reversed meaning. The other claims are paraphrases, and cost twice the tokens. It reads only
    those that the words doubt most, because the worst claims decide the response.
    """

    name = "grounding"
    needs = "context"

    @classmethod
    def fits(cls, subject: Subject) -> bool:
        return subject.is_prose

    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        self._source = source = Source(subject.evidence.passages)
        inferred = [claim for claim in subject.claims if not source.verbatim(claim)]
        self._premises = {claim: source.premise(claim, _PREMISE_WORDS) for claim in inferred[:MOST_INFERRED]}
        self._all_are_read = len(inferred) <= MOST_INFERRED
        self._by_words = {
            claim: features(claim, source, premise, subject.asked)
            for claim, premise in self._premises.items()
        }
        paraphrases = [claim for claim, found in self._by_words.items() if found.overlap < SAME_SUBJECT]
        paraphrases.sort(key=lambda claim: support(self._by_words[claim]))
        left_out = set(paraphrases[_PARAPHRASES_READ:])
        self._pairs = {
            claim: (premise.text, claim.statement)
            for claim, premise in self._premises.items()
            if claim not in left_out
        }

    def pairs(self) -> list[Pair]:
        return list(self._pairs.values())

    def evidence(self, relations: Relations) -> dict[Claim, Features]:
        """The features of each claim that is not copied. The weights are fitted on these."""
        return self._by_words | {
            claim: self._by_words[claim].with_relation(relations[pair]) for claim, pair in self._pairs.items()
        }

    def measure(self, relations: Relations) -> Measurement:
        evidence = self.evidence(relations)
        parts = []
        for claim in self.subject.claims:
            if premise := self._premises.get(claim):
                relation = relations[self._pairs[claim]] if claim in self._pairs else None
                parts.append(claim.scored(*self._judged(claim, premise, relation, evidence[claim])))
            elif copied := self._source.verbatim(claim):
                parts.append(claim.scored(1, copied))
        flags = ["context_unread"] if self.subject.evidence.unread_context else []
        if not parts:
            return Measurement(None, flags=flags)
        value = of_claims(part.confidence for part in parts)
        if not self._all_are_read:
            value, flags = min(value, UNSURE), [*flags, "claims_unread"]
        return Measurement(value, parts if self.subject.has_parts else (), flags=flags)

    def _judged(
        self, claim: Claim, premise: Premise, relation: Relation | None, evidence: Features
    ) -> tuple[float, str]:
        """The claim's confidence, and the sentence to show beside it."""
        confidence = support(evidence)
        # Labelled traffic has too few plain contradictions for the weights to learn them.
        if (relation and is_contradicted(premise, relation)) or evidence.changed_number >= SAME_SUBJECT:
            confidence = min(confidence, _CONTRADICTED)
        if surely_differ(claim.text, premise.closest):
            confidence = min(confidence, _ALTERED)
        opposite, unknown = self._source.flags.conflicts(claim.statement)
        return confidence, " ".join(flag.text for flag in opposite + unknown) or premise.closest


def of_claims(confidences: Iterable[float]) -> float:
    """The product of the worst three, so that one false claim sinks a response and length alone does not."""
    return math.prod(sorted(confidences)[:_WORST_CLAIMS])
