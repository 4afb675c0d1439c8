"""What the report's plots show. The template `plot.html` draws them."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_curve

from bsdetector.evaluation import metrics
from bsdetector.evaluation.metrics import Booleans, Floats
from bsdetector.evaluation.report.trends import AppTrend, Trends, date

_BARS = 20
_MOST_POINTS = 400
_ROUND = (1, 2, 3, 4, 5, 6, 8, 10)
_TICKS = (300, 900, *(3600 * hours for hours in (1, 3, 6, 12)), *(86400 * days for days in (1, 2, 4, 7, 14)))
_SUFFIXES = ((1e9, "G"), (1e6, "M"), (1e3, "k"))
_UNITS = {"week": 7 * 86400, "day": 86400, "hour": 3600, "minute": 60}


@dataclass
class Plot:
    """x runs from 0 to 1, and y from 0 to `top`. Each mark begins with its CSS class."""

    id: str
    title: str
    caption: str
    axes: tuple[str, str]
    x_text: Callable[[float], str] = "{:.0%}".format
    y_text: Callable[[float], str] = "{:.0%}".format
    top: float = 1
    x_ticks: Sequence[float] = (0, 0.25, 0.5, 0.75, 1)
    lines: list[tuple[str, list[tuple[float, float]]]] = field(default_factory=list)
    bars: list[tuple[str, float, float, float, float, str]] = field(default_factory=list)
    """The left, right, bottom and top edge, and a tooltip."""
    dots: list[tuple[str, float, float, float, str]] = field(default_factory=list)
    """x, y, the radius in pixels, and a tooltip."""

    def line(self, style: str, xs: Iterable[float], ys: Iterable[float]) -> "Plot":
        """Adds a line, and returns the plot."""
        self.lines.append((style, list(zip(xs, ys, strict=True))))
        return self


def distribution(scores: Floats, labels: NDArray[np.int8], threshold: float | None) -> Plot:
    """A histogram, stacked by label: 1 for right, 0 for wrong and -1 for none."""
    places = metrics.bin_numbers(scores, _BARS)
    plot = Plot(
        "distribution", "Confidence distribution", "The scored responses.", ("Confidence", "Responses")
    )
    plot.x_text, plot.y_text, plot.top = "{:g}".format, amount, _top(np.bincount(places).max())
    floor = np.zeros(_BARS, dtype=int)
    for style, label in (("wrong", 0), ("right", 1), ("unlabelled", -1)):
        counts = np.bincount(places[labels == label], minlength=_BARS)
        for place in np.flatnonzero(counts):
            left, right = place / _BARS, (place + 1) / _BARS
            tip = f"{left:g} to {right:g}: {counts[place]:,} {style}"
            plot.bars.append((style, left, right, floor[place], floor[place] + counts[place], tip))
        floor += counts
    if threshold is not None:
        plot.line("guide", (threshold, threshold), (0, plot.top))
        plot.caption += f" The dashed line is the alert threshold, {threshold:g}."
    return plot


def roc(scores: Floats, correct: Booleans) -> Plot:
    """The ROC curve. It needs right and wrong answers."""
    right, wrong, _ = roc_curve(~correct, -scores)
    shown = np.unique(np.linspace(0, len(right) - 1, _MOST_POINTS).round().astype(int))
    caption = "What each threshold catches, against its false alerts. The dashed line is chance."
    plot = Plot("roc", "ROC", caption, ("Right answers flagged", "Wrong answers flagged"))
    return plot.line("guide", (0, 1), (0, 1)).line("curve", right[shown], wrong[shown])


def reliability(scores: Floats, correct: Booleans, name: str) -> Plot:
    """Accuracy against score. `name` says what the scores are."""
    error = metrics.calibration_error(scores, correct)
    caption = f"On the dashed line a score is a true probability. Calibration error: {error:.3f}."
    plot = Plot("reliability", "Reliability", caption, (name, "Answers that are right"), "{:g}".format)
    centres, accuracies, sizes = metrics.reliability(scores, correct)
    for score, accuracy, rows in zip(centres, accuracies, sizes, strict=True):
        tip = f"{rows:,} responses near {score:.2f}: {accuracy:.0%} right"
        plot.dots.append(("right", score, accuracy, 2 + 6 * math.sqrt(rows / max(sizes)), tip))
    return plot.line("guide", (0, 1), (0, 1)).line("curve thin", centres, accuracies)


def risk_coverage(scores: Floats, correct: Booleans) -> Plot:
    """The error among the most confident answers."""
    coverages = np.linspace(0.01, 1, 100)
    risks = 1 - metrics.accuracy_at(scores, correct, coverages)
    caption = "The gain from holding back the least confident. The dashed line is holding back at random."
    axes = "Answers kept, most confident first", "Wrong among those kept"
    plot = Plot("risk", "Risk against coverage", caption, axes, top=min(1.0, _top(risks.max(), 0.01)))
    return plot.line("guide", (0, 1), (risks[-1], risks[-1])).line("curve", coverages, risks)


def over_time(group: AppTrend, trends: Trends) -> list[Plot]:
    """One group's volume, alert share and cost in each step of the timeline."""
    assert trends.timeline
    start, step, length = trends.timeline
    unit = next(name for name, seconds in _UNITS.items() if step >= seconds)
    period = unit if step == _UNITS[unit] else f"{step / _UNITS[unit]:g} {unit}s"
    span = step * length
    apart = next((each for each in _TICKS if each >= span / 4), span / 4)
    ticks = (np.arange(math.ceil(start / apart) * apart, start + span + 1, apart) - start) / span
    style = "%H:%M" if apart < 86400 else "%d %b" if span < 3e7 else "%b %Y"

    def time_text(x: float) -> str:
        return date(round(start + x * span), style)

    volume, alerts, cost = (
        Plot("", title, "", ("Time (UTC)", name), time_text, y_text, x_ticks=list(ticks))
        for title, name, y_text in (
            ("Volume", f"Responses per {period}", amount),
            ("Alert share, with 95% intervals", "Alerted, of those scored", "{:.0%}".format),
            ("Cost of scoring", f"{trends.unit.capitalize()} per {period}", amount),
        )
    )
    for number, totals in sorted(group.steps.items()):
        left, middle, right = ((number + part) / length for part in (0, 0.5, 1))
        when = date(start + number * step)
        for bars, height in ((volume.bars, totals.responses), (cost.bars, totals.spent)):
            bars.append(("unlabelled", left, right, 0, height, f"{when}: {amount(height)}"))
        if share := totals.alert_share:
            tip = f"{when}: {totals.alerts:,} of {totals.scored:,}"
            alerts.line("range", (middle, middle), (share.low, share.high))
            alerts.dots.append(("wrong", middle, share.value, 3, tip))
    volume.top = _top(max(each.responses for each in group.steps.values()))
    alerts.top = min(1.0, _top(max((points[1][1] for _, points in alerts.lines), default=1), 0.01))
    cost.top = _top(most := max(each.spent for each in group.steps.values()), 1e-9)
    return [volume, alerts, cost] if most > 0 else [volume, alerts]


def amount(value: float, sign: str = "") -> str:
    """A count or a cost in about three digits, such as 0.0123, 850, 12.5k or 3.2M. `sign` may be `+`."""
    size, suffix = next((each for each in _SUFFIXES if abs(value) >= each[0]), (1, ""))
    return np.format_float_positional(value / size, 3, fractional=False, trim="-", sign=bool(sign)) + suffix


def _top(highest: float, smallest_step: float = 1) -> float:
    """The top of an axis of four round steps that reaches `highest`."""
    unit = 10.0 ** math.floor(math.log10(max(highest / 4, smallest_step)))
    return next((4 * unit * times for times in _ROUND if 4 * unit * times >= highest), highest)
