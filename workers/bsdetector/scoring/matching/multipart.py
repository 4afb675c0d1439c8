"""Answers to several questions at once, which are compared one by one."""

import re
from collections.abc import Callable

from bsdetector.scoring.matching.base import Kind
from bsdetector.scoring.matching.reading import Answer, remembered
from bsdetector.scoring.replies.answers import marked_answers

_MOST_ITEMS = 20
_ITEM_NUMBER = re.compile(
    r"(?:^|(?<=[\s,;]))[(*]{0,2}(?:Q|A|Question )?(\d{1,2})[.):]\*{0,2}\s", re.MULTILINE
)


class MultiPart(Kind):
    """The same if every answer is, and different if any is."""

    reads_a_part = True

    def __init__(self, compare_one: Callable[[Answer, Answer], float | None]) -> None:
        self._compare_one = compare_one

    def compare(self, first: Answer, second: Answer) -> bool | None:
        found = {self._compare_one(*pair) for pair in paired_items(first, second)}
        return False if 0 in found else True if found == {1} else None

    def owns(self, answer: Answer) -> bool:
        return bool(_items(answer))


def paired_items(first: Answer, second: Answer) -> list[tuple[Answer, Answer]]:
    """The two texts' answers to each question; empty unless both give as many answers, and at least two."""
    one, other = _items(first), _items(second)
    return list(zip(one, other, strict=True)) if len(one) == len(other) else []


@remembered
def _items(answer: Answer) -> list[Answer]:
    texts = marked_answers(answer.plain)
    if not texts and answer.question.is_compound:
        _, *pieces = _ITEM_NUMBER.split(answer.plain)
        numbers = [int(number) for number in pieces[::2]]
        is_numbered = len(numbers) > 1 and numbers == list(range(1, len(numbers) + 1))
        texts = [piece.strip(" \n,;") for piece in pieces[1::2]] if is_numbered else []
    return [Answer(text, answer.question) for text in texts] if len(texts) <= _MOST_ITEMS else []
