"""The overall grade, and how far the judge can be trusted. `--json` prints these models."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel

from bsdetector.evaluation.judge.items import Graded
from bsdetector.evaluation.judge.rubric import Rubric
from bsdetector_schemas import Usage

DROPPED = 0.2
RESAMPLES = 500
_BUDGETS = (0, 0.05, 0.1, 0.2, 0.3, 0.5)


class Overall(BaseModel):
    """Some grades, summed up. `mean` is null for grades that have no order."""

    rows: int
    mean: float | None
    shares: dict[str, float]


class GradeQuality(BaseModel):
    """Grades against the true ones. The errors are null for grades that have no order."""

    accuracy: float
    squared_error: float | None


class ReviewBudget(BaseModel):
    """The grades after people have put `reviewed` of them right. `at_random` is the exact expectation."""

    reviewed: int
    least_confident: GradeQuality
    at_random: GradeQuality


class Kept(GradeQuality):
    """The grades that are left after dropping some, on average over the resamples."""

    overall_error: float | None
    """The distance of their mean from the true mean of all rows, the dropped ones too."""


class Dropping(BaseModel):
    """Dropping a fifth of the grades, on bootstrap resamples of the rows."""

    resamples: int = RESAMPLES
    nothing: Kept
    least_confident: Kept
    at_random: Kept
    wins: float
    """The share of resamples in which dropping the least confident leaves the more accurate grades."""


class AgainstTruth(BaseModel):
    """The figures of the rows that have a grade from the judge and a true one."""

    true_overall: Overall
    confusion: dict[str, dict[str, int]]
    """Counts by true grade, and then by the judge's."""
    review: list[ReviewBudget]
    dropping: Dropping


class JudgeFigures(BaseModel):
    """A whole run."""

    format_version: int = 1
    rows: int
    ungraded: int
    reviewed: int
    corrected: int
    """The reviewed rows on which the person differs from the judge."""
    all_grades: Overall
    least_confident_dropped: Overall
    with_corrections: Overall
    against_truth: AgainstTruth | None
    spent_now: Usage


def summarise(grades: Sequence[Graded], rubric: Rubric, spent_now: Usage) -> JudgeFigures:
    """The figures of a run. The same grades always give the same ones."""
    given = sorted((each for each in grades if each.grade), key=lambda each: each.review_order)
    reviewed = [each for each in grades if each.human_grade]
    labelled = [each for each in given if each.item.true_grade]
    kept = given[round(len(given) * DROPPED) :]
    return JudgeFigures(
        rows=len(grades),
        ungraded=len(grades) - len(given),
        reviewed=len(reviewed),
        corrected=sum(each.human_grade != each.grade for each in reviewed),
        all_grades=_overall([each.grade for each in given], rubric),
        least_confident_dropped=_overall([each.grade for each in kept], rubric),
        with_corrections=_overall([each.human_grade or each.grade for each in grades], rubric),
        against_truth=_against_truth(labelled, rubric) if labelled else None,
        spent_now=spent_now,
    )


def _overall(grades: Sequence[str | None], rubric: Rubric) -> Overall:
    given, values = [grade for grade in grades if grade], rubric.values
    return Overall(
        rows=len(given),
        mean=sum(values[grade] for grade in given) / len(given) if values and given else None,
        shares={grade: given.count(grade) / len(given) for grade in rubric.grades if given},
    )


def _against_truth(grades: Sequence[Graded], rubric: Rubric) -> AgainstTruth:
    """The figures of grades that have true ones, and are sorted with the least confident first."""
    pairs = [(each.item.true_grade or "", each.grade or "") for each in grades]
    rows, values, counts = len(pairs), rubric.values or {}, Counter(pairs)
    true, given = np.array([[values.get(grade, 0) for grade in pair] for pair in pairs]).T
    errors = np.array([[one != other for one, other in pairs], (given - true) ** 2])

    def quality(wrong: float, squared: float, gap: float = 0) -> dict[str, Any]:
        if not rubric.ordered:
            return {"accuracy": 1 - wrong, "squared_error": None, "overall_error": None}
        return {"accuracy": 1 - wrong, "squared_error": squared, "overall_error": gap}

    random, dropped = np.random.default_rng(0), round(rows * DROPPED)
    resamples = np.empty((RESAMPLES, 3, 3))  # By resample, by what is dropped, and by kind of error.
    for resample in resamples:
        drawn = random.integers(rows, size=rows)
        for way, kept in enumerate((drawn, np.sort(drawn)[dropped:], drawn[dropped:])):
            resample[way] = *errors[:, kept].mean(axis=1), abs(given[kept].mean() - true[drawn].mean())
    nothing, least_confident, at_random = (Kept(**quality(*way)) for way in resamples.mean(axis=0))
    wins = np.mean(resamples[:, 1, 0] < resamples[:, 2, 0])
    budgets = [
        ReviewBudget(
            reviewed=reviewed,
            least_confident=GradeQuality(**quality(*errors[:, reviewed:].sum(axis=1) / rows)),
            at_random=GradeQuality(**quality(*errors.mean(axis=1) * (1 - reviewed / rows))),
        )
        for reviewed in sorted({round(share * rows) for share in _BUDGETS})
    ]
    return AgainstTruth(
        true_overall=_overall([grade for grade, _ in pairs], rubric),
        confusion={one: {other: counts[one, other] for other in rubric.grades} for one in rubric.grades},
        review=budgets,
        dropping=Dropping(nothing=nothing, least_confident=least_confident, at_random=at_random, wins=wins),
    )
