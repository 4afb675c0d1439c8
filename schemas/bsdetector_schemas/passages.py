"""The passages in a `context`, from the shapes in which retrieval libraries hand it over."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from pydantic import BaseModel

_TEXT = ("page_content", "pageContent", "text", "content")
_WRAPPERS = ("kwargs", "document", "node")
"""LangChain, OpenInference and LlamaIndex keep the document under these keys."""
_ABOUT = ("title", "source", "url", "page")
_BOOKKEEPING = {"id", "type", "score", "relevance_score", "distance", "embedding", "vector", "metadata"}
_DEEPEST = 8


def passages_in(context: Any, *, records: bool = True) -> list[str]:
    """`[{"text": "It is red.", "page": 2}, None, "Old."]` gives `['{"page": 2}\\nIt is red.', "Old."]`.

    A document gives its text, under a line of JSON with its title, source and page. Any other value is a
    record, which becomes JSON, or without `records` is left out.
    """
    return [text for text in _texts(context, records, 0) if text.strip()]


def without_heading(passage: str) -> str:
    """A document's own text, without the line that `passages_in` put above it."""
    heading, newline, text = passage.partition("\n")
    return text if newline and heading.startswith('{"') and heading.endswith("}") else passage


def _texts(value: Any, records: bool, depth: int) -> Iterator[str]:
    if isinstance(value, BaseModel):
        value = value.model_dump()
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple) and depth < _DEEPEST and not _is_a_row(value):
        for item in value:
            yield from _texts(item, records, depth + 1)
    elif isinstance(value, Mapping) and (document := _document(value)) is not None:
        yield document
    elif records and value is not None and value != {}:
        yield _as_json(value)


def _is_a_row(items: list[Any] | tuple[Any, ...]) -> bool:
    """A number means nothing without its neighbours. Beside a document, it is only a retriever's score."""
    return any(isinstance(each, int | float) for each in items) and not any(
        isinstance(each, Mapping | BaseModel | list | tuple) for each in items
    )


def _document(fields: Mapping[str, Any]) -> str | None:
    """None for an object that has no text under a known name."""
    flat = {str(name).removeprefix("document."): value for name, value in fields.items()}
    for own in (each for each in (flat, *map(flat.get, _WRAPPERS)) if isinstance(each, Mapping)):
        for name in _TEXT:
            if isinstance(text := own.get(name), str):
                about = {key: value for key, value in _about(own).items() if key != name}
                return f"{_as_json(about)}\n{text}" if about and text.strip() else text
    return None


def _about(document: Mapping[str, Any]) -> dict[str, Any]:
    """What describes a document. Where it has `metadata`, its other fields are mostly its library's own."""
    metadata = document.get("metadata")
    if isinstance(metadata, str):
        with suppress(ValueError, RecursionError):
            metadata = json.loads(metadata)
    if isinstance(metadata, Mapping):
        document = {**metadata, **{name: document[name] for name in _ABOUT if name in document}}
    return {name: value for name, value in document.items() if name not in _BOOKKEEPING and value is not None}


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)
