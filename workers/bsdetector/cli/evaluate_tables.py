"""The figures of `bsdetector evaluate`, for a person."""

from collections.abc import Mapping

from bsdetector.cli.display import decimal, percent, say, show_table, tokens
from bsdetector.evaluation.detectors import METHODS
from bsdetector.evaluation.figures import COVERAGES, BestAnswerFigures, DatasetFigures, Figures, Ranking
from bsdetector.evaluation.metrics import Interval


def show_figures(figures: Figures, *, best_answer: bool) -> None:
    """Prints each data set, their mean, and the cost."""
    for name, dataset in figures.datasets.items():
        say(f"{name}: {dataset.rows:,} rows, {dataset.accuracy:.1%} right", "bold")
        _show_dataset(dataset, figures.method)
        if best_answer or dataset.best_answer:
            _show_best_answer(dataset.best_answer)
        say()
    if figures.mean:
        say(f"Mean of {len(figures.datasets)} data sets", "bold")
        _show_rankings(figures.mean)
        say(f"Alerts on all rows: {_alerts(**dict(figures.alerts))}")
        say()
    for purpose, usage in figures.usage.items():
        say(f"Evidence for {purpose.replace('_', ' ')}: {usage.calls:,} calls, {tokens(usage)}")
    say(f"Spent in this run: {figures.spent_now.calls:,} calls, {tokens(figures.spent_now)}")


def _show_dataset(dataset: DatasetFigures, method: str) -> None:
    if dataset.unscored:
        counts = ", ".join(f"{count:,} {reason}" for reason, count in dataset.unscored.items())
        say(f"Not scored, and left out below: {counts}")
    if dataset.partial:
        say(f"{dataset.partial:,} rows have fewer samples or reflections than were asked for")
    if dataset.detectors:
        _show_detectors(dataset)
    if claims := dataset.claims:
        ranking = f"AUROC {decimal(claims.auroc)}, average precision {decimal(claims.average_precision)}"
        say(f"Claims: {claims.wrong:,} of {claims.claims:,} are wrong. {ranking}")
        missed = f"; {claims.spans_missed:,} labelled spans lie in no claim" if claims.spans_missed else ""
        say(f"Claims under the threshold: {_alerts(claims.precision, claims.recall, claims.f1)}{missed}")
    if tiers := dataset.escalation:
        mistakes = f"{tiers.mistakes_escalated:,} of the {tiers.free_mistakes:,} mistakes made with no LLM"
        say(f"Escalated {tiers.escalated:,} of {tiers.rows:,} rows. They hold {mistakes}")
    if (stop := dataset.early_stop).samples:
        saved = percent(1 - stop.samples_used / stop.samples)
        say(f"Early stop ({method}) saves {saved} of samples, and changes {stop.alerts_changed} alerts")


def _show_detectors(dataset: DatasetFigures) -> None:
    signals = dataset.signals if len(dataset.signals) > 1 else {}
    detectors = dataset.detectors | {f"signal {name}": each for name, each in signals.items()}
    if any(each.auroc for each in detectors.values()):
        _show_rankings(detectors)
    else:
        say("AUROC needs both right and wrong answers among the scored rows.")
    say()
    tops = {f"right in\ntop {coverage:.0%}": f"{coverage:g}" for coverage in COVERAGES[1:4]}
    rows = [
        [name, f"{each.rows:,}", decimal(each.average_precision), decimal(each.calibration_error)]
        + [percent(each.accuracy_at_coverage[coverage]) for coverage in tops.values()]
        for name, each in detectors.items()
    ]
    show_table(["", "rows", "average\nprecision", "calibr.\nerror", *tops], rows)
    say()
    for name, each in detectors.items():
        if name in METHODS:
            say(f"Alerts of {name}: {_alerts(each.alert_precision, each.alert_recall, each.alert_f1)}")
    if len(dataset.signals) == 1:
        say(f"The only signal is {', '.join(dataset.signals)}")
    for why in dict.fromkeys(dataset.unavailable.values()):
        names = (name for name, reason in dataset.unavailable.items() if reason == why)
        say(f"Unavailable: {', '.join(names)} ({why})", "dim")


def _show_rankings(rankings: Mapping[str, Ranking]) -> None:
    rows = [
        [name, _interval(each.auroc, ".3f"), _interval(each.auroc_over_paper, "+.3f")]
        for name, each in rankings.items()
    ]
    columns = 3 if any(each.auroc_over_paper for each in rankings.values()) else 2
    show_table(["", "AUROC (95% interval)", "over paper"][:columns], [row[:columns] for row in rows])


def _show_best_answer(best: BestAnswerFigures | None) -> None:
    if best is None:
        say("Unavailable: best answer (grading another answer takes `gold`)", "dim")
    elif not best.rows_with_candidates:
        say("Unavailable: best answer (no row has `candidates`, and no LLM gave any)", "dim")
    else:
        others = f"best answer {percent(best.best_answer)}, majority vote {percent(best.majority_vote)}"
        say(f"Accuracy on {best.rows:,} rows: response {percent(best.response)}, {others}")
        say(f"Lift of best answer: {_interval(best.lift, '+.1%')}")


def _alerts(precision: float | None, recall: float | None, f1: float | None) -> str:
    return f"precision {percent(precision)}, recall {percent(recall)}, F1 {decimal(f1)}"


def _interval(found: Interval | None, style: str) -> str:
    return f"{found.value:{style}} ({found.low:{style}} to {found.high:{style}})" if found else "-"
