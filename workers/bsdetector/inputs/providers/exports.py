"""The exports of tracing and evaluation tools, each as a table of paths to our fields."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bsdetector.inputs.json_values import (
    Object,
    as_object,
    as_objects,
    as_string,
    as_text,
    each_object,
    embedded_data,
    pick,
)
from bsdetector.inputs.passages import CONTEXT_NAMES, passages, split_at_bars
from bsdetector.inputs.paths import first_at, plain_name
from bsdetector.inputs.providers.calls import call_body, first_time, is_reply, is_request, tag_labels
from bsdetector.inputs.providers.messages import assistant_message, chat_message
from bsdetector.inputs.providers.parts import has_thoughts

STEP = "bsdetector.step"
"""The key under which a record's fields hold its `Step`."""


class Step(NamedTuple):
    """A record's place in its trace."""

    trace: str
    kind: str
    """`llm`, `root` (the whole trace's question and answer), `retriever`, `duplicate` or `other`."""
    start: str


@dataclass(frozen=True)
class Export:
    """One tool's records. Each value is paths with spaces between them, and the first found is used."""

    marks: tuple[str, ...]
    """Sets of names, in lower case. A record that has all of one set is of this kind."""
    input: str
    output: str = ""
    """Without an output, the input's last assistant turn is the response."""
    context: str = ""
    parameters: str = ""
    """The rest of the request: tools, the answer's format, a system prompt."""
    fields: dict[str, str] = field(default_factory=dict)
    """Paths to fields of a response event, and to `tags`, `error`, `trace`, `start`, `parent` and `kind`."""
    labels: dict[str, str] = field(default_factory=dict)
    kinds: dict[str, str] = field(default_factory=dict)
    """The kind of step for each value at the path `kind`, and under "" for a record with none."""
    children: str = ""


_LANGFUSE_LABELS = {"environment": "environment", "release": "release"}
_OTHER_OBSERVATIONS = ("SPAN", "EVENT", "AGENT", "TOOL", "CHAIN", "EVALUATOR", "EMBEDDING", "GUARDRAIL")
EXPORTS = {
    "OpenAI Batch": Export(
        marks=("custom_id body", "custom_id response"),
        input="body",
        output="response.body response",
        fields={"id": "custom_id", "error": "error response.body.error", "kind": "url"},
        kinds={
            **dict.fromkeys(("", "/v1/chat/completions", "/chat/completions", "/v1/responses"), "llm"),
            "/v1/completions": "llm",
            "/v1/embeddings": "other",
            "/v1/moderations": "other",
        },
    ),
    "Langfuse observation": Export(
        marks=("traceid type", "trace_id type"),
        input="input",
        output="output",
        parameters="modelParameters model_parameters",
        fields={
            "model": "model providedModelName provided_model_name",
            "timestamp": "endTime end_time startTime start_time",
            "tags": "traceTags tags",
            "error": "statusMessage status_message",
            "trace": "traceId trace_id",
            "start": "startTime start_time",
            "kind": "type",
        },
        labels={
            "langfuse.trace_id": "traceId trace_id",
            "langfuse.observation_id": "id",
            "trace_name": "traceName trace_name",
            "prompt_name": "promptName prompt_name",
            "prompt_version": "promptVersion prompt_version",
            **_LANGFUSE_LABELS,
        },
        kinds={"generation": "llm", "retriever": "retriever"} | dict.fromkeys(_OTHER_OBSERVATIONS, "other"),
    ),
    "LangSmith": Export(
        marks=("run_type", "inputs outputs"),
        input="inputs",
        output="outputs",
        parameters="extra.invocation_params",
        fields={
            "id": "id run_id",
            "model": "extra.metadata.ls_model_name metadata.ls_model_name extra.invocation_params.model_name",
            "timestamp": "end_time start_time",
            "tags": "tags",
            "error": "error",
            "trace": "trace_id",
            "start": "start_time",
            "parent": "parent_run_id",
            "kind": "run_type",
        },
        labels={"run_name": "name"},
        kinds={"llm": "llm", "chat_model": "llm", "retriever": "retriever", "chain": "root", "": "root"}
        | dict.fromkeys(("tool", "prompt", "parser", "embedding"), "other"),
        children="child_runs",
    ),
    "deepeval": Export(
        marks=("input actual_output", "input actualoutput", "input expected_output", "turns"),
        input="input turns",
        output="actual_output actualOutput",
        context="retrieval_context retrievalContext turns.-1.retrieval_context turns.-1.retrievalContext"
        " context",
    ),
    "Langfuse trace": Export(
        marks=(
            "input tags",
            "input environment",
            "input bookmarked",
            "input name timestamp",
            "input name output",
        ),
        input="input",
        output="output",
        fields={"timestamp": "timestamp", "tags": "tags", "trace": "id"},
        labels={"langfuse.trace_id": "id", "trace_name": "name", **_LANGFUSE_LABELS},
        kinds={"": "root"},
        children="observations",
    ),
    "ragas": Export(marks=("user_input",), input="user_input", output="response"),
    "ShareGPT": Export(
        marks=("conversations",), input="conversations", fields={"system": "system system_prompt"}
    ),
}
_MARKS = [(frozenset(mark.split()), export) for export in EXPORTS.values() for mark in export.marks]
EXPORT_NAMES = frozenset(name for mark, _ in _MARKS for name in mark)
"""The names by which a table's header is known as an export's."""
EXPORT_QUESTIONS = frozenset(name for export in EXPORTS.values() for name in export.input.split())

# Where a function's arguments and result have the question, the answer and the passages.
_QUESTION = (
    "messages prompts.0 input prompt question query user_input message text"
    " kwargs.messages kwargs.question kwargs.query args.0"
)
_MESSAGE = "generations.0.0.message generations.0.message message messages.-1 output -1"
_COMPLETION = "generations.0.0.text generations.0.text"
_ANSWER = "answer result response output_text text"
_PASSAGES = " ".join((*CONTEXT_NAMES, "context", "documents", "docs"))
_NESTED = ("extra", "metadata", "turns")  # cells that paths lead into
_MORE_THAN_A_PROMPT = {"system", "instructions", "tools", "response_format", "previous_response_id"}
_TRACE_AND_SPAN = re.compile(r"[0-9a-f]{32}-[0-9a-f]{16}")


def export_of(record: Object) -> Export | None:
    """The tool that wrote a record, if it is a known one."""
    names = {plain_name(name) for name in record}
    return next((export for mark, export in _MARKS if mark <= names), None)


def children(record: Object) -> list[Object]:
    """The runs or observations that an export nests in a record."""
    export = export_of(record)
    return as_objects(_at(record, export.children)) if export else []


def export_fields(record: Object, export: Export) -> Object:
    """The record as our own event or as a logged call, with its `Step`. Empty if its kind is unknown."""
    record = record | {name: _decoded(record[name]) for name in _NESTED if name in record}
    found = {name: _decoded(_at(record, paths)) for name, paths in export.fields.items()}
    labels = {name: _decoded(_at(record, paths)) for name, paths in export.labels.items()}
    named = as_string(found.get("kind")).strip()
    kind = (export.kinds.get(named) or export.kinds.get(named.lower())) if export.kinds else "llm"
    if kind is None:
        return {}
    kind = "other" if kind == "root" and found.get("parent") else kind
    fields = pick(found, "id", "model") | {
        STEP: Step(as_text(found.get("trace")), kind, as_text(found.get("start"))),
        "timestamp": first_time(found.get("timestamp", record.get("timestamp"))),
        "labels": tag_labels(found.get("tags")) | pick(labels, *labels) | as_object(record.get("labels")),
    }
    ids = f"{labels.get('langfuse.trace_id')}-{labels.get('langfuse.observation_id')}"
    if _TRACE_AND_SPAN.fullmatch(ids):
        fields["traceparent"] = f"00-{ids}-01"
    if kind == "retriever":
        returned = _decoded(_at(record, export.output))
        return fields | {"context": passages(_at(returned, f"output {_PASSAGES}") or returned)}
    return fields if kind == "other" else fields | _content(record, export, found, is_root=kind == "root")


def _content(record: Object, export: Export, found: Object, is_root: bool) -> Object:
    """The question, the answer and the context."""
    given, returned = _given(_at(record, export.input), export), _at(record, export.output)
    # A model's own answer must never pass for its context, so only a whole trace's result is searched.
    result = _decoded(returned) if is_root else None
    places = (split_at_bars(_at(record, export.context)), _at(given, _PASSAGES), _at(result, _PASSAGES))
    context = next(filter(None, (passages(each, records=True) for each in places)), None)
    fields: Object = {"context": context} if context else {}
    if len(turns := as_objects(_at(result, "messages"))) > 1:
        given = turns[:-1]  # An agent's result has its tool calls too.
    parameters = as_object(_decoded(_at(record, export.parameters)))
    request = pick(record, "tools") | parameters | pick(found, "system") | _request(given)
    listed = [item["content"] for item in as_objects(given) if _is_definition(item)]
    if tools := listed or request.get("tools"):
        request["tools"] = _decoded(tools)
    if is_root and "system" not in request and as_string(_at(request, "messages.0.role")).lower() != "system":
        fields["missing_from_log"] = ["system_prompt"]
    reply = _reply(returned, wrapped=is_root or "run_type" in record) if export.kinds else returned
    if found.get("error") and (reply is None or ("custom_id" in record and not is_reply(reply))):
        reply = ""
    return fields | _call(request, reply, whole=bool(export.kinds))


def _at(value: Any, paths: str) -> Any:
    return first_at(value, *paths.split())


def _decoded(value: Any) -> Any:
    """Tables hold values as JSON or as Python prints them, and some as JSON within a JSON string."""
    return embedded_data(embedded_data(value, strings=True))


def _given(value: Any, export: Export) -> Any:
    """A question that only looks like data stays text. Only traces hold a function's arguments."""
    parsed = _decoded(value)
    if isinstance(parsed, list):
        return parsed if any(isinstance(item, dict | list) for item in parsed) else as_text(value)
    return parsed if export.kinds else value


def _is_definition(item: Any) -> bool:
    """Langfuse lists a request's tools after its messages."""
    message = as_object(item)
    return message.get("role") == "tool" and bool(_at(message, "content.function.name content.input_schema"))


def _request(given: Any) -> Object:
    """A request whose `messages` is a list, or the text of one question."""
    question = _at(given, _QUESTION) if isinstance(given, dict) and not chat_message(given) else None
    question = given if question is None else question
    if isinstance(question, dict) and (message := chat_message(question)):
        question = [message]
    if isinstance(question, list):
        if question and isinstance(question[0], list) and not chat_message(question[0]):
            question = question[0]  # LangChain logs a batch of conversations
        question = [chat_message(item) or item for item in question if not _is_definition(item)]
    else:
        question = as_text(question)
    others = as_object(given) if is_request(given) else {}
    return others | {"messages": question}


def _reply(returned: Any, wrapped: bool) -> Any:
    """A provider's reply, a message or text. `wrapped` says that an object may be a function's result."""
    value = _decoded(returned)
    for each in (value, as_object(value).get("output"), {"output": each_object(value)}):
        if is_reply(body := call_body(each)):
            return body
    messages = (assistant_message(each) for each in (value, *(_at(value, path) for path in _MESSAGE.split())))
    if message := next(filter(None, messages), None):
        return message
    if has_thoughts(value) or _at(value, "0.type") in ("text", "tool_use"):
        return {"role": "assistant", "content": value}
    text = _at(value, f"{_COMPLETION} output {_ANSWER}" if wrapped else _COMPLETION)
    if text is None and value is not None:
        text = returned if isinstance(returned, str) and not returned.startswith('"') else value
    return None if text is None else as_text(text)


def _call(request: Object, reply: Any, whole: bool) -> Object:
    """Without a reply, a data set's conversation is scored at its last assistant turn."""
    messages = request["messages"]
    if reply is None and not whole and isinstance(messages, list):
        last = max((place for place, each in enumerate(messages) if assistant_message(each)), default=0)
        if last:
            request, reply = request | {"messages": messages[:last]}, assistant_message(messages[last])
    if isinstance(messages, str) and not (is_reply(reply) or request.keys() & _MORE_THAN_A_PROMPT):
        return pick(request, "model") | {"prompt": messages} | ({} if reply is None else {"response": reply})
    if reply is None:
        return {"request": request}
    return {
        "request": request,
        "response": reply if is_reply(reply) else {"role": "assistant", "content": reply},
    }
