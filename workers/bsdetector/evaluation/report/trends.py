"""Volume, alerts and cost for each application and model: in all, over time, and before and after."""

import math
from collections import defaultdict
from datetime import UTC, datetime
from typing import Any, NamedTuple

from scipy.stats import binomtest

from bsdetector.errors import BsdetectorError
from bsdetector.evaluation.metrics import Z_95, Interval
from bsdetector.evaluation.store import ResultStore
from bsdetector.times import parse_time

_MOST_GROUPS = 40
_MOST_STEPS = 32
_STEPS = (60, 300, 900, 3600, 3 * 3600, 6 * 3600, 86400, 7 * 86400)
_SHORTEST_SPAN = 600
_LAST_TIME = datetime(9999, 12, 31, tzinfo=UTC).timestamp()
_TOTALS = """count(*), count(confidence), count_if(alert AND confidence IS NOT NULL), avg(confidence),
    count(correct), count_if(correct), sum(spent), coalesce(stddev_samp(spent), 0)"""


class Totals(NamedTuple):
    """Some results, summed up. `spent` is their cost, or their tokens where nothing has a price."""

    responses: int
    scored: int
    alerts: int
    confidence: float | None
    labelled: int
    right: int | None
    spent: float
    deviation: float

    @property
    def alert_share(self) -> Interval | None:
        """The share of the scored results that were alerted."""
        return _share(self.alerts, self.scored)

    @property
    def unscored_share(self) -> Interval | None:
        """The share of all results that have no score."""
        return _share(self.responses - self.scored, self.responses)

    @property
    def right_share(self) -> Interval | None:
        """The share of the labelled results that are right."""
        return _share(self.right or 0, self.labelled)

    @property
    def spent_on_1000(self) -> Interval:
        """What 1,000 responses cost."""
        mean, error = self.spent / self.responses, Z_95 * self.deviation / math.sqrt(self.responses)
        return Interval(1000 * mean, 1000 * max(0, mean - error), 1000 * (mean + error))


class AppTrend(NamedTuple):
    """One application with one model."""

    app: str
    model: str
    totals: Totals
    steps: dict[int, Totals]
    """By the number of the step in the timeline."""
    sides: dict[int, Totals]
    """0 is before, and 1 is after."""


_Grouped = dict[tuple[str, str], dict[int, Totals]]


class Split(NamedTuple):
    """What is compared: a time that splits the results, or a label with two of its values or with none."""

    time: float | None = None
    label: str | None = None
    values: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str | None) -> "Split":
        """Reads `7d`, `2026-03-01`, `labels.prompt` or `labels.prompt=v1,v2`. Raises `BsdetectorError`."""
        if not text:
            return cls()
        if not text.startswith("labels."):
            return cls(time=parse_time(text, "--compare, unless it is labels.NAME,").timestamp())
        label, _, listed = text.removeprefix("labels.").partition("=")
        values = tuple(value.strip() for value in listed.split(",")) if listed else ()
        if values and (len(values) != 2 or values[0] == values[1]):
            raise BsdetectorError("--compare takes two different values, as in labels.prompt=v1,v2")
        return cls(label=label, values=values)


class Trends:
    """The largest groups of a store. Raises `BsdetectorError` if one side of `split` has no result."""

    def __init__(self, store: ResultStore, split: Split) -> None:
        self._store = store
        ((self.first, self.last),) = store.query("SELECT min(time), max(time) FROM results")
        self.unit = "cost" if store.count(of="cost") else "tokens"
        self.timeline = line = _timeline(self.first, self.last)
        self.all_groups = store.count(of="DISTINCT (app, model)")
        store.query(f"""
            CREATE TEMP TABLE largest AS SELECT app, model FROM results
            GROUP BY ALL ORDER BY count(*) DESC, app, model LIMIT {_MOST_GROUPS}
        """)
        steps = self._totals("floor((time - $start) / $step)", start=line[0], step=line[1]) if line else {}
        self.sides, sides = self._compare(split)
        """The names of the two sides, or None if there is nothing to compare."""
        self.groups = [
            AppTrend(*key, totals[0], steps.get(key, {}), sides.get(key, {}))
            for key, totals in sorted(self._totals("0").items())
        ]

    def _totals(self, part: str, **parameters: Any) -> _Grouped:
        """For each group, the totals by the value of the SQL expression `part`."""
        found: _Grouped = defaultdict(dict)
        sql = f"""
            SELECT app, model, part, {_TOTALS}
            FROM (SELECT *, ({part})::INTEGER AS part, coalesce({self.unit}, 0) AS spent FROM results)
            JOIN largest USING (app, model) WHERE part IS NOT NULL GROUP BY app, model, part
        """
        for app, model, number, *totals in self._store.query(sql, **parameters):
            found[app, model][number] = Totals(*totals)
        return found

    def _compare(self, split: Split) -> tuple[tuple[str, str] | None, _Grouped]:
        if label := split.label:
            values = split.values or self._commonest_variants()
            if len(values) < 2:
                raise BsdetectorError(f"--compare: the results do not have two values of the label {label}")
            names = f"{label}={values[0]}", f"{label}={values[1]}"
            sides = self._totals("CASE variant WHEN $a THEN 0 WHEN $b THEN 1 END", a=values[0], b=values[1])
        elif split.time is not None or self.timeline:
            time = (self.first + self.last) / 2 if split.time is None else split.time
            names = f"before {date(time)}", "from then on"
            sides = self._totals("time >= $time", time=time)
        else:
            return None, {}
        for side, name in enumerate(names):
            if not any(side in each for each in sides.values()):
                raise BsdetectorError(f"--compare: there is no result for “{name}”")
        return names, sides

    def _commonest_variants(self) -> tuple[str, ...]:
        """The label's two most common values, the one that appeared first before the other."""
        rows = self._store.query("""
            SELECT variant FROM (
                SELECT variant, min(time) AS earliest FROM results WHERE variant IS NOT NULL
                GROUP BY variant ORDER BY count(*) DESC, variant LIMIT 2
            ) ORDER BY earliest, variant
        """)
        return tuple(variant for (variant,) in rows)


def date(time: float, style: str = "%Y-%m-%d %H:%M UTC") -> str:
    """A Unix time as text."""
    return datetime.fromtimestamp(min(max(time, 0), _LAST_TIME), UTC).strftime(style)


def _timeline(first: float | None, last: float | None) -> tuple[float, float, int] | None:
    """The start, the seconds of a step, and the number of steps. None unless the results span ten minutes."""
    if first is None or last is None or last - first < _SHORTEST_SPAN:
        return None
    least = (last - first) / (_MOST_STEPS - 1)
    step = next((step for step in _STEPS if step >= least), math.ceil(least / _STEPS[-1]) * _STEPS[-1])
    start = first // step * step
    return start, step, int((last - start) // step) + 1


def _share(count: int, total: int) -> Interval | None:
    """The share with its Wilson interval, or None of nothing."""
    if not total:
        return None
    return Interval(count / total, *binomtest(count, total).proportion_ci(method="wilson"))
