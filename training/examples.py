"""Labelled responses, and the windows that the checker trains on."""

import gzip
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from bsdetector.pipeline.context import conversation_of
from bsdetector_schemas import ResponseEvent
from nli_onnx import Check, Passage
from nli_onnx.checker.windows import Place, cut
from nli_onnx.sentences import sentences
from nli_onnx.tokenizer import Tokenizer
from nli_onnx.windows import Window

UNLABELLED = -1
_HELD_OUT = 10
"""One group in this many is kept from training."""


class Fault(NamedTuple):
    """A span of a response that its context does not support."""

    start: int
    end: int
    kind: str = "unsupported"
    """`contradiction` or `neutral` where that is known. `unsure` takes the label from its sentence."""
    is_exact: bool = True
    """Whether these are the wrong words, and not just the sentence that has them."""


@dataclass(frozen=True)
class Response:
    """A response with its context. Whatever no fault touches is supported, or is no claim."""

    passages: tuple[Passage, ...]
    text: str
    faults: tuple[Fault, ...] = ()


@dataclass
class Example:
    """One window. Each claim has its rows among the tokens that are read, and its label."""

    ids: Window
    marks: list[int]
    """For each token from the premise's end on: 1 if it is wrong, 0 if it is right, or `UNLABELLED`."""
    claims: list[tuple[slice, str]] = field(default_factory=list)


def is_held_out(group: str) -> bool:
    """Whether the group is kept for fitting the calibration."""
    return zlib.crc32(group.encode()) % _HELD_OUT == 0


def read_groups(path: Path) -> dict[str, list[Response]]:
    """The response events of a JSON Lines file, by their `group`."""
    groups: dict[str, list[Response]] = {}
    with gzip.open(path, "rt") if path.suffix == ".gz" else path.open() as file:
        for row in map(json.loads, file):
            if response := labelled(row):
                groups.setdefault(row["group"], []).append(response)
    return groups


def labelled(row: dict[str, Any]) -> Response | None:
    """None for a wrong response of several sentences that does not say which is wrong.

    The training sets count the assistant's earlier words as evidence, so they stay in the context.
    """
    text = row["response"]
    kind = row["label"] if row.get("label") in ("contradiction", "neutral") else "unsupported"
    faults = [Fault(span["start"], span["end"], span.get("kind", kind)) for span in row.get("spans") or ()]
    if not (row["correct"] or faults):
        if len(sentences(text)) != 1:
            return None
        faults = [Fault(0, len(text), kind, is_exact=False)]
    event = ResponseEvent.model_validate({"id": "-", "prompt": "\u200b", **row})
    passages = tuple(each for each in conversation_of(event) if each.text != "\u200b")
    return Response(passages, text, () if row["correct"] else tuple(faults))


def joined(responses: Iterable[Response]) -> Response:
    """One response of many claims on the first one's context. Twins would give each other away."""
    first, *others = responses
    text, faults, seen = first.text, list(first.faults), [_words(first.text)]
    for other in others:
        words = _words(other.text)
        if other.passages == first.passages and all(
            len(words & each) < 0.4 * len(words | each) for each in seen
        ):
            shift = len(text) + 1
            faults += [each._replace(start=each.start + shift, end=each.end + shift) for each in other.faults]
            text += "\n" + other.text
            seen.append(words)
    return Response(first.passages, text, tuple(faults))


def examples(response: Response, tokenizer: Tokenizer, max_tokens: int) -> Iterator[Example]:
    """The response's windows, cut exactly as scoring cuts them."""
    for ids, places in cut(Check.of(response.passages, response.text), tokenizer, max_tokens)[0]:
        example = Example(ids, [UNLABELLED] * places[-1].rows.stop)
        for place in places:
            _label(example, place, response.faults)
        if example.claims:
            yield example


def _label(example: Example, place: Place, faults: Iterable[Fault]) -> None:
    def touches(fault: Fault, start: int, end: int) -> bool:
        return fault.start < end and fault.end > start + 1 - (end - start < 2)

    own = [fault for fault in faults if any(touches(fault, *span) for span in place.offsets)]
    kinds = {fault.kind for fault in own}
    if kinds != {"unsure"}:
        kind = next(
            (each for each in ("contradiction", "unsupported", "neutral") if each in kinds), "entailment"
        )
        example.claims.append((place.rows, kind))
    if "unsure" not in kinds and all(fault.is_exact for fault in own):
        example.marks[place.rows] = [
            *(any(touches(each, *span) for each in own) for span in place.offsets),
            0,
        ]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
