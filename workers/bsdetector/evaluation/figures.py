"""The figures of an evaluation. `--json` prints these models as they are."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from bsdetector.evaluation import metrics
from bsdetector.evaluation.claims import ClaimFigures, claim_figures
from bsdetector.evaluation.metrics import Floats
from bsdetector.evaluation.outcomes import SIGNAL, Outcome
from bsdetector.evaluation.results import Result
from bsdetector.pipeline.escalation import ESCALATED
from bsdetector.settings import Settings
from bsdetector_schemas import Method, Usage

COVERAGES = (0.2, 0.4, 0.6, 0.8, 1.0)


class Estimate(BaseModel):
    """A value with its 95% bootstrap interval."""

    value: float
    low: float
    high: float


class Ranking(BaseModel):
    """Both are null where the answers are all right or all wrong."""

    auroc: Estimate | None = None
    auroc_over_paper: Estimate | None = None
    """The difference on the same rows and the same resamples."""


class DetectorFigures(Ranking):
    """One detector on the rows that have the evidence for it."""

    rows: int
    average_precision: float | None = None
    calibration_error: float
    accuracy_at_coverage: dict[str, float]
    alert_precision: float | None = None
    alert_recall: float | None = None
    alert_f1: float | None = None


class EarlyStop(BaseModel):
    """Early stopping, replayed on the samples in their order."""

    samples: int
    samples_used: int
    alerts_changed: int


class Escalation(BaseModel):
    """Of the rows that the signals which need no LLM scored first."""

    rows: int
    escalated: int
    free_mistakes: int
    """Wrong answers that those signals alone would pass, and right ones that they would alert."""
    mistakes_escalated: int


class Alerts(BaseModel):
    """The alerts on all rows of all data sets. An unscored row counts as not alerted."""

    precision: float | None
    recall: float | None
    f1: float | None


class BestAnswer(BaseModel):
    """Accuracy on the rows that have `gold`."""

    rows: int
    rows_with_candidates: int
    response: float
    best_answer: float
    majority_vote: float
    lift: Estimate


class DatasetFigures(BaseModel):
    """One file, or one application."""

    rows: int
    accuracy: float
    unscored: dict[str, int]
    """By reason. These rows count in `accuracy`, and in no detector's figures."""
    partial: int
    detectors: dict[str, DetectorFigures]
    unavailable: dict[str, str]
    early_stop: EarlyStop
    best_answer: BestAnswer | None
    signals: dict[str, DetectorFigures]
    """Each signal by itself."""
    claims: ClaimFigures | None
    escalation: Escalation | None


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
    alerts: Alerts


class _Resampled(NamedTuple):
    value: float
    resamples: Floats

    def estimate(self) -> Estimate:
        low, high = metrics.interval(self.resamples)
        return Estimate(value=self.value, low=low, high=high)


_Aurocs = dict[str, tuple[_Resampled, _Resampled | None]]
"""For each detector, its AUROC and its gain over `paper` on the rows that both score."""


def summarise(
    outcomes: Sequence[Outcome], detectors: Mapping[str, str | None], settings: Settings, spent_now: Usage
) -> Figures:
    """It needs at least one outcome. The same outcomes always give the same figures."""
    groups: dict[str, list[Outcome]] = defaultdict(list)
    usage: dict[str, Usage] = defaultdict(Usage)
    for outcome in outcomes:
        groups[outcome.dataset].append(outcome)
        for purpose, spent in outcome.usage.items():
            usage[purpose] += spent
    # An evidence file is in the order in which replies came, and must give the figures of its source.
    groups = {name: sorted(group, key=lambda each: each.event.id) for name, group in groups.items()}
    signals = sorted({name for each in outcomes for name in each.scores if name.startswith(SIGNAL)})
    detectors = {**detectors, **dict.fromkeys(signals)}
    aurocs = {name: _aurocs(group, list(detectors), _seed(name)) for name, group in groups.items()}
    versions = {
        name for each in outcomes for name in (each.event.versions.nli, each.event.versions.checker) if name
    }
    methods = {each.event.method for each in outcomes}
    alerts, correct = np.array([(each.event.alert, each.correct) for each in outcomes]).T
    return Figures(
        method=methods.pop() if len(methods) == 1 else settings.method,
        nli_model=", ".join(sorted(versions)) or settings.nli_model,
        datasets={name: _dataset(group, detectors, aurocs[name]) for name, group in groups.items()},
        mean=_mean([aurocs[name] for name in sorted(aurocs)]) if len(groups) > 1 else {},
        usage=usage,
        spent_now=spent_now,
        alerts=Alerts(**metrics.alert_quality(alerts, correct)._asdict()),
    )


def _seed(name: str) -> int:
    """Data sets are resampled apart from each other, and each the same in any company."""
    return zlib.crc32(name.encode(errors="replace"))


def _aurocs(outcomes: Sequence[Outcome], names: Sequence[str], seed: int) -> _Aurocs:
    @cache
    def measured(name: str, among: tuple[int, ...]) -> _Resampled | None:
        rows = [outcomes[place] for place in among]
        scores, correct = _scores(name, rows), np.array([row.correct for row in rows], dtype=bool)
        if not metrics.has_both(correct):
            return None
        return _Resampled(metrics.auroc(scores, correct), metrics.resampled_aurocs(scores, correct, seed))

    found: _Aurocs = {}
    for name in names:
        among = tuple(place for place, outcome in enumerate(outcomes) if name in outcome.scores)
        if _rows_of(name, outcomes) and (own := measured(name, among)):
            shared = tuple(place for place in among if "paper" in outcomes[place].scores)
            one, paper = measured(name, shared), measured("paper", shared)
            gain = one and paper and _Resampled(one.value - paper.value, one.resamples - paper.resamples)
            found[name] = own, None if name == "paper" else gain
    return found


def _mean(datasets: Sequence[_Aurocs]) -> dict[str, Ranking]:
    def mean(name: str, which: int) -> Estimate | None:
        parts = [part for each in datasets if (part := each[name][which])]
        if len(parts) < len(datasets):
            return None
        values, resamples = zip(*parts, strict=True)
        return _Resampled(float(np.mean(values)), np.mean(resamples, axis=0)).estimate()

    names = [
        name for name in datasets[0] if all(name in each for each in datasets) and not name.startswith(SIGNAL)
    ]
    return {name: Ranking(auroc=mean(name, 0), auroc_over_paper=mean(name, 1)) for name in names}


def _dataset(
    outcomes: Sequence[Outcome], detectors: Mapping[str, str | None], aurocs: _Aurocs
) -> DatasetFigures:
    rows = {name: _rows_of(name, outcomes) for name in detectors}
    stops = [(each.early_stop, each.event) for each in outcomes if each.early_stop]
    figures = {name: _detector(name, own, aurocs) for name, own in rows.items() if own}
    return DatasetFigures(
        rows=len(outcomes),
        accuracy=float(np.mean([each.correct for each in outcomes])),
        unscored=Counter(each.event.reason or "" for each in outcomes if not each.scores),
        partial=sum(each.event.status == "partial" for each in outcomes),
        detectors={name: each for name, each in figures.items() if not name.startswith(SIGNAL)},
        signals={
            name.removeprefix(SIGNAL): each for name, each in figures.items() if name.startswith(SIGNAL)
        },
        claims=claim_figures([Result(each.event, each.truth) for each in outcomes]),
        escalation=_escalation([each for each in outcomes if each.free_alert is not None]),
        unavailable={name: why for name, why in detectors.items() if why and not rows[name]},
        early_stop=EarlyStop(
            samples=sum(len(event.samples) for _, event in stops),
            samples_used=sum(used for (used, _), _ in stops),
            alerts_changed=sum(alert != event.alert for (_, alert), event in stops),
        ),
        best_answer=_best_answer([each for each in outcomes if each.answers_right]),
    )


def _detector(name: str, rows: Sequence[Outcome], aurocs: _Aurocs) -> DetectorFigures:
    auroc, gain = aurocs.get(name, (None, None))
    scores, correct = _scores(name, rows), np.array([row.correct for row in rows])
    accuracies = metrics.accuracy_at(scores, correct, np.array(COVERAGES))
    figures = DetectorFigures(
        auroc=auroc.estimate() if auroc else None,
        auroc_over_paper=gain.estimate() if gain else None,
        rows=len(rows),
        calibration_error=metrics.calibration_error(scores, correct),
        accuracy_at_coverage={f"{c:g}": float(a) for c, a in zip(COVERAGES, accuracies, strict=True)},
    )
    if metrics.has_both(correct):
        figures.average_precision = metrics.average_precision(scores, correct)
    if name in rows[0].alerts:
        alerts = np.array([row.alerts[name] for row in rows])
        figures.alert_precision, figures.alert_recall, figures.alert_f1 = metrics.alert_quality(
            alerts, correct
        )
    return figures


def _escalation(rows: Sequence[Outcome]) -> Escalation | None:
    if not rows:
        return None
    mistakes = [each for each in rows if each.free_alert == each.correct]
    return Escalation(
        rows=len(rows),
        escalated=sum(ESCALATED in each.event.flags for each in rows),
        free_mistakes=len(mistakes),
        mistakes_escalated=sum(ESCALATED in each.event.flags for each in mistakes),
    )


def _best_answer(rows: Sequence[Outcome]) -> BestAnswer | None:
    if not rows:
        return None
    right = {
        name: np.array([row.answers_right[name] for row in rows], float) for name in rows[0].answers_right
    }
    changes = right["best_answer"] - right["response"]
    random = np.random.default_rng(0)
    lifts = np.array([random.choice(changes, len(changes)).mean() for _ in range(metrics.RESAMPLES)])
    return BestAnswer(
        rows=len(rows),
        rows_with_candidates=sum(row.has_candidates for row in rows),
        **{name: float(values.mean()) for name, values in right.items()},
        lift=_Resampled(float(changes.mean()), lifts).estimate(),
    )


def _rows_of(name: str, outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Number agreement is a baseline for sets of sums, not for the odd year among other questions."""
    rows = [each for each in outcomes if name in each.scores]
    if name == "number_agreement" and 2 * len(rows) < sum(bool(each.scores) for each in outcomes):
        return []
    return rows


def _scores(name: str, rows: Sequence[Outcome]) -> Floats:
    return np.array([row.scores[name] for row in rows])
