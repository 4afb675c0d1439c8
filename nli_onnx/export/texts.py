"""Pairs of texts for calibrating an export, and different ones for checking it."""

from collections.abc import Iterator, Sequence
from importlib.resources import files

Pair = tuple[str, str]

_HELD_OUT = 6
"""Every sixth group is kept for the check."""

_BATCH_PAIRS = 8


_Group = tuple[str, Pair, Pair]
"""A question, two short answers to it, and two long ones."""


def calibration_pairs(*, multilingual: bool = False) -> list[Pair]:
    groups = [group for file in _files(multilingual) for at, group in enumerate(file) if at % _HELD_OUT]
    return _by_length(_pairs(groups))


def check_pairs(*, multilingual: bool = False) -> list[Pair]:
    """Changing them outdates the recorded logits. The last pair is long enough for far positions to count."""
    groups = [group for file in _files(multilingual) for group in file[::_HELD_OUT]]
    restated = [(long[0], long[0].rstrip(".")) for _, _, long in groups]
    passage = " ".join(text for _, _, long in groups[:6] for text in long)
    question, short, _ = groups[0]
    return _by_length([*_pairs(groups), *restated, (passage, f"{question} {short[0]}")])


def in_batches(pairs: Sequence[Pair]) -> list[list[Pair]]:
    """Consecutive pairs. The last two are the longest, and stand alone so that no others are padded."""
    *rest, second, longest = pairs
    batches = [rest[start : start + _BATCH_PAIRS] for start in range(0, len(rest), _BATCH_PAIRS)]
    return [*batches, [second], [longest]]


def _files(multilingual: bool) -> Iterator[list[_Group]]:
    for name in ["texts.txt", "texts_multilingual.txt"] if multilingual else ["texts.txt"]:
        paragraphs = files(__package__).joinpath(name).read_text(encoding="utf-8").split("\n\n")[1:]
        yield [(question, (a, b), (c, d)) for question, a, b, c, d in map(str.splitlines, paragraphs)]


def _pairs(groups: list[_Group]) -> list[Pair]:
    """Words, sentences, answers after their question, and paragraphs."""
    pairs = []
    for index, (question, short, long) in enumerate(groups):
        asked = (f"{question} {short[index % 2]}", f"{question} {long[0]}")
        pairs += [short, short[::-1], long, long[::-1], asked, (long[0], short[0])]
    for start in range(0, len(groups), 8):
        first, second = zip(*(long for _, _, long in groups[start : start + 2 + start // 8]), strict=True)
        pairs.append((" ".join(first), " ".join(second)))
    return pairs


def _by_length(pairs: list[Pair]) -> list[Pair]:
    return sorted(pairs, key=lambda pair: len(pair[0]) + len(pair[1]))
