"""A source, which is the context or one sample, and the retrieval of its sentences that bear on a claim."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from bsdetector.scoring.claims.flags import Flags
from bsdetector.scoring.claims.records import Statement, statements
from bsdetector.scoring.claims.splitting import Claim, prose_sentences
from bsdetector.scoring.claims.words import stems
from bsdetector.scoring.text.terms import word_count

_SHORTLIST = 40
_WELL_COVERED = 0.6
_WORTH_OF_A_REPEAT = 0.3


class Premise(NamedTuple):
    """What the NLI model reads of a source, for one claim."""

    text: str
    closest: str
    """The one sentence that has most of the claim's words; empty if none has any."""
    overlap: float
    """The share of the claim's words that this sentence has."""


class Source:
    """Indexes passages by sentence, in time linear in their length."""

    def __init__(self, passages: Iterable[str]) -> None:
        self._sentences = list(dict.fromkeys(each for passage in passages for each in _read(passage)))
        self._verbatim = {_comparable(each.text): each.text for each in self._sentences}
        self._holding: dict[str, list[int]] = defaultdict(list)
        self._stems: list[frozenset[str]] = []
        self.bigrams: set[tuple[str, str]] = set()
        for place, sentence in enumerate(self._sentences):
            own = stems(sentence.text)
            self.bigrams.update(pairwise(own))
            self._stems.append(frozenset((*own, *stems(sentence.subject))))
            for stem in self._stems[-1]:
                self._holding[stem].append(place)
        self.flags = Flags(self._sentences)

    def __contains__(self, stem: str) -> bool:
        return stem in self._holding

    def verbatim(self, claim: Claim) -> str | None:
        """The sentence that the claim copies whole, if any. A part of a sentence may mean something else."""
        return self._verbatim.get(_comparable(claim.statement))

    def premise(self, claim: Claim, most_words: int) -> Premise:
        """The few sentences that together hold most of the claim's rare words, in the source's order.

        A claim that no one sentence covers is a paraphrase or a summary. It also gets sentences that only
        repeat words which are already covered.
        """
        wanted = sorted(set(stems(claim.statement)))
        worth = {s: math.log(1 + len(self._stems) / len(self._holding[s])) for s in wanted if s in self}
        totals: dict[int, float] = defaultdict(float)
        for stem, weight in worth.items():
            for place in self._holding[stem]:
                totals[place] += weight
        shortlist = heapq.nlargest(_SHORTLIST, totals, key=totals.__getitem__)
        if not shortlist:
            return Premise(self._text([0] if self._sentences else []), "", 0)
        shared = Counter({place: len(self._stems[place] & worth.keys()) for place in shortlist})
        closest, count = shared.most_common(1)[0]
        repeat = 0 if count >= _WELL_COVERED * len(wanted) else _WORTH_OF_A_REPEAT
        chosen = self._cover(shortlist, worth, repeat, most_words)
        return Premise(self._text(chosen), self._text([closest]), count / len(wanted))

    def _cover(self, places: list[int], worth: dict[str, float], repeat: float, room: int) -> list[int]:
        """Greedy weighted set cover, which prefers short sentences."""
        sizes = {place: word_count(self._sentences[place].text) for place in places}
        chosen: list[int] = []
        while sizes:
            gains = {
                place: sum(weight for stem, weight in worth.items() if stem in self._stems[place])
                / (size + 10) ** 0.3
                for place, size in sizes.items()
            }
            best = max(gains, key=gains.__getitem__)
            if not gains[best]:
                break
            chosen.append(best)
            room -= sizes.pop(best)
            sizes = {place: size for place, size in sizes.items() if size <= room}
            worth = {stem: w * repeat if stem in self._stems[best] else w for stem, w in worth.items()}
        return chosen

    def _text(self, places: list[int]) -> str:
        pieces, subject = [], ""
        for sentence in (self._sentences[place] for place in sorted(places)):
            if sentence.subject and sentence.subject != subject:
                pieces.append(f"{sentence.subject}:")
            subject = sentence.subject
            pieces.append(sentence.text)
        return " ".join(pieces)


def _read(passage: str) -> Iterator[Statement]:
    for statement in statements(passage) or [Statement("", passage)]:
        for sentence in prose_sentences(statement.text):
            yield statement._replace(text=sentence)


def _comparable(sentence: str) -> str:
    """Only the first letter loses its case, since a mW is no MW."""
    return sentence[:1].lower() + sentence[1:].rstrip(".!。")
