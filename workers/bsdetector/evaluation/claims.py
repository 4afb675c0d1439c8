"""How well the scores of claims find the passages of a response that are labelled wrong."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from bsdetector.evaluation import metrics
from bsdetector.evaluation.results import Result
from bsdetector.inputs.files.cells import truth_value

_RIGHT = ("accurate", "supported", True)


class ClaimFigures(BaseModel):
    """Over the claims of all scored rows that have `spans` or `sentences`."""

    rows: int
    claims: int
    wrong: int
    spans_missed: int
    """Spans that lie outside every claim, so that no score could find them."""
    auroc: float | None = None
    average_precision: float | None = None
    precision: float | None
    recall: float | None
    f1: float | None
    """These three are of the claims that score under the row's threshold."""


class _Claim(NamedTuple):
    start: int
    end: int
    confidence: float

    def overlaps(self, span: Mapping[str, Any]) -> bool:
        return bool(self.start < span["end"] and span["start"] < self.end)


def claim_figures(results: Sequence[Result]) -> ClaimFigures | None:
    """None if no scored result has labels for its parts.

    With `sentences`, each one counts, at the score of its worst claim, or at 1 if it holds none. With `spans`
    alone, each claim counts, and is wrong if a span overlaps it. A response with no claims is one claim.
    """
    found: list[tuple[float, bool, bool]] = []
    rows = missed = 0
    for event, truth in results:
        if event.confidence is None or (truth.spans is None and not truth.sentences):
            continue
        rows += 1
        claims = [_Claim(part.start or 0, part.end, part.confidence) for part in event.parts if part.end]
        claims = claims or [_Claim(0, 2**62, event.confidence)]
        if truth.sentences:
            scores = [
                min((claim.confidence for claim in claims if claim.overlaps(sentence)), default=1.0)
                for sentence in truth.sentences
            ]
            right = [
                truth_value(str(sentence["label"]).strip().lower()) in _RIGHT for sentence in truth.sentences
            ]
        else:
            spans = truth.spans or []
            scores = [claim.confidence for claim in claims]
            right = [not any(map(claim.overlaps, spans)) for claim in claims]
            missed += sum(not any(claim.overlaps(span) for claim in claims) for span in spans)
        found += [
            (score, score < (event.threshold or 0), ok) for score, ok in zip(scores, right, strict=True)
        ]
    if not found:
        return None
    values, flagged, correct = map(np.array, zip(*found, strict=True))
    figures = ClaimFigures(
        rows=rows,
        claims=len(found),
        wrong=int((~correct).sum()),
        spans_missed=missed,
        **metrics.alert_quality(flagged, correct)._asdict(),
    )
    if metrics.has_both(correct):
        figures.auroc = metrics.auroc(values, correct)
        figures.average_precision = metrics.average_precision(values, correct)
    return figures
