"""A pair of texts as the token sequences that the model reads, and their verdicts as one."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from nli_onnx.datatypes import Judgement, Probabilities
from nli_onnx.differences import differing_passages

MAX_TOKENS_PER_PAIR = 4096
"""The limit on cost: what the model reads of one pair, over all its windows."""

MAX_TOKENS_PER_REQUEST = 10 * MAX_TOKENS_PER_PAIR
"""What the pairs of one request that need several windows share. Each keeps at least one window."""

_MAX_CHARS_PER_TOKEN = 32
"""Texts with more characters than this for each token of a window are not even tried whole."""

Window = tuple[int, ...]
"""[CLS] premise [SEP] hypothesis [SEP], as token ids."""

_Sentences = list[list[int]]
_Encode = Callable[[str], list[int]]


@dataclass(frozen=True)
class Template:
    """The ids of the control tokens before, between and after the two texts of a window."""

    start: Window
    middle: Window
    end: Window

    def window(self, premise: list[int], hypothesis: list[int]) -> Window:
        return (*self.start, *premise, *self.middle, *hypothesis, *self.end)


@dataclass(frozen=True)
class PairPlan:
    """The windows that stand for one pair."""

    windows: tuple[Window, ...]
    windowed: bool = False
    truncated: bool = False

    def judge(self, verdicts: Sequence[Probabilities]) -> Judgement:
        """Texts contradict if any window does, and entail only as far as every window does."""
        if len(verdicts) == 1:
            return Judgement(*verdicts[0], self.windowed, self.truncated)
        contradiction = max(verdict[0] for verdict in verdicts)
        entailment = min(verdict[1] for verdict in verdicts)
        neutral = max(0.0, 1.0 - contradiction - entailment)
        return Judgement(contradiction, entailment, neutral, self.windowed, self.truncated)


class Planner:
    """Plans pairs for a model that reads `max_tokens` at a time. Thread-safe."""

    def __init__(self, encode: _Encode, template: Template, max_tokens: int) -> None:
        self._encode = encode
        self._window = template.window
        self._max_tokens = max_tokens
        self._room = max_tokens - len(template.window([], []))

    def plan(self, pairs: Sequence[tuple[str, str]]) -> list[PairPlan]:
        """One plan for each pair. A pair that fits is read whole, exactly as the original model reads it."""
        encode = functools.cache(self._encode)
        distinct = set(pairs)
        plans = {
            pair: PairPlan((self._window(*map(encode, pair)),))
            for pair in distinct
            if max(map(len, pair)) <= self._room * _MAX_CHARS_PER_TOKEN
            and sum(len(encode(text)) for text in pair) <= self._room
        }
        long = {pair: self._plan_long(*pair, encode) for pair in distinct - plans.keys()}
        limit = max(
            self._max_tokens, _limit_per_pair([sum(map(len, plan.windows)) for plan in long.values()])
        )
        plans |= {pair: _within_limit(plan, limit) for pair, plan in long.items()}
        return [plans[pair] for pair in pairs]

    def _plan_long(self, premise: str, hypothesis: str, encode: _Encode) -> PairPlan:
        passages, cut = differing_passages(premise, hypothesis)
        windows: list[Window] = []
        for left_text, right_text in passages:
            left = [encode(sentence) for sentence in left_text]
            right = [encode(sentence) for sentence in right_text]
            windows += self._side_by_side(left, right)
        # Conclusions come last, and the model overlooks a few words at the end of a long window.
        if len(left) > 1 and len(right) > 1:
            windows += self._side_by_side(left[-1:], right[-1:])
        return PairPlan(tuple(dict.fromkeys(windows)), windowed=True, truncated=cut)

    def _side_by_side(self, left: _Sentences, right: _Sentences) -> list[Window]:
        """Cuts both passages into as many parts and pairs them in order. A short one is repeated whole."""
        sizes = [sum(map(len, left)), sum(map(len, right))]
        count = max(1, math.ceil(sum(sizes) / self._room))
        whole = sizes.index(min(sizes)) if min(sizes) <= self._room // 4 else None
        while True:
            left_parts = _split(left, 1) * count if whole == 0 else _split(left, count)
            right_parts = _split(right, 1) * count if whole == 1 else _split(right, count)
            parts = list(zip(left_parts, right_parts, strict=True))
            if all(len(first) + len(second) <= self._room for first, second in parts):
                return [self._window(first, second) for first, second in parts]
            count += 1 + count // 8


def _split(sentences: _Sentences, count: int) -> list[list[int]]:
    """`count` parts of about one size, cut between sentences where such a cut is near."""
    ids = list(itertools.chain.from_iterable(sentences))
    ends = list(itertools.accumulate(map(len, sentences), initial=0))
    size = len(ids) / count
    cuts = [0]
    for part in range(1, count):
        even = round(part * size)
        nearest = min(ends, key=lambda end: abs(end - even))
        cuts.append(nearest if abs(nearest - even) < size / 4 else even)
    return [ids[start:end] for start, end in itertools.pairwise([*cuts, len(ids)])]


def _limit_per_pair(costs: list[int]) -> int:
    """The highest limit on a pair's tokens that keeps pairs of these costs within a request's limit."""
    left = MAX_TOKENS_PER_REQUEST
    for done, cost in enumerate(sorted(costs)):
        share = left // (len(costs) - done)
        if cost > share:
            return min(share, MAX_TOKENS_PER_PAIR)
        left -= cost
    return MAX_TOKENS_PER_PAIR


def _within_limit(plan: PairPlan, limit: int) -> PairPlan:
    """Keeps windows from the end and the start in turn, up to `limit` tokens."""
    windows = plan.windows
    order = sorted(range(len(windows)), key=lambda index: min(index + 0.5, len(windows) - 1 - index))
    spent = itertools.accumulate(len(windows[index]) for index in order)
    kept = sorted(index for index, total in zip(order, spent, strict=True) if total <= limit)
    return PairPlan(tuple(windows[index] for index in kept), True, plan.truncated or len(kept) < len(windows))
