"""Results joined to their labels in a temporary DuckDB database, so that they need not fit in memory."""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import duckdb
from pydantic_core import from_json, to_json
from scipy.stats import binomtest

from bsdetector.errors import BsdetectorError
from bsdetector.evaluation.labels import Truth
from bsdetector.evaluation.results import Label, Result, read_result, time_of
from bsdetector.settings.selectors import selects
from bsdetector_schemas import ConfidenceEvent

_COLUMNS = {
    "scores": {
        **dict.fromkeys(("place", "source", "identity", "question", "text", "tokens"), "BIGINT"),
        **dict.fromkeys(("id", "app", "model", "variant", "method", "nli", "checker", "reason"), "VARCHAR"),
        **dict.fromkeys(("time", "confidence", "probability", "threshold", "cost"), "DOUBLE"),
        **dict.fromkeys(("alert", "correct"), "BOOLEAN"),
    },
    "labels": {"id": "VARCHAR", "correct": "BOOLEAN", "gold": "VARCHAR[]", "sampled": "BOOLEAN"}
    | {"priority": "DOUBLE", "number": "BIGINT"},
    "parts": {"place": "BIGINT", "kind": "VARCHAR", "name": "VARCHAR", "failed": "BOOLEAN"},
    "grades": {"place": "BIGINT", "correct": "BOOLEAN"},
}
_DUCKDB = {"memory_limit": "320MB", "threads": 2, "preserve_insertion_order": False}
_NO_DOWNLOADS = {"autoinstall_known_extensions": False}
_LONGEST_NAME = 300
_SMALLEST_SKEW = 0.05
_LIST_INDEX = re.compile(r"(?<=/)[0-9]+(?=/|$)")


@dataclass(frozen=True)
class Selection:
    """Which results to keep. Times are Unix times, and `until` is exclusive."""

    selectors: Sequence[str] = ()
    since: float | None = None
    until: float | None = None

    def keeps(self, event: ConfidenceEvent, time: float | None) -> bool:
        """Whether the event fits every selector and the period."""
        if self.since is not None and (time is None or time < self.since):
            return False
        if self.until is not None and (time is None or time >= self.until):
            return False
        return all(selects(selector, event) for selector in self.selectors)


class ResultStore:
    """Add results and labels, call `join`, and then query the tables `results` and `parts`.

    `results` has the columns of `scores` above, with the winning label in `correct`, and `sampled`. Whole
    results stay in a temporary file, where `place` finds them. Leaving the `with` block deletes everything.
    """

    def __init__(self, selection: Selection, app_label: str, variant_label: str | None = None) -> None:
        """The columns `app` and `variant` take the values of these two labels."""
        self._selection = selection
        self.app_label = app_label
        self._variant_label = variant_label
        self.offered = 0
        """The results that were added, whether or not the selection kept them."""
        self.timeless = 0
        """Those that have no time that can be read."""
        self._labels = 0

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(TemporaryDirectory(prefix="bsdetector-")))
            self._files = {
                name: stack.enter_context((folder / f"{name}.jsonl").open("w+b"))
                for name in ("whole", *_COLUMNS)
            }
            config: dict[str, Any] = _DUCKDB | _NO_DOWNLOADS
            self._database = stack.enter_context(duckdb.connect(folder / "results.duckdb", config=config))
            self._database.execute("SET enable_progress_bar = false; PRAGMA disable_checkpoint_on_shutdown")
            self._stack = stack.pop_all()
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self._stack.close()
        if isinstance(error, duckdb.OperationalError | duckdb.DataError):  # Such as a full disk.
            raise BsdetectorError(f"cannot work through the results: {error}") from None

    def add(self, record: Mapping[str, Any], source: int = 0) -> None:
        """Keeps a selected result of file number `source`. Raises `FormatError` for any other record."""
        event, truth = read_result(record)
        time = time_of(event)
        self.offered += 1
        self.timeless += time is None
        if not self._selection.keeps(event, time):
            return
        place = self._files["whole"].tell()
        self._write("whole", record)
        score = {
            "place": place,
            "source": source,
            "identity": hash((event.id, event.method, event.model, event.prompt, event.response)),
            "question": hash(event.prompt) if event.prompt else None,
            "text": hash(event.response) if event.response else None,
            "id": event.id,
            "app": event.labels.get(self.app_label, "")[:_LONGEST_NAME],
            "model": (event.model or "")[:_LONGEST_NAME],
            "variant": event.labels.get(self._variant_label) if self._variant_label else None,
            "method": event.method,
            "nli": event.versions.nli,
            "checker": event.versions.checker,
            "reason": event.reason,
            "time": time,
            "confidence": event.confidence,
            "probability": event.probability,
            "threshold": event.threshold,
            "cost": event.usage.cost,
            "tokens": min(max(event.usage.prompt_tokens + event.usage.completion_tokens, 0), sys.maxsize),
            "alert": event.alert,
            "correct": truth.correct,
        }
        self._write("scores", score)
        for (kind, name), failed in _named_parts(event).items():
            self._write("parts", {"place": place, "kind": kind, "name": name, "failed": failed})

    def add_label(self, label: Label) -> None:
        """Of two labels for an id with the same `order`, the one that is added later counts."""
        self._labels += 1
        ranks = {"priority": min(label.order, sys.float_info.max), "number": self._labels}
        self._write("labels", {"id": label.id, "sampled": label.sampled} | label.truth.fields() | ranks)

    def join(self) -> int:
        """Builds the tables, and returns the number of results.

        A repeat, as at-least-once delivery makes, replaces the first. A label outranks the row's own.
        It is left out if different responses have its id, unless it is the `gold` of their one question.
        """
        for table in ("scores", "labels", "parts"):
            self._load(table)
        self._database.execute("""
            CREATE TABLE shared AS
            SELECT id FROM scores WHERE id IN (SELECT id FROM labels) GROUP BY id
            HAVING count(DISTINCT question) > 1 OR (
                (count(DISTINCT text) > 1 OR count(DISTINCT model) > 1)
                AND id IN (SELECT id FROM labels WHERE correct IS NOT NULL)
            );
            CREATE TABLE latest AS
            SELECT id, correct, gold, bool_or(sampled) OVER (PARTITION BY id) AS sampled FROM labels
            WHERE id NOT IN (SELECT id FROM shared)
            QUALIFY row_number() OVER (PARTITION BY id ORDER BY priority DESC, number DESC) = 1
        """)
        ungraded = "SELECT place, gold FROM scores JOIN latest USING (id) WHERE latest.correct IS NULL"
        for place, gold in self._stream(ungraded):
            event = self.result(place).event
            correct = Truth(None, tuple(gold)).of(event.prompt, event.response)
            self._write("grades", {"place": place, "correct": correct})
        self._load("grades")
        self._database.execute("""
            CREATE TABLE results AS
            SELECT scores.* EXCLUDE (correct), coalesce(sampled, false) AS sampled,
                   coalesce(latest.correct, grades.correct, scores.correct) AS correct
            FROM scores LEFT JOIN latest USING (id) LEFT JOIN grades USING (place)
            WHERE place IN (SELECT max(place) FROM scores GROUP BY identity)
        """)
        return self.count()

    def shared_ids(self) -> list[str]:
        """The ids whose labels `join` left out."""
        return [id for (id,) in self.query("SELECT id FROM shared ORDER BY id")]

    def count(self, where: str = "true") -> int:
        """The number of results that meet an SQL condition."""
        return int(self.query(f"SELECT count(*) FROM results WHERE {where}")[0][0])

    def lopsided_labels(self, among: str, labelled: str) -> list[str]:
        """A warning if the `labelled` results are alerted more or less often than a random sample would be.

        Both arguments are SQL conditions, and `among` gives the results that the sample should stand for.
        """
        rows, alerts = (self.count(f"{among} AND {labelled}{more}") for more in ("", " AND alert"))
        if not rows:
            return []
        usual = self.count(f"{among} AND alert") / self.count(among)
        differs = abs(alerts / rows - usual) > _SMALLEST_SKEW and binomtest(alerts, rows, usual).pvalue < 0.01
        found = f"the labels are lopsided: {alerts / rows:.0%} of the labelled results were alerted"
        return [f"{found}, against {usual:.0%} of all"] if differs else [found] if alerts == rows else []

    def query(self, sql: str, **parameters: Any) -> list[tuple[Any, ...]]:
        """All rows of a query. Users' text must come as `$name` parameters."""
        return self._database.execute(sql, parameters).fetchall()

    def columns(self, sql: str) -> list[Any]:
        """The columns of a query, as NumPy arrays."""
        return list(self._database.execute(sql).fetchnumpy().values())

    def results(self, clauses: str) -> Iterator[Result]:
        """Streams whole results with their labels. `clauses` is the SQL that follows `FROM results`."""
        for place, correct in self._stream(f"SELECT place, correct FROM results {clauses}"):
            event, truth = self.result(place)
            yield Result(event, truth._replace(correct=correct))

    def result(self, place: int) -> Result:
        """One whole result, with only its row's own label."""
        self._files["whole"].seek(place)
        return read_result(from_json(self._files["whole"].readline()))

    def _stream(self, sql: str) -> Iterator[tuple[Any, ...]]:
        with self._database.cursor() as cursor:
            cursor.execute(sql)
            while rows := cursor.fetchmany(1000):
                yield from rows

    def _write(self, name: str, row: Mapping[str, Any]) -> None:
        self._files[name].write(to_json(row, inf_nan_mode="null") + b"\n")

    def _load(self, table: str) -> None:
        self._files[table].flush()
        self._database.execute(
            f"CREATE TABLE {table} AS SELECT * FROM read_ndjson($path, columns = {_COLUMNS[table]})",
            {"path": self._files[table].name},
        )


def _named_parts(event: ConfidenceEvent) -> dict[tuple[str, str], bool]:
    """Whether each field failed, with `*` for places in lists, and the text of each claim that failed."""
    found: dict[tuple[str, str], bool] = {}
    for part in event.parts:
        failed = part.confidence < (event.threshold or 0)
        if part.path is not None:
            name = _LIST_INDEX.sub("*", part.path)
        elif failed and event.response:
            name = " ".join(event.response[part.start : part.end].split())
        else:
            continue
        key = "claim" if part.path is None else "field", name[:_LONGEST_NAME]
        found[key] = failed or found.get(key, False)
    return found
