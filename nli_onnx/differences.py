"""Where two long texts differ. Sentences that both have, in the same order, cannot be their disagreement."""

import bisect
import itertools
from difflib import SequenceMatcher

from nli_onnx.sentences import LONGEST, sentences

MAX_SENTENCES = 600
"""Of each text, after their common start and end are dropped. Matching takes quadratic time."""

_MAX_CHARS = 60_000

Passages = tuple[list[str], list[str]]
"""Sentences of the first text, and the sentences that stand in their place in the second."""


def differing_passages(first: str, second: str) -> tuple[list[Passages], bool]:
    """The passages that differ, in order, and whether the middle of a text was too long to look at.

    Equal texts give their last sentence. A passage that one text lacks comes with the sentence before it.
    """
    left, right = _without_common_ends(first, second)
    left_sentences, left_cut = _sentences(left)
    right_sentences, right_cut = _sentences(right)
    passages = []
    matcher = SequenceMatcher(None, left_sentences, right_sentences)
    for kind, left_start, left_end, right_start, right_end in matcher.get_opcodes():
        if kind == "equal":
            continue
        if kind != "replace" and left_start > 0:
            left_start, right_start = left_start - 1, right_start - 1
        elif kind != "replace":
            left_end, right_end = left_end + 1, right_end + 1
        passages.append((left_sentences[left_start:left_end], right_sentences[right_start:right_end]))
    return passages or [(left_sentences[-1:], right_sentences[-1:])], left_cut or right_cut


def _without_common_ends(first: str, second: str) -> tuple[str, str]:
    """Drops a long common start and end, but for a margin that keeps the nearest sentences whole."""
    margin = 3 * LONGEST
    start = max(0, _common_length(first, second) - margin)
    first, second = first[start:], second[start:]
    end = max(0, _common_length(first[margin:][::-1], second[margin:][::-1]) - margin)
    return first[: len(first) - end], second[: len(second) - end]


def _common_length(first: str, second: str) -> int:
    ends = range(1, min(len(first), len(second)) + 1)
    return bisect.bisect_left(ends, True, key=lambda end: first[:end] != second[:end])


def _sentences(text: str) -> tuple[list[str], bool]:
    """The text's sentences, or its first and last ones and True if there are too many.

    A list's number counts as a sentence, which pairs the items of two lists. Other marks stay with the
    sentence after them, since they may be all that differs.
    """
    if is_cut := len(text) > _MAX_CHARS:
        text = text[: _MAX_CHARS // 2] + "\n" + text[-_MAX_CHARS // 2 :]
    cuts = [0]
    for start, end in sentences(text):
        cuts += [start, end] if text.endswith(". ", 0, start) else [end]
    found = [part for start, end in itertools.pairwise([*cuts, None]) if (part := text[start:end].strip())]
    if len(found) > MAX_SENTENCES:
        return found[: MAX_SENTENCES // 2] + found[-MAX_SENTENCES // 2 :], True
    return found, is_cut
