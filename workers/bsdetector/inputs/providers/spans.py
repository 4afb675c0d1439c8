"""What each span of an OTLP export stands for, in whichever convention it is written."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta

from bsdetector.inputs.errors import FormatError
from bsdetector.inputs.events import response_event
from bsdetector.inputs.field_map import mapped_labels
from bsdetector.inputs.json_values import Object, as_object, as_string, as_text, each_object, numbered, pick
from bsdetector.inputs.own_calls import has_our_agent
from bsdetector.inputs.passages import passages
from bsdetector.inputs.providers import genai, openinference, vercel
from bsdetector.inputs.providers.otlp import Span, otlp_spans
from bsdetector.inputs.reading import Outcome
from bsdetector_schemas import ResponseEvent

MOST_DOCUMENTS = 500
"""How many of the latest documents in its trace an LLM call gets as context."""

_LABELS = ("service.name", "deployment.environment.name", "gen_ai.agent.name", "gen_ai.conversation.id")
_WEAK_ID = re.compile(r"chatcmpl-[0-9]{1,3}")  # Ollama draws a reply's id from a thousand
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def span_outcomes(record: Object, fallback_id: str, field_map: Mapping[str, str]) -> list[Outcome]:
    """An event or an error for each call to a chat model, and for every other span why it is passed over."""
    try:
        spans = otlp_spans(record)
    except FormatError as error:
        return [error]
    by_id = {span.ids: span for span in spans if span.ids}
    retrievals = _Retrievals(spans)
    outcomes: list[Outcome] = []
    calls = 0
    for span in spans:
        if has_our_agent(span.attributes):
            outcomes.append("own_call")
            continue
        try:
            fields = _fields(span, by_id.get(span.parent_ids))
            if fields is None:
                outcomes.append("not_llm" if _documents(span) is None else "retriever")
                continue
            documents = retrievals.before(span)
            if len(documents) > MOST_DOCUMENTS:
                fields["missing_from_log"].append("search_results")
            fields["context"] = list(dict.fromkeys([*documents[-MOST_DOCUMENTS:], *fields["context"]]))
            outcomes.append(_event(span, fields, f"{fallback_id}-{calls + 1}", field_map))
        except FormatError as error:
            outcomes.append(error.within(f"span {span.ids or calls + 1}"))
        calls += 1
    return _without_duplicates(spans, outcomes)


def _fields(span: Span, parent: Span | None) -> Object | None:
    """None for a span that is no call to a chat model."""
    attributes = span.attributes
    if not genai.has_messages(attributes, span.events):
        if vercel.OPERATION in attributes:
            outer = parent.attributes if parent else {}
            return (
                vercel.vercel_fields(attributes, outer, span.failed)
                if vercel.is_model_call(attributes)
                else None
            )
        if kind := as_string(attributes.get(openinference.KIND)).upper():
            return openinference.openinference_fields(attributes, span.failed) if kind == "LLM" else None
    return (
        genai.genai_fields(attributes, span.events, span.failed)
        if genai.is_chat(attributes, span.events)
        else None
    )


def _event(span: Span, fields: Object, fallback_id: str, field_map: Mapping[str, str]) -> ResponseEvent:
    reply_id = as_string(span.attributes.get("gen_ai.response.id") or fields.get("id"))
    labels = as_object(fields.get("labels"))
    for attributes in (span.resource, span.attributes):
        labels |= pick(attributes, *_LABELS) | mapped_labels(attributes, field_map)
    own = {
        "id": ("" if _WEAK_ID.fullmatch(reply_id) else reply_id) or span.ids or fallback_id,
        "traceparent": f"00-{span.ids}-0{int(span.sampled)}" if span.ids else None,
        "timestamp": _EPOCH + timedelta(microseconds=span.end // 1000) if span.end > 0 else None,
        "labels": {name: as_text(value) for name, value in labels.items()},
    }
    return response_event(fields | own)


def _without_duplicates(spans: list[Span], outcomes: list[Outcome]) -> list[Outcome]:
    """Where a framework and the SDK under it are both traced, the inner span has what was really sent."""
    events = [
        (span, each) for span, each in zip(spans, outcomes, strict=True) if isinstance(each, ResponseEvent)
    ]
    inner = {
        (span.parent_ids, event.response) for span, event in events if span.parent_ids not in ("", span.ids)
    }
    outer = {id(event) for span, event in events if (span.ids, event.response) in inner}
    return ["duplicate" if id(each) in outer else each for each in outcomes]


def _documents(span: Span) -> list[str] | None:
    """The texts that a retriever or a reranker found; None for any other span."""
    attributes = span.attributes
    match as_string(attributes.get(openinference.KIND) or attributes.get("gen_ai.operation.name")).lower():
        case "retriever":
            return passages(numbered(attributes, "retrieval.documents"))
        case "reranker":
            return passages(numbered(attributes, "reranker.output_documents"))
        case "retrieval":
            return passages(each_object(attributes.get("gen_ai.retrieval.documents")))
    return None


class _Retrievals:
    """The documents that each trace had found, by time. What a reranker keeps replaces what it was given."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._by_trace: dict[str, list[tuple[int, list[str]]]] = {}
        for span in sorted(spans, key=lambda span: span.start):
            if span.ids and (documents := _documents(span)):
                history = self._by_trace.setdefault(span.ids[:32], [(-1, [])])
                dropped = set(passages(numbered(span.attributes, "reranker.input_documents")))
                earlier = [text for text in history[-1][1] if text not in dropped]
                history.append((span.start, [*earlier, *documents][-MOST_DOCUMENTS - 1 :]))

    def before(self, span: Span) -> list[str]:
        """The documents of the retrievals in a span's trace that began no later than it did.

        There is one more than `MOST_DOCUMENTS` if any had to be left out.
        """
        history = self._by_trace.get(span.ids[:32], [])
        place = bisect_right(history, span.start or span.end, key=lambda each: each[0])
        return history[place - 1][1] if place else []
