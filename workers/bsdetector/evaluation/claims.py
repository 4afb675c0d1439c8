"""How well the scores of claims find the passages of a response that are labelled wrong."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from bsdetector.evaluation import metrics
from bsdetector.evaluation.labels import Truth
from bsdetector.inputs.files.cells import truth_value
from bsdetector_schemas import ConfidenceEvent

_RIGHT = ("accurate", "supported", True)


class ClaimFigures(metrics.AlertQuality):
    """The claims of the scored rows that have `spans` or `sentences`. One under the threshold is an alert."""

    rows: int
    claims: int
    wrong: int
    spans_missed: int
    """Spans that lie outside every claim, so that no score could find them."""
    auroc: float | None
    average_precision: float | None


def claim_figures(results: Iterable[tuple[ConfidenceEvent, Truth]]) -> ClaimFigures | None:
    """The figures, or None if no scored result has labels for its parts.

    With `sentences`, each one counts, at the score of its worst claim, or at 1 if it holds none. With `spans`
    alone, each claim counts, and is wrong if a span overlaps it. A response with no claims is one claim.
    """
    found: list[tuple[float, float, bool]] = []
    rows = missed = 0
    for event, truth in results:
        if event.confidence is None or (truth.spans is None and not truth.sentences):
            continue
        rows, threshold = rows + 1, event.threshold or 0
        claims = [dict(part, start=part.start or 0) for part in event.parts if part.end]
        claims = claims or [{"start": 0, "end": np.inf, "confidence": event.confidence}]
        for sentence in truth.sentences or ():
            held = [claim["confidence"] for claim in claims if _overlaps(claim, [sentence])]
            is_right = truth_value(str(sentence["label"]).strip().lower()) in _RIGHT
            found.append((min(held, default=1.0), threshold, is_right))
        if not truth.sentences and truth.spans is not None:
            found += [(claim["confidence"], threshold, not _overlaps(claim, truth.spans)) for claim in claims]
            missed += sum(not _overlaps(span, claims) for span in truth.spans)
    if not found:
        return None
    scores, thresholds, correct = map(np.array, zip(*found, strict=True))
    return ClaimFigures(
        rows=rows,
        claims=len(found),
        wrong=int((~correct).sum()),
        spans_missed=missed,
        auroc=metrics.auroc(scores, correct) if metrics.has_both(correct) else None,
        average_precision=metrics.average_precision(scores, correct),
        **dict(metrics.alert_quality(scores < thresholds, correct)),
    )


def _overlaps(span: Mapping[str, Any], others: Iterable[Mapping[str, Any]]) -> bool:
    return any(span["start"] < other["end"] and other["start"] < span["end"] for other in others)
