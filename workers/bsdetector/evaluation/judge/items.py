"""The rows to grade, and their grades."""

from pathlib import Path
from typing import Any, NamedTuple

from bsdetector.evaluation.files import Complain, rows_of, skipping_bad
from bsdetector.evaluation.journal import RowKeys
from bsdetector.evaluation.judge.rubric import Rubric
from bsdetector.inputs import FormatError, read_row
from bsdetector.inputs.json_values import as_text
from bsdetector.pipeline.reading import shown_answer
from bsdetector.scoring.text.conversation import text_of
from bsdetector.settings import Settings
from bsdetector_schemas import ResponseEvent


class Submission(NamedTuple):
    """A response to grade."""

    key: str
    """From its content and the grades, so that it outlives a new order of rows, or a new judge."""
    id: str
    prompt: str
    response: str
    reference: str | None
    true_grade: str | None
    labels: dict[str, str]


class Graded(NamedTuple):
    """An item with the judge's grade, and a person's. The judge's is None if it gave none."""

    item: Submission
    grade: str | None = None
    confidence: float | None = None
    reason: str = ""
    """The judge's reply."""
    sample_grades: tuple[str | None, ...] = ()
    human_grade: str | None = None

    @property
    def review_order(self) -> tuple[float, str]:
        """A key that sorts the least confident first, after those with no confidence at all."""
        return -1 if self.confidence is None else self.confidence, self.item.key


def read_items(path: Path, rubric: Rubric, settings: Settings, complain: Complain) -> list[Submission]:
    """Every row that can be read."""
    items, keys = [], RowKeys()
    for row in rows_of(path, settings.encoding, settings.field_map):
        for event in read_row(row, settings.field_map).results:
            with skipping_bad(path, row, complain):
                if isinstance(event, FormatError):
                    raise event
                texts = _task(event), shown_answer(event), as_text(row.data.get("reference")) or None
                own_id = event.id if event.id != row.default_id else None
                key = keys.of(own_id, *texts, rubric.grades)
                items.append(Submission(key, event.id, *texts, _true_grade(row.data, rubric), event.labels))
    return items


def _task(event: ResponseEvent) -> str:
    turns = event.conversation
    if len(turns) == 1:
        return text_of(turns[0])
    return "\n\n".join(f"{turn['role']}: {text_of(turn)}" for turn in turns)


def _true_grade(record: dict[str, Any], rubric: Rubric) -> str | None:
    name = "correct" if rubric.is_correctness and record.get("true_grade") in (None, "") else "true_grade"
    if record.get(name) in (None, ""):
        return None
    grade = rubric.named(record[name])
    if grade is None:
        raise FormatError("invalid_event", f"{name} must be one of: {', '.join(rubric.grades)}")
    return grade
