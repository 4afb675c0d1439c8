"""Posts in plain JSON, and what a digest says of its alerts in any format."""

import heapq
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from bsdetector.scoring.parts import worst_part
from bsdetector_schemas import AlertEvent
from bsdetector_schemas.base import SCHEMA_VERSION

_EXAMPLES = 3
_MODELS = 10
_BRIEF_ID_CHARACTERS = 4000


def message(alerts: Sequence[AlertEvent]) -> dict[str, Any]:
    """One alert in full, or a digest of several."""
    ids = [alert.id for alert in alerts]
    if len(alerts) == 1:
        return {**_head("alert", 1, ids), "alert": _in_full(alerts[0])}
    return {
        **_head("digest", len(alerts), ids),
        "models": count_by_model(alerts),
        "least_confident": [_in_full(alert) for alert in least_confident(alerts)],
    }


def brief(alerts: Sequence[AlertEvent]) -> dict[str, Any]:
    """For a webhook that refused the message: the count, and the ids that fit in a small post."""
    fitting = sum(end <= _BRIEF_ID_CHARACTERS for end in accumulate(len(alert.id) for alert in alerts))
    return _head("brief", len(alerts), [alert.id for alert in alerts[:fitting]])


def least_confident(alerts: Sequence[AlertEvent]) -> list[AlertEvent]:
    """The few that a digest shows in full."""
    return heapq.nsmallest(_EXAMPLES, alerts, key=lambda alert: alert.confidence)


def count_by_model(alerts: Sequence[AlertEvent]) -> dict[str, int]:
    """The models with the most alerts, and `other` for the rest. The counts add up to all alerts."""
    counts = dict(Counter(alert.model or "unknown" for alert in alerts).most_common(_MODELS))
    if rest := len(alerts) - sum(counts.values()):
        counts["other"] = counts.get("other", 0) + rest
    return counts


def _in_full(alert: AlertEvent) -> dict[str, Any]:
    part = worst_part(alert)
    return alert.model_dump(mode="json") | ({"worst_part": part._asdict()} if part else {})


def _head(kind: str, count: int, ids: list[str]) -> dict[str, Any]:
    return {"schema_version": SCHEMA_VERSION, "type": kind, "count": count, "ids": ids}
