"""Retrieved text, from the forms in which retrieval libraries hand it over."""

import re
from typing import Any

from bsdetector.inputs.json_values import embedded_data
from bsdetector_schemas.passages import passages_in

CONTEXT_NAMES = (
    *("contexts", "retrieved_contexts", "retrieval_context", "retrievalcontext", "retrieved_context"),
    *("retrieved_documents", "source_documents"),
)
"""Names that can only mean retrieved text, in lower case. They take precedence over `context`."""

_BAR = re.compile(r"(?<=[^\s|:-])\|(?=[^\s|:-])")


def passages(value: Any, *, records: bool = False) -> list[str]:
    """The distinct texts in a passage or a document, or in a list of them, which may be written as text.

    An object with no text in it is left out, or with `records` becomes JSON.
    """
    parsed = embedded_data(value) if isinstance(value, str) and value.lstrip().startswith("[") else value
    return list(dict.fromkeys(passages_in(parsed, records=records)))


def split_at_bars(value: Any) -> Any:
    """The passages that deepeval joins with `|` in CSV and JSON Lines. A Markdown table stays whole."""
    is_joined = (
        isinstance(value, str) and not value.lstrip().startswith(("[", "{", "|")) and "\n|" not in value
    )
    return _BAR.split(value) if is_joined else value
