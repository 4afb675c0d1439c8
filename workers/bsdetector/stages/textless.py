"""Results without their prompt and answer text.

The table lists the fields to keep, so a field that is added to an event stays out until it is listed here.
"""

from typing import Any, TypeVar

from pydantic import BaseModel

from bsdetector_schemas import AlertEvent, ConfidenceEvent

Result = TypeVar("Result", ConfidenceEvent, AlertEvent)

_KEPT = {
    *("schema_version", "id", "model", "labels", "traceparent", "timestamp", "scored_at"),
    *("status", "reason", "reasons", "explanation", "flags", "method", "threshold", "alert"),
    *("confidence", "observed_consistency", "self_reflection", "probability", "bounds", "signals"),
    *("usage", "versions"),
}
_COMPARISON = {"similarity", "match", "entailment", "overlap", "agreement"}
_KEPT_WITHIN = {
    "samples": _COMPARISON,
    "disagreeing_sample": _COMPARISON,
    "reflections": {"value"},
    "best_answer": {"confidence", "changed"},
    "parts": {"kind", "start", "end", "path", "confidence", "marks"},
}


def without_text(event: Result) -> Result:
    """The same scores, ids and labels, with every piece of text null."""
    fields = {name: value for name, value in event if name in _KEPT}
    fields |= {name: _only(_KEPT_WITHIN[name], value) for name, value in event if name in _KEPT_WITHIN}
    return type(event).model_validate(fields)


def _only(kept: set[str], value: list[BaseModel] | BaseModel | None) -> Any:
    if isinstance(value, list):
        return [_only(kept, each) for each in value]
    return value and {name: item if name in kept else None for name, item in value}
