"""The files that people see: the review sheet that they fill in, and the final grades."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from bsdetector.errors import BsdetectorError
from bsdetector.evaluation.files import Complain, rows_of, write_whole
from bsdetector.evaluation.judge.items import Graded
from bsdetector.evaluation.judge.rubric import Rubric
from bsdetector.inputs import FormatError, escape_cell, read_rows
from bsdetector.inputs.json_values import as_text

_ITEM_COLUMNS = ("id", "prompt", "response", "reference")
_GRADE_COLUMNS = ("judge_grade", "confidence", "your_grade", "allowed_grades", "judge_reason", "key")
_LONGEST_CELL = 16_000  # Excel holds 32,767 UTF-16 units, and a character can take two.
_CONTROLS_TO_SPACES = {code: " " for code in range(32) if chr(code) not in "\t\n\r"}
_BOM = "\ufeff"


def check_sheet_is_free(path: Path) -> None:
    """Raises `BsdetectorError` unless the file is new, or a review sheet that nobody has filled in."""
    with suppress(FormatError):
        rows = read_rows(path) if path.is_file() else ()
        if all("key" in row.data and "your_grade" not in row.data for row in rows):
            return
    raise BsdetectorError(f"{path} holds people's grades or other work; name another file with --review")


def write_sheet(path: Path, grades: Sequence[Graded], rubric: Rubric, size: int) -> int:
    """Writes the least confident of those that nobody has reviewed, and gives their number."""
    unreviewed = sorted((each for each in grades if not each.human_grade), key=lambda each: each.review_order)
    rows = []
    for each in unreviewed[:size]:
        confidence = None if each.confidence is None else f"{each.confidence:.2f}"
        cells = [getattr(each.item, name) for name in _ITEM_COLUMNS]
        cells += [each.grade, confidence, None, " | ".join(rubric.grades), each.reason, each.item.key]
        rows.append([_fitted(cell or "") for cell in cells])
    _write_table(path, _ITEM_COLUMNS + _GRADE_COLUMNS, rows)
    return len(rows)


def merge_sheets(
    grades: Sequence[Graded], paths: Iterable[Path], encoding: str | None, rubric: Rubric, complain: Complain
) -> list[Graded]:
    """Adds people's grades. Rows are found by `key`, since spreadsheets rewrite ids such as 007."""
    keys = {each.item.key for each in grades}
    given: dict[str, str] = {}
    for path in paths:
        for row in rows_of(path, encoding):
            key, cell = str(row.data.get("key")), row.data.get("your_grade")
            problem: object = None
            if row.error or cell is None:
                problem = row.error
            elif key not in keys:
                problem = "its key is missing, or is not that of a row in this file with these grades"
            elif (grade := rubric.named(cell)) is None:
                problem = f"your_grade must be one of: {', '.join(rubric.grades)}"
            elif given.setdefault(key, grade) != grade:
                problem = f"an earlier row graded it {given[key]}, which stands"
            if problem:
                complain(f"{path}, line {row.line}: {problem}")
    if not given:
        complain("no grade was merged; people's grades go in the column your_grade")
    return [each._replace(human_grade=given.get(each.item.key)) for each in grades]


def write_grades(path: Path, grades: Sequence[Graded]) -> None:
    """Writes every grade as JSON Lines, or as a table for `.csv` and `.tsv`."""
    records: list[dict[str, Any]] = [
        {
            "format_version": 1,
            "id": each.item.id,
            "grade": each.human_grade or each.grade,
            "judge_grade": each.grade,
            "confidence": each.confidence,
            "human_grade": each.human_grade,
            "true_grade": each.item.true_grade,
            "sample_grades": each.sample_grades,
            "prompt": each.item.prompt,
            "response": each.item.response,
            "judge_reason": each.reason,
        }
        for each in grades
    ]
    if path.suffix.lower() in (".csv", ".tsv"):
        _write_table(path, records[0], (map(as_text, record.values()) for record in records))
    else:
        write_whole(path, "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records))


def _write_table(path: Path, header: Iterable[str], rows: Iterable[Iterable[str]]) -> None:
    text = io.StringIO()
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    csv.writer(text, delimiter=separator).writerow(header)
    # Some spreadsheets also split at a semicolon or a tab, unless it is in quotes.
    writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_ALL)
    writer.writerows([escape_cell(cell) for cell in row] for row in rows)
    write_whole(path, _BOM + text.getvalue())


def _fitted(text: str) -> str:
    text = text.translate(_CONTROLS_TO_SPACES)
    half = _LONGEST_CELL // 2
    return text if len(text) <= _LONGEST_CELL else f"{text[:half]}\n[…]\n{text[-half:]}"
