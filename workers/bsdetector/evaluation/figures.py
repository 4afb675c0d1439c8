"""The figures of an evaluation. `--json` prints these models as they are."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
from pydantic import BaseModel

from bsdetector.evaluation import metrics
from bsdetector.evaluation.claims import ClaimFigures, claim_figures
from bsdetector.evaluation.metrics import AlertQuality, Booleans, Floats, Interval
from bsdetector.evaluation.results import SIGNAL, ScoredRow
from bsdetector.pipeline.escalation import ESCALATED
from bsdetector.settings import Settings
from bsdetector_schemas import Method, Usage

COVERAGES = (0.2, 0.4, 0.6, 0.8, 1.0)

_Aurocs = dict[tuple[str, str], Floats]
"""A figure with its resamples, by the detector and the field of `Ranking`."""


class Ranking(BaseModel):
    """A detector's AUROC, which is null where the answers are all right or all wrong."""

    auroc: Interval | None = None
    auroc_over_paper: Interval | None = None
    """The difference on the same rows and the same resamples."""


class DetectorFigures(Ranking):
    """One detector on the rows that have the evidence for it."""

    rows: int
    average_precision: float | None
    calibration_error: float
    accuracy_at_coverage: dict[str, float]
    alert_precision: float | None = None
    alert_recall: float | None = None
    alert_f1: float | None = None


class EarlyStopFigures(BaseModel):
    """Early stopping, replayed on the samples in their order."""

    samples: int
    samples_used: int
    alerts_changed: int


class EscalationFigures(BaseModel):
    """The rows that the signals which need no LLM scored first."""

    rows: int
    escalated: int
    free_mistakes: int
    """Wrong answers that those signals alone would pass, and right ones that they would alert."""
    mistakes_escalated: int


class BestAnswerFigures(BaseModel):
    """Accuracy on the rows that have `gold`."""

    rows: int
    rows_with_candidates: int
    response: float
    best_answer: float
    majority_vote: float
    lift: Interval


class DatasetFigures(BaseModel):
    """One file, or one application."""

    rows: int
    accuracy: float
    unscored: dict[str, int]
    """By reason. These rows count in `accuracy`, and in no detector's figures."""
    partial: int
    detectors: dict[str, DetectorFigures]
    unavailable: dict[str, str]
    early_stop: EarlyStopFigures
    best_answer: BestAnswerFigures | None
    signals: dict[str, DetectorFigures]
    claims: ClaimFigures | None
    escalation: EscalationFigures | None


class Figures(BaseModel):
    """A whole evaluation."""

    format_version: int = 1
    method: Method
    nli_model: str
    datasets: dict[str, DatasetFigures]
    mean: dict[str, Ranking]
    """Over the data sets, where there are several, for the detectors that have an AUROC on all."""
    usage: dict[str, Usage]
    """What the evidence cost, by purpose, in this run or an earlier one."""
    spent_now: Usage
    alerts: AlertQuality
    """On all rows of all data sets. An unscored row counts as not alerted."""


def summarise(
    rows: Sequence[ScoredRow], detectors: Mapping[str, str | None], settings: Settings, spent_now: Usage
) -> Figures:
    """The figures of at least one row. `detectors` gives each one's name, and why it may be unavailable."""
    datasets: dict[str, list[ScoredRow]] = {row.dataset: [] for row in rows}
    usage: dict[str, Usage] = defaultdict(Usage)
    # An evidence file is in the order in which replies came, and must give the figures of its source.
    for row in sorted(rows, key=lambda row: row.event.id):
        datasets[row.dataset].append(row)
        for purpose, spent in row.usage.items():
            usage[purpose] += spent
    signals = sorted({name for row in rows for name in row.scores if name.startswith(SIGNAL)})
    names = {**detectors, **dict.fromkeys(signals)}
    aurocs = {dataset: _aurocs(own, list(names)) for dataset, own in sorted(datasets.items())}
    everywhere = set.intersection(*map(set, aurocs.values())) if len(datasets) > 1 else set()
    mean = {key: np.mean([each[key] for each in aurocs.values()], axis=0) for key in everywhere}
    models = {name for row in rows for name in (row.event.versions.nli, row.event.versions.checker) if name}
    methods = {row.event.method for row in rows}
    return Figures(
        method=methods.pop() if len(methods) == 1 else settings.method,
        nli_model=", ".join(sorted(models)) or settings.nli_model,
        datasets={dataset: _dataset(own, names, aurocs[dataset]) for dataset, own in datasets.items()},
        mean={name: Ranking(**_intervals(name, mean)) for name in detectors if (name, "auroc") in mean},
        usage=usage,
        spent_now=spent_now,
        alerts=metrics.alert_quality(np.array([row.event.alert for row in rows]), _correct(rows)),
    )


def _aurocs(rows: Sequence[ScoredRow], names: Sequence[str]) -> _Aurocs:
    # Data sets are resampled apart from each other, and each the same in any company.
    seed, correct = zlib.crc32(rows[0].dataset.encode(errors="replace")), _correct(rows)

    @cache
    def resampled(name: str, *places: int) -> Floats:
        scores = np.array([rows[place].scores[name] for place in places])
        return metrics.resampled_aurocs(scores, correct[list(places)], seed)

    found: _Aurocs = {}
    for name in (name for name in names if _rows_of(name, rows)):
        own = [place for place, row in enumerate(rows) if name in row.scores]
        shared = [place for place in own if "paper" in rows[place].scores]
        if metrics.has_both(correct[own]):
            found[name, "auroc"] = resampled(name, *own)
        if name != "paper" and metrics.has_both(correct[shared]):
            found[name, "auroc_over_paper"] = resampled(name, *shared) - resampled("paper", *shared)
    return found


def _intervals(name: str, aurocs: _Aurocs) -> dict[str, Interval]:
    return {field: metrics.bootstrap_interval(each) for (of, field), each in aurocs.items() if of == name}


def _dataset(rows: Sequence[ScoredRow], names: Mapping[str, str | None], aurocs: _Aurocs) -> DatasetFigures:
    figures = {name: _detector(name, own, aurocs) for name in names if (own := _rows_of(name, rows))}
    signals = {name.removeprefix(SIGNAL): figures.pop(name) for name in list(figures) if SIGNAL in name}
    stops = [(row.event, *row.early_stop) for row in rows if row.early_stop]
    return DatasetFigures(
        rows=len(rows),
        accuracy=_correct(rows).mean(),
        unscored=Counter(row.event.reason or "" for row in rows if not row.scores),
        partial=sum(row.event.status == "partial" for row in rows),
        detectors=figures,
        signals=signals,
        unavailable={name: why for name, why in names.items() if why and name not in figures},
        claims=claim_figures((row.event, row.truth) for row in rows),
        escalation=_escalation([row for row in rows if row.free_alert is not None]),
        best_answer=_best_answer([row for row in rows if row.answers_right]),
        early_stop=EarlyStopFigures(
            samples=sum(len(event.samples) for event, _, _ in stops),
            samples_used=sum(used for _, used, _ in stops),
            alerts_changed=sum(alert != event.alert for event, _, alert in stops),
        ),
    )


def _detector(name: str, rows: Sequence[ScoredRow], aurocs: _Aurocs) -> DetectorFigures:
    scores, correct = np.array([row.scores[name] for row in rows]), _correct(rows)
    accuracies = zip(COVERAGES, metrics.accuracy_at(scores, correct, np.array(COVERAGES)), strict=True)
    alerts = [row.alerts[name] for row in rows if name in row.alerts]
    quality = dict(metrics.alert_quality(np.array(alerts), correct)) if alerts else {}
    return DetectorFigures(
        rows=len(rows),
        average_precision=metrics.average_precision(scores, correct),
        calibration_error=metrics.calibration_error(scores, correct),
        accuracy_at_coverage={f"{coverage:g}": accuracy for coverage, accuracy in accuracies},
        **_intervals(name, aurocs),
        **{f"alert_{figure}": value for figure, value in quality.items()},
    )


def _escalation(rows: Sequence[ScoredRow]) -> EscalationFigures | None:
    if not rows:
        return None
    mistakes = [row for row in rows if row.free_alert == row.truth.correct]
    return EscalationFigures(
        rows=len(rows),
        escalated=sum(ESCALATED in row.event.flags for row in rows),
        free_mistakes=len(mistakes),
        mistakes_escalated=sum(ESCALATED in row.event.flags for row in mistakes),
    )


def _best_answer(rows: Sequence[ScoredRow]) -> BestAnswerFigures | None:
    if not rows:
        return None
    right = {name: np.array([row.answers_right[name] for row in rows], int) for name in rows[0].answers_right}
    changes, random = right["best_answer"] - right["response"], np.random.default_rng(0)
    lifts = [random.choice(changes, len(changes)).mean() for _ in range(metrics.RESAMPLES)]
    return BestAnswerFigures(
        rows=len(rows),
        rows_with_candidates=sum(row.has_candidates for row in rows),
        lift=metrics.bootstrap_interval(np.array([changes.mean(), *lifts])),
        **{name: values.mean() for name, values in right.items()},
    )


def _rows_of(name: str, rows: Sequence[ScoredRow]) -> list[ScoredRow]:
    """A detector's rows. Number agreement is for sets of sums, not for the odd year among other questions."""
    own = [row for row in rows if name in row.scores]
    return [] if name == "number_agreement" and 2 * len(own) < sum(bool(row.scores) for row in rows) else own


def _correct(rows: Sequence[ScoredRow]) -> Booleans:
    return np.array([row.truth.correct for row in rows], dtype=bool)
