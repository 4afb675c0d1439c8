"""What each span of an OTLP export stands for, in whichever convention it is written."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from bsdetector.inputs.errors import FormatError
from bsdetector.inputs.field_map import FieldMap, mapped_labels
from bsdetector.inputs.formats import genai, openinference, vercel
from bsdetector.inputs.formats.otlp import TraceSpan, numbered, otlp_spans
from bsdetector.inputs.json_values import Object, as_string, each_object, pick
from bsdetector.inputs.own_calls import has_our_agent
from bsdetector.inputs.printed import NOTHING_FOUND, is_empty_result, passages
from bsdetector.inputs.reading import Skip

CONVENTIONS: tuple[tuple[Callable[[TraceSpan], object], Callable[[TraceSpan], Object | None]], ...] = (
    (genai.has_messages, genai.genai_fields),
    (lambda span: vercel.OPERATION in span.attributes, vercel.vercel_fields),
    (lambda span: span.attributes.get(openinference.KIND), openinference.openinference_fields),
    (genai.operation, genai.genai_fields),
)
"""Each row has a test of a span, and a reader that gives a response event's fields if it is a chat call."""
DOCUMENTS = {
    "retriever": "retrieval.documents",
    "reranker": "reranker.output_documents",
    "retrieval": "gen_ai.retrieval.documents",
}
"""The attribute in which each kind of span keeps the documents that it found."""
MOST_DOCUMENTS = 500
"""How many of the latest documents in its trace an LLM call gets as context."""

_LABELS = ("service.name", "deployment.environment.name", "gen_ai.agent.name", "gen_ai.conversation.id")
_OLLAMA_IDS = frozenset(f"chatcmpl-{number}" for number in range(1000))  # They repeat, so are not used.
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def read_spans(record: Object, field_map: FieldMap) -> list[Object | Skip | FormatError]:
    """The fields or an error for each call to a chat model, and for any other span why it is passed over."""
    read = [(span, _read(span, field_map)) for span in otlp_spans(record)]
    _add_documents(read)
    # Where a framework and the SDK under it are both traced, the inner span has what was really sent.
    calls = [(span, each["response"]) for span, each in read if isinstance(each, dict)]
    inner = {(ids, text) for span, text in calls if (ids := span.ids("parentSpanId")) not in ("", span.ids())}
    outer = {id(span) for span, text in calls if (span.ids(), text) in inner}
    return ["duplicate" if id(span) in outer else each for span, each in read]


def _read(span: TraceSpan, field_map: FieldMap) -> Object | Skip | FormatError:
    if has_our_agent(span.attributes):
        return "own_call"
    ids, end = span.ids(), span.end
    try:
        fields = next((read(span) for fits, read in CONVENTIONS if fits(span)), None)
    except FormatError as error:
        return error.within(f"span {ids}" if ids else "a span")
    if fields is None:
        return "retriever" if _source(span) else "not_llm"
    reply_id = as_string(span.attributes.get("gen_ai.response.id") or fields["id"])
    for attributes in (span.resource, span.attributes):
        fields["labels"] |= pick(attributes, *_LABELS) | mapped_labels(attributes, field_map)
    return fields | {
        "id": ids if reply_id in _OLLAMA_IDS else reply_id or ids,
        "traceparent": f"00-{ids}-0{int(span.sampled)}" if ids else None,
        "timestamp": _EPOCH + timedelta(microseconds=end // 1000) if end > 0 else None,
    }


def _source(span: TraceSpan) -> str | None:
    """The attribute with the documents of a retriever or a reranker; None for any other span."""
    return DOCUMENTS.get(as_string(span.attributes.get(openinference.KIND) or genai.operation(span)).lower())


def _add_documents(read: list[tuple[TraceSpan, Object | Skip | FormatError]]) -> None:
    """Gives each call what its trace had found when it began. What a reranker keeps replaces its input."""
    steps: list[tuple[int, TraceSpan, object]]
    steps = [(span.start, span, each) for span, each in read if each == "retriever" and span.ids()]
    steps += [(span.start or span.end, span, each) for span, each in read if isinstance(each, dict)]
    by_trace: dict[str, list[str]] = {}
    searched_in_vain = set()
    for _, span, fields in sorted(steps, key=lambda step: step[0]):
        found = by_trace.setdefault(span.ids()[:32], [])
        name, attributes = _source(span), span.attributes
        if isinstance(fields, dict):
            fields["missing_from_log"] += ["search_results"] if len(found) > MOST_DOCUMENTS else []
            fields["context"] = list(dict.fromkeys([*found[-MOST_DOCUMENTS:], *fields["context"]]))
            if not fields["context"] and span.ids()[:32] in searched_in_vain:
                fields["context"] = [NOTHING_FOUND]
        elif name and (new := passages(numbered(attributes, name) or each_object(attributes.get(name)))):
            dropped = set(passages(numbered(attributes, "reranker.input_documents")))
            found[:] = [*(text for text in found if text not in dropped), *new][-MOST_DOCUMENTS - 1 :]
        elif name and _found_nothing(span, name):
            searched_in_vain.add(span.ids()[:32])


def _found_nothing(span: TraceSpan, name: str) -> bool:
    """OpenInference numbers its documents, so an empty list leaves no attribute. GenAI's are opt-in."""
    attributes = span.attributes
    if span.failed or any(key.startswith(f"{name}.") for key in attributes):
        return False
    result = attributes.get(name, attributes.get("output.value"))
    return name == DOCUMENTS["retriever"] if result is None else is_empty_result(result)
