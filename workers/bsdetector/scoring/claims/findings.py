"""What each sample says of one claim: by its words, and for the closest samples by the NLI model."""

import math
from collections.abc import Mapping
from statistics import fmean
from typing import NamedTuple

from bsdetector.scoring.claims.source import Premise, Source
from bsdetector.scoring.claims.splitting import Claim
from bsdetector.scoring.claims.support import SAME_SUBJECT, is_contradicted
from bsdetector.scoring.claims.words import stems
from bsdetector.scoring.matching.details import surely_differ
from bsdetector.scoring.pairs import Pair, Relation, Relations

_PREMISE_WORDS = 50
_FEWEST_READ = 2
_SHARE_READ = 0.4


class Finding(NamedTuple):
    """What one sample says of one claim. A sample that is silent on it gives a support of a third."""

    support: float
    evidence: str | None = None
    contradicts: bool = False


class ClaimCheck:
    """Checks one claim against samples. Only `retrieve` and `choose_pairs` make it cost much."""

    def __init__(self, claim: Claim, samples: Mapping[str, Source], asked: frozenset[str]) -> None:
        self.claim = claim
        self.pairs: dict[str, Pair] = {}
        """What the NLI model must judge, by sample."""
        self._samples = samples
        own = set(stems(claim.text))
        self._stems = own - asked or own
        self._premises: dict[str, Premise] = {}
        self._settled = {
            sample: Finding(1, copied)
            for sample, source in samples.items()
            if (copied := source.verbatim(claim))
        }
        self.unsearched = [sample for sample in samples if sample not in self._settled]

    def retrieve(self) -> None:
        """Finds each sample's closest sentences, and notes those that change a detail of the claim."""
        for sample in self.unsearched:
            premise = self._samples[sample].premise(self.claim, _PREMISE_WORDS)
            if premise.overlap and surely_differ(self.claim.text, premise.closest):
                self._settled[sample] = Finding(0, premise.closest, contradicts=True)
            elif premise.overlap:
                self._premises[sample] = premise
        self.unsearched = []

    def choose_pairs(self) -> None:
        """The model reads the two in five samples that are closest, and any that could plainly contradict."""
        fewest = max(_FEWEST_READ, math.ceil(_SHARE_READ * len(self._samples)))
        ranked = sorted(self._premises.items(), key=lambda item: -item[1].overlap)
        self.pairs = {
            sample: (premise.text, self.claim.statement)
            for rank, (sample, premise) in enumerate(ranked)
            if rank < fewest or premise.overlap >= SAME_SUBJECT
        }

    def finding(self, sample: str, relations: Relations) -> Finding:
        """A sample that the model did not read leans as the read ones do, and less if it is less close."""
        if settled := self._settled.get(sample):
            return settled
        shared = sum(stem in self._samples[sample] for stem in self._stems) / max(len(self._stems), 1)
        premise = self._premises.get(sample)
        if not (premise and self.pairs):
            return Finding((1 + shared) / 3)
        if pair := self.pairs.get(sample):
            relation = relations[pair]
            support = (1 + shared + _lean(relation)) / 3
            return Finding(support, premise.closest, is_contradicted(premise, relation))
        closeness = premise.overlap / min(self._premises[read].overlap for read in self.pairs)
        lean = fmean(_lean(relations[pair]) for pair in self.pairs.values())
        return Finding((1 + shared + closeness * lean) / 3)


def _lean(relation: Relation) -> float:
    """From -1 to 1. The model's probabilities crowd at 0, and their roots tell small ones apart."""
    return math.sqrt(relation.entailment) * (1 - relation.contradiction) - math.sqrt(relation.contradiction)
