"""Chooses what the checker reads of a context that is too long for one window.

Words only decide what is read. Whether it supports a claim is for the model to say.
"""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from nli_onnx.datatypes import Passage
from nli_onnx.sentences import UNSPACED, sentences

_PIECE_CHARS = 160
"""A record's fields are joined into pieces of about a sentence's length."""
_HEAD_TOKENS = 32
_QUESTION_TOKENS = 48
_SHORTLIST = 16
_STEM = 5
_OF_A_NEIGHBOUR = 0.25
_OF_THE_QUESTION = 0.3
_OF_A_REPEAT = 0.25
_GAP_TOKENS = 2

_WORD = re.compile(rf"\d+|[{UNSPACED}]|[A-Z][a-z]+(?=[A-Z])|[^\W\d_{UNSPACED}]+")
_FIELD = re.compile(r"""["'] ?:""")
_FIELD_QUOTE = re.compile(r"""(?:^|(?<=[{\[,:(])) ?["']|["'](?= ?[:,}\]]|$)""")
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[nrt]")


@dataclass
class _Piece:
    text: str
    passage: int
    head: int
    """The piece that says what this one is about: a title, a tool call or a table's header."""
    starts_line: bool


class Context:
    """Passages, indexed by sentence in time linear in their length. `encode` gives a text's token ids."""

    def __init__(self, passages: Sequence[Passage], encode: Callable[[str], list[int]]) -> None:
        self._passages, self._encode = passages, encode
        self._pieces: list[_Piece] = []
        for number in range(len(passages)):
            self._add(number)
        self._terms = [terms(piece.text) for piece in self._pieces]
        self._sizes = np.array([(len(piece.text) + _PIECE_CHARS) ** 0.5 for piece in self._pieces])
        """What a piece's gain is divided by: a long one costs more, and shares more words by chance."""
        holding = defaultdict(list)
        for place, each in enumerate(self._terms):
            for term in each:
                holding[term].append(place)
        self._holding = {term: np.array(places) for term, places in holding.items()}
        last = max((at for at, each in enumerate(passages) if each.role == "user"), default=None)
        self._question = [place for place, piece in enumerate(self._pieces) if piece.passage == last]
        self._asked = set().union(*(self._terms[place] for place in self._question_pieces()))

    def whole(self, room: int) -> list[int] | None:
        """The token ids of the whole context, if it has no more than `room`."""
        places = range(len(self._pieces))
        if any(total > room for total in itertools.accumulate(len(self._ids(place)) for place in places)):
            return None
        ids = self._rendered(places)
        return ids if len(ids) <= room else None

    def premise(self, claims: Sequence[str], room: int) -> list[int]:
        """At most `room` token ids: the question and the pieces that bear on the claims, in their order."""
        if (whole := self.whole(room)) is not None:
            return whole
        chosen: dict[int, None] = {}
        texts: set[str] = set()
        left = room
        for place in self._by_priority(claims):
            head = self._pieces[place].head
            new = (
                [place] if head in (*chosen, place) or len(self._ids(head)) > _HEAD_TOKENS else [place, head]
            )
            cost = sum(len(self._ids(each)) + _GAP_TOKENS for each in new)
            text = self._pieces[place].text
            is_repeat = place in chosen or (len(text) > _PIECE_CHARS // 2 and text in texts)
            if not is_repeat and (cost <= left or not chosen):
                chosen |= dict.fromkeys(new)
                texts.add(text)
                left -= cost
        while len(ids := self._rendered(sorted(chosen))) > room and len(chosen) > 1:
            chosen.popitem()
        return ids[:room]

    def closest(self, claim: str) -> str | None:
        """The sentence with most of the claim's rare words, as it was given. The question comes last."""
        weights = self._weights(terms(claim))
        asked = set(self._question_pieces())

        def worth(place: int) -> float:
            shared = sum(weights[term] for term in self._terms[place] & weights.keys())
            return float(shared / self._sizes[place] * (_OF_THE_QUESTION if place in asked else 1))

        best = max(self._shortlist(weights), key=worth, default=None)
        return None if best is None else self._pieces[best].text

    def _add(self, number: int) -> None:
        text, role = self._passages[number]
        pieces = self._pieces
        follows_call = role == "tool" and pieces and self._passages[pieces[-1].passage].role == "call"
        head = title = pieces[-1].head if follows_call else len(pieces)
        first = last = None
        for start, end in sentences(text):
            starts_line = last is None or "\n" in text[last:start]
            if first is not None and pieces[-1].text.endswith(",") and end - first <= _PIECE_CHARS:
                pieces[-1].text = text[first:end]
            else:
                is_row = text[start] == "|"
                opens_table = is_row and (first is None or text[first] != "|")
                head = len(pieces) if opens_table else head if is_row or not starts_line else title
                pieces.append(_Piece(text[start:end], number, head, starts_line))
                first = start
            last = end
        if first is None and text.strip():  # Such as `[]`, from a search that found nothing.
            pieces.append(_Piece(text.strip()[:_PIECE_CHARS], number, head, True))

    def _question_pieces(self) -> list[int]:
        """The start and the end of the last user turn. What it asks stands at one of them."""
        ends = dict.fromkeys([*self._question[:1], *self._question[-1:], *self._question[1:4]])
        totals = itertools.accumulate(len(self._ids(place)) for place in ends)
        return [place for place, total in zip(ends, totals, strict=True) if total <= _QUESTION_TOKENS]

    def _by_priority(self, claims: Sequence[str]) -> Iterable[int]:
        """The question, then each claim's best piece, then each one's second best, and so on."""
        rankings = [self._ranked(claim) for claim in claims]
        rounds = (sorted(filter(None, each), reverse=True) for each in itertools.zip_longest(*rankings))
        ranked = dict.fromkeys(place for each in rounds for _, place in each)
        near = [at for place in ranked for at in (place + 1, place - 1) if 0 <= at < len(self._pieces)]
        return dict.fromkeys(
            [*self._question_pieces(), *ranked, *near, *range(len(self._pieces))[:_SHORTLIST]]
        )

    def _ranked(self, claim: str) -> list[tuple[float, int]]:
        """Greedy weighted set cover: each piece with what it adds to those before it."""
        own = terms(claim)
        weights = {term: _OF_THE_QUESTION * each for term, each in self._weights(self._asked).items()}
        weights |= self._weights(own)
        shared, near = {}, {}
        for place in self._shortlist(weights):
            shared[place] = sorted(self._terms[place] & weights.keys())
            around = (self._terms[self._pieces[place].head] | self._terms[max(place - 1, 0)]) & weights.keys()
            near[place] = _OF_A_NEIGHBOUR * math.fsum(weights[term] for term in around - self._terms[place])
        ranked = []
        while shared:
            gains = {at: near[at] + sum(map(weights.__getitem__, shared[at])) for at in shared}
            gain, best = max((each / self._sizes[at], -at) for at, each in gains.items())
            ranked.append((gain, -best))
            for term in shared.pop(-best):
                weights[term] *= _OF_A_REPEAT
        return ranked

    def _weights(self, wanted: set[str]) -> dict[str, float]:
        """A word weighs more if the context seldom has it."""
        return {
            term: math.log(1 + len(self._pieces) / len(self._holding[term])) * _worth(term)
            for term in sorted(wanted & self._holding.keys())
        }

    def _shortlist(self, weights: dict[str, float]) -> list[int]:
        totals = np.zeros(len(self._pieces))
        for term, weight in weights.items():
            totals[self._holding[term]] += weight
        return [
            place
            for place in np.argsort(-totals / self._sizes, kind="stable")[:_SHORTLIST].tolist()
            if totals[place]
        ]

    def _ids(self, place: int) -> list[int]:
        return self._encode(_compact(self._pieces[place].text))

    def _rendered(self, places: Iterable[int]) -> list[int]:
        """`user: Is it in stock? | call: find(sku: 7) | tool: {stock: 0}`, with `…` for what is left out."""
        ids: list[int] = []
        before = -1
        for place in places:
            piece, last = self._pieces[place], self._pieces[before]
            if not ids or piece.passage != last.passage:
                role = self._passages[piece.passage].role
                ids += self._encode(("| " if ids else "") + ("" if role == "passage" else f"{role}:"))
            elif place != before + 1:
                ids += self._encode("…")
            elif piece.starts_line and last.text[-1] not in ".!?:,;":
                ids += self._encode(";")
            ids += self._ids(place)
            before = place
        return ids


def terms(text: str) -> set[str]:
    """The start of each word, which stands for all its forms, and each pair of neighbours."""
    words = [word if word.isdigit() else word.lower()[:_STEM] for word in _WORD.findall(text)]
    return {*words, *map(" ".join, itertools.pairwise(words))}


def _worth(term: str) -> float:
    """Short words are the common ones, in any language. A pair weighs half as much as its longer word."""
    sizes = [len(word) if word.isascii() and word.isalpha() else _STEM for word in term.split()]
    return (max(sizes) / _STEM) ** 2 / len(sizes)


def _compact(text: str) -> str:
    """A record's fields without their quotation marks and escapes, which are a third of its tokens."""
    if not _FIELD.search(text):
        return text
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else " ", _FIELD_QUOTE.sub(" ", text))
