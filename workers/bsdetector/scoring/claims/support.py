"""How far the context supports one claim: what the NLI model says, and what the context lacks."""

import json
import math
from functools import lru_cache
from importlib.resources import files
from itertools import pairwise
from typing import NamedTuple

from bsdetector.scoring.claims.source import Premise, Source
from bsdetector.scoring.claims.splitting import Claim
from bsdetector.scoring.claims.words import marked, names, stems
from bsdetector.scoring.matching.amounts import same_quantity
from bsdetector.scoring.pairs import Relation
from bsdetector.scoring.text.quantities import Quantity, read_quantities

WEIGHTS: dict[str, float] = json.loads(files(__package__).joinpath("weights.json").read_bytes())
"""A logistic model of the risk, which `benchmarks/grounding` fits."""

SAME_SUBJECT = 0.6
"""A sentence with this share of a claim's words is about the same thing."""

_SUREST = 0.999
_STRONG_CONTRADICTION = 0.95


class Features(NamedTuple):
    """The evidence on one claim."""

    overlap: float
    """The share of its words that the closest sentence has."""
    new_words: float
    """The share of its words that are in neither the context nor the question."""
    new_name: bool
    new_number: bool
    """It has a number that is nowhere in the context, and that no number of the premise rounds to."""
    changed_number: float
    """How close the closest sentence is, if it gives another amount of the same thing."""
    shared_bigrams: float
    opposite_flag: bool
    unknown_flag: bool
    entailment: float = 0
    """As log-odds, like `contradiction`."""
    contradiction: float = 0
    words_alone: bool = True
    """The NLI model has not read the claim."""

    def with_relation(self, relation: Relation) -> "Features":
        """The same evidence, with what the NLI model says."""
        return self._replace(
            entailment=_log_odds(relation.entailment),
            contradiction=_log_odds(relation.contradiction),
            words_alone=False,
        )


def features(claim: Claim, source: Source, premise: Premise, asked: frozenset[str]) -> Features:
    """What the words show. `asked` holds the stems of the question, which an answer may repeat."""
    own = stems(claim.text)
    new = {stem for stem in own if stem not in source and stem not in asked}
    bigrams = [bigram in source.bigrams for bigram in pairwise(own)] or [not new]
    conflicts = source.flags.conflicts(claim.statement)
    return Features(
        overlap=premise.overlap,
        new_words=len(new) / max(len(set(own)), 1),
        new_name=not new.isdisjoint(names(claim.text)),
        new_number=any(map(str.isdigit, "".join(new))) and bool(_lacking(claim.text, premise.text)),
        changed_number=premise.overlap * _changes_a_quantity(claim.text, premise.closest),
        shared_bigrams=sum(bigrams) / len(bigrams),
        opposite_flag=bool(conflicts.opposite),
        unknown_flag=bool(conflicts.unknown),
    )


def support(evidence: Features) -> float:
    """From 0 for a claim that is surely unsupported to 1."""
    risk = WEIGHTS["intercept"] + sum(WEIGHTS[name] * value for name, value in evidence._asdict().items())
    return 1 / (1 + math.exp(risk))


def is_contradicted(premise: Premise, relation: Relation) -> bool:
    """Whether the model is sure of a contradiction, by a sentence that has most of the claim's words.

    NLI models also see contradiction between sentences on different subjects, which does not count.
    """
    return relation.contradiction > _STRONG_CONTRADICTION and premise.overlap >= SAME_SUBJECT


def _changes_a_quantity(claim: str, sentence: str) -> bool:
    """Whether the sentence lacks one of the claim's quantities, and has a different one in its unit."""
    claimed = [one for one in _lacking(claim, sentence) if _unit(one)]
    given = _lacking(sentence, claim) if claimed else []
    return any(
        _unit(one) == _unit(other) and same_quantity(one, other) is False
        for one in claimed
        for other in given
    )


def _unit(quantity: Quantity) -> str:
    """Empty for a number that is no year and counts nothing, such as that of a step."""
    if not quantity.amount:
        return ""
    return quantity.amount.unit.removesuffix("s") or (
        "of a year" if 1000 <= quantity.amount.value < 2200 else ""
    )


def _lacking(text: str, source: str) -> list[Quantity]:
    """The text's amounts that the source does not give, rounded or in any unit."""
    return [
        one
        for one in _quantities(text)
        if one.amount and all(same_quantity(one, other) is not True for other in _quantities(source))
    ]


@lru_cache(maxsize=64)
def _quantities(text: str) -> list[Quantity]:
    return read_quantities(marked(text))[0]


def _log_odds(probability: float) -> float:
    probability = min(max(probability, 1 - _SUREST), _SUREST)
    return math.log(probability / (1 - probability))
