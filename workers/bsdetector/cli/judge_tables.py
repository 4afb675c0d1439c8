"""The figures of `bsdetector judge`, for a person."""

from bsdetector.cli.display import decimal, percent, say, show_table, tokens
from bsdetector.evaluation.judge.figures import DROPPED, AgainstTruth, GradeQuality, JudgeFigures, Overall
from bsdetector.evaluation.judge.rubric import Rubric


def show_figures(figures: JudgeFigures, rubric: Rubric) -> None:
    """Prints the overall grade three ways, and then what true grades show."""
    review = f"{figures.reviewed:,} reviewed, {figures.corrected:,} corrected"
    say(f"{figures.rows:,} rows: {figures.ungraded:,} without a grade from the judge, {review}", "bold")
    ways = {
        "all grades": figures.all_grades,
        f"least confident {DROPPED:.0%} dropped": figures.least_confident_dropped,
        "with people's corrections": figures.with_corrections,
    }
    if figures.against_truth:
        ways["true grades"] = figures.against_truth.true_overall
    rows = [[name, *_overall(overall, rubric)] for name, overall in ways.items()]
    show_table(["", "rows", "mean", *rubric.grades], rows)
    if figures.against_truth:
        _show_truth(figures.against_truth, rubric)
    say()
    say(f"Spent in this run: {figures.spent_now.calls:,} calls, {tokens(figures.spent_now)}")


def _show_truth(truth: AgainstTruth, rubric: Rubric) -> None:
    say()
    counts = [[f"truly {true}", *(f"{n:,}" for n in row.values())] for true, row in truth.confusion.items()]
    show_table(["", *(f"judged {grade}" for grade in rubric.grades)], counts)

    # With two grades, the squared error only repeats the accuracy.
    squared = rubric.ordered and len(rubric.grades) > 2
    say()
    say(f"Accuracy{' (squared error)' if squared else ''} after a review", "bold")
    budgets = [
        [f"{each.reviewed:,}", _quality(each.least_confident, squared), _quality(each.at_random, squared)]
        for each in truth.review
    ]
    show_table(["rows reviewed", "least confident", "at random"], budgets)

    dropping = truth.dropping
    say()
    say(f"Dropping {DROPPED:.0%}, over {dropping.resamples} resamples", "bold")
    ways = {
        "nothing": dropping.nothing,
        "least confident": dropping.least_confident,
        "at random": dropping.at_random,
    }
    rows = [[name, _quality(kept, squared), decimal(kept.overall_error)] for name, kept in ways.items()]
    show_table(["dropped", "accuracy of the rest", "error of the mean"], rows)
    say(f"Dropping the least confident left more accurate grades in {percent(dropping.wins)} of resamples")


def _overall(overall: Overall, rubric: Rubric) -> list[str]:
    shares = (percent(overall.shares.get(grade)) for grade in rubric.grades)
    return [f"{overall.rows:,}", decimal(overall.mean), *shares]


def _quality(quality: GradeQuality, squared: bool) -> str:
    return percent(quality.accuracy) + (f" ({decimal(quality.squared_error)})" if squared else "")
