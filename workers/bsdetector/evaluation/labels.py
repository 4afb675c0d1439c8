"""A row's labels, and whether a response gives a gold answer."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from bsdetector.inputs import FormatError
from bsdetector.inputs.files.cells import truth_value
from bsdetector.inputs.json_values import as_text
from bsdetector.scoring.matching.choices import Choice
from bsdetector.scoring.matching.kinds import same_answer
from bsdetector.scoring.matching.reading import Answer, Question
from bsdetector.scoring.text.numerals import DATE, NUMBER

_EDGES = ("start", "end")
_LETTER = re.compile(r"\(?[A-J]\)?")
_OPTION = re.compile(r"\(([A-J])\)")
_SETS_ASIDE = ("not", "than", "unlike", "instead")
_NUMBER_OR_NUMBER = re.compile(r"⟧[^⟦]{0,20}\bor\b[^⟦]{0,5}⟦")

Complain = Callable[[str], None]
"""Is told what is wrong with a row that is left out."""


class Truth(NamedTuple):
    """What a row says about the right answer."""

    correct: bool | None
    gold: tuple[str, ...]
    spans: list[dict[str, Any]] | None = None
    """The `start` and `end` of each wrong passage of the response."""
    sentences: list[dict[str, Any]] | None = None
    """The `start`, `end` and `label` of each sentence."""

    def of(self, prompt: str | None, response: str | None) -> bool | None:
        """Whether the row's response is right: `correct` if given, else by `gold`. None if neither tells."""
        if self.correct is not None or not self.gold or response is None:
            return self.correct
        return gives_gold(prompt or "", response, self.gold)

    def fields(self) -> dict[str, Any]:
        """The fields from which `read_truth` gets it back."""
        fields = self._asdict() | {"gold": list(self.gold) or None}
        return {name: value for name, value in fields.items() if value is not None}

    def shifted(self, by: int) -> "Truth":
        """The labels for the response without its first `by` characters."""

        def moved(marks: list[dict[str, Any]] | None) -> list[dict[str, Any]] | None:
            return marks and [mark | {edge: max(0, mark[edge] - by) for edge in _EDGES} for mark in marks]

        return self._replace(spans=moved(self.spans), sentences=moved(self.sentences))


def read_truth(record: Mapping[str, Any]) -> Truth:
    """Raises `FormatError` for a `correct` that is neither true nor false."""
    word = "" if record.get("correct") is None else str(record["correct"]).strip()
    correct = truth_value(word) if word else None
    if isinstance(correct, str):
        raise FormatError("invalid_event", "correct must be true or false")
    gold = record.get("gold")
    answers = (as_text(each).strip() for each in (gold if isinstance(gold, list) else [gold]))
    marks = _marks(record.get("spans")), _marks(record.get("sentences"), "label")
    return Truth(correct, tuple(answer for answer in answers if answer), *marks)


def ambiguous_labels(ids: Sequence[str]) -> str:
    """The message for labels that are left out, because several responses have their id."""
    return (
        f"{len(ids):,} labels are left out, since different responses share their id, "
        f"such as {ids[0][:80]!r}; give each response an id of its own, or read one file at a time"
    )


def _marks(value: Any, *also: str) -> list[dict[str, Any]] | None:
    """Logs use these names for other things too, so a value of another shape is no label."""
    if isinstance(value, list):  # A mark may be `[start, end]`, or `[start, end, label]`.
        names = (*_EDGES, "label")
        value = [dict(zip(names, each, strict=False)) if isinstance(each, list) else each for each in value]
    if not isinstance(value, list) or not all(isinstance(mark, dict) for mark in value):
        return None
    has_edges = all(isinstance(mark.get(edge), int) for mark in value for edge in _EDGES)
    return value if has_edges and all(name in mark for mark in value for name in also) else None


def gives_gold(prompt: str, response: str, gold: Sequence[str]) -> bool:
    """Whether the response's final answer is one of the accepted ones.

    A choice, a number, a date or JSON must be the same. Words must stand in the answer, and not be denied.
    """
    question = Question(prompt)
    answer = Answer.of_response(response, question)
    accepted = [Answer(text, question) for text in gold]
    for letter in (each for each in accepted if _LETTER.fullmatch(each.text)):
        if len(set(_OPTION.findall(answer.text.partition("\n\n")[0]))) > 2:
            return False  # It only repeats the options.
        picked = Choice().compare(answer, letter)
        return picked if picked is not None else any(same_answer(answer, each) for each in accepted)
    return any(_gives(answer, each) for each in accepted)


def last_number(answer: Answer) -> str | None:
    """The last number in an answer, as an exact fraction."""
    numbers: list[str] = NUMBER.findall(answer.marked)
    return numbers[-1] if numbers else None


def is_number(answer: Answer) -> bool:
    """Whether the answer is a number and nothing else."""
    return len(answer.keys) == 1 and bool(NUMBER.fullmatch(answer.keys[0]))


def _gives(answer: Answer, gold: Answer) -> bool:
    verdict = same_answer(answer, gold)
    if verdict is not None:
        return verdict
    if gold.json:
        return False
    if date := DATE.fullmatch(gold.marked):  # An answer may be more exact than the gold one, but not less.
        return any(
            all(wanted in ("", part) for wanted, part in zip(date.groups(), given, strict=True))
            for given in DATE.findall(answer.marked)
        )
    if is_number(gold) and _NUMBER_OR_NUMBER.search(answer.marked):
        return False
    if is_number(gold) and "=" in answer.text:
        return last_number(answer) == last_number(gold)  # A worked solution passes many numbers on its way.
    return _states(answer, gold)


def _states(answer: Answer, gold: Answer) -> bool:
    keys, wanted = answer.keys, gold.keys
    if not wanted:  # It is all function words, as "The Who" is.
        return bool(re.search(rf"(?<!\w){re.escape(gold.text)}(?!\w)", answer.text))
    starts = (start for start in range(len(keys)) if keys[start : start + len(wanted)] == wanted)
    return any(start == 0 or keys[start - 1] not in _SETS_ASIDE for start in starts)
