"""Finds our fields under other names: in any case, as `question` and `answer`, or by paths in settings."""

from collections.abc import Mapping

from bsdetector.inputs.json_values import Object, as_object, embedded_json
from bsdetector.inputs.paths import follow, plain_name
from bsdetector.inputs.printed import passages
from bsdetector_schemas import ResponseEvent

FieldMap = Mapping[str, str]

CONTEXT_NAMES = (
    *("contexts", "retrieved_contexts", "retrieval_context", "retrievalcontext", "retrieved_context"),
    *("retrieved_documents", "source_documents"),
)
"""These names can only mean retrieved text, so they take precedence over `context`."""
ALIASES = {"question": "prompt", "answer": "response"}
KNOWN_NAMES = frozenset({*ResponseEvent.model_fields, *ALIASES, *CONTEXT_NAMES, "request", "gold", "correct"})

_DISPLACES = {"prompt": ("messages", "request"), "messages": ("request",), "request": (), "response": ()}
"""The fields that make a record the map's, each with the record's own that would outrank it."""
_LABEL = "labels."


def normalise_names(record: Object) -> Object:
    """The record with our fields under their own names. A name that is already exact takes precedence."""
    renamed = {}
    for name, value in record.items():
        plain = name if name in KNOWN_NAMES else plain_name(name)
        renamed[plain if plain in KNOWN_NAMES and plain not in record else name] = value
    for alias, name in ALIASES.items():
        if alias in renamed and name not in renamed:
            renamed[name] = renamed.pop(alias)
    for name in CONTEXT_NAMES:
        # Error trackers keep an object of metadata under `contexts`.
        is_metadata = name == "contexts" and isinstance(renamed.get(name), dict)
        if name in renamed and (texts := passages(renamed[name], records=not is_metadata)):
            return renamed | {"context": texts}
    return renamed


def apply_field_map(record: Object, field_map: FieldMap) -> Object:
    """The record with the mapped fields laid over it.

    A record in which the map finds no prompt and no response keeps its own fields, so formats can be mixed.
    """
    found = {name: follow(record, path) for name, path in field_map.items() if not name.startswith(_LABEL)}
    mapped = dict(record)
    for content, rivals in _DISPLACES.items():
        if found.get(content) is not None:
            for name in ("schema_version", *found, *rivals):
                mapped.pop(name, None)
    mapped |= {name: value for name, value in found.items() if value is not None}
    if found.get("system") and (mapped.get("messages") or mapped.get("prompt")):
        turns = embedded_json(mapped.get("messages")) or [{"role": "user", "content": mapped.get("prompt")}]
        if isinstance(turns, list):
            mapped["messages"] = [{"role": "system", "content": mapped.pop("system")}, *turns]
    if labels := mapped_labels(record, field_map):
        mapped["labels"] = as_object(mapped.get("labels")) | labels
    return mapped


def mapped_context(record: Object, field_map: FieldMap) -> Object:
    """`context`, if the map finds or hides it. It takes precedence over any other name for it."""
    path = field_map.get("context")
    if path is None or (path and follow(record, path) is None):
        return {}
    return {"context": passages(follow(record, path), records=True)}


def mapped_labels(record: Object, field_map: FieldMap) -> Object:
    """The labels that the map's `labels.NAME` entries find."""
    paths = {name.removeprefix(_LABEL): path for name, path in field_map.items() if name.startswith(_LABEL)}
    return {name: value for name, path in paths.items() if (value := follow(record, path)) is not None}
