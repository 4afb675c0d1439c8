"""A response as the token sequences that the checker reads. Training and scoring share this.

    [CLS] premise [SEP] lead-in [SEP] claim [SEP] claim [SEP] …

Neighbouring claims share one premise, and each is judged from its own tokens.
"""

import bisect
import functools
from collections.abc import Sequence
from dataclasses import dataclass

from nli_onnx.checker.premises import Context
from nli_onnx.datatypes import Check
from nli_onnx.sentences import Span
from nli_onnx.tokenizer import Tokenizer
from nli_onnx.windows import Window

CLAIM_TOKENS = 128
"""The tokens of the claims that share a premise, where the context does not fit beside them all."""

LONGEST_WINDOW = 896
"""One window that holds everything may pass the usual limit, since it costs about as much as two."""

_STRETCH = (1.25, 1.75)
"""How far it may pass that limit, where the claims would otherwise take one window, or several."""
_LEAD_IN_TOKENS = 32


@dataclass(frozen=True)
class Place:
    """Where a claim, or a part of a very long one, stands in a window."""

    claim: int
    first: int
    """Its first token, counted from the [SEP] that ends the premise."""
    offsets: Sequence[Span]
    """Each of its tokens as a span of the text."""

    @property
    def rows(self) -> slice:
        """Its tokens, and the [SEP] after them."""
        return slice(self.first, self.first + len(self.offsets) + 1)


@dataclass(frozen=True)
class _Part:
    claim: int
    ids: list[int]
    offsets: list[Span]


def cut(
    check: Check, tokenizer: Tokenizer, max_tokens: int
) -> tuple[list[tuple[Window, list[Place]]], Context]:
    """The windows that judge every claim, and the context that they read.

    Each has at most `max_tokens`, unless it holds the whole context and all the claims.
    """
    context = Context(check.passages, functools.cache(tokenizer.encode))
    most = min(CLAIM_TOKENS, max_tokens // 2)
    parts = []
    for number, (start, end) in enumerate(check.claims):
        ids, offsets = tokenizer.encode_with_offsets(check.text[start:end])
        offsets = [(start + left, start + right) for left, right in offsets]
        parts += [
            _Part(number, ids[at : at + most], offsets[at : at + most])
            for at in range(0, len(ids) or 1, most)
        ]
    total = sum(len(part.ids) + 1 for part in parts)
    longest = min(int(max_tokens * _STRETCH[total > most]), LONGEST_WINDOW)
    if context.whole(longest - total - 2) is not None and total + 2 <= longest:
        most, max_tokens = total, longest
    elif (whole := context.whole(max_tokens)) is not None:  # Claims may take the room that it leaves.
        most = max(most, max_tokens - len(whole) - _LEAD_IN_TOKENS - 3)
    cls, sep = tokenizer.template.start, tokenizer.template.end
    windows = []
    for group in _groups(parts, most):
        lead_in = _lead_in(check, group[0].claim)
        ids = [*sep, *tokenizer.encode(lead_in)[-_LEAD_IN_TOKENS:], *sep] if lead_in else [*sep]
        places = []
        for part in group:
            places.append(Place(part.claim, len(ids), part.offsets))
            ids += [*part.ids, *sep]
        texts = [check.text[slice(*check.claims[part.claim])] for part in group]
        windows.append(((*cls, *context.premise(texts, max_tokens - len(cls) - len(ids)), *ids), places))
    return windows, context


def _groups(parts: list[_Part], most: int) -> list[list[_Part]]:
    """The fewest runs of at most `most` tokens, as even in size as they can be."""

    def filled(limit: int) -> list[list[_Part]]:
        groups: list[list[_Part]] = []
        size = 0
        for part in parts:
            if not groups or size + len(part.ids) + 1 > limit:
                groups.append([])
                size = 0
            groups[-1].append(part)
            size += len(part.ids) + 1
        return groups

    fewest = len(filled(most))
    return filled(bisect.bisect_left(range(most), True, key=lambda limit: len(filled(limit)) <= fewest))


def _lead_in(check: Check, claim: int) -> str:
    """What a window's first claim continues: its table's header, its list's opening, or the claim before."""
    if not claim:
        return ""
    text, claims = check.text, check.claims
    before = claim - 1
    if text.startswith("|", claims[claim][0]):
        while before and text.startswith("|", claims[before - 1][0]):
            before -= 1
    elif text[claims[before][1] : claims[claim][0]].strip():  # The marker of a list's item stands there.
        openings = (at for at in range(before, -1, -1) if text[slice(*claims[at])].rstrip("*").endswith(":"))
        before = next(openings, before)
    return text[slice(*claims[before])]
