"""A response as the claims that the checker judges: every sentence, and every value of its JSON."""

import bisect
import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from bsdetector.scoring.fields.tree import Field
from bsdetector.scoring.replies.structured import encodable
from bsdetector_schemas import Mark, ScoredPart
from nli_onnx import Check, Finding, Passage
from nli_onnx.sentences import Span, sentences

MOST_CLAIMS = 1000
MOST_CHARACTERS = 30_000
"""The limits on what the checker reads of one response."""

UNREAD = 0.5
"""The most that a signal gives a response which it has not read to the end. It is under the threshold."""


@dataclass(frozen=True)
class Claim:
    """A span of the text that the checker reads."""

    start: int
    end: int
    path: str | None = None
    """The JSON Pointer of the field that it stands for. Otherwise it is a span of the response itself."""

    def scored(self, confidence: float, finding: Finding | None = None) -> ScoredPart:
        """The claim as a part of an event, with the finding's evidence and marks."""
        evidence = finding.evidence if finding else None
        if self.path is not None:
            return ScoredPart(kind="field", path=self.path, confidence=confidence, evidence=evidence)
        marks = [Mark(start=start, end=end) for start, end in (finding.marks if finding else ())]
        return ScoredPart(
            kind="claim",
            start=self.start,
            end=self.end,
            confidence=confidence,
            evidence=evidence,
            marks=marks,
        )


class Claims:
    """Claims in order, and the `text` that they are spans of: the response, and then any fields."""

    def __init__(
        self, response: str, without: Sequence[Span] = (), fields: Iterable[tuple[str, str]] = ()
    ) -> None:
        """Takes each sentence outside the spans `without`, which are in order, and of each (path, text)."""
        edges = [0, *itertools.chain.from_iterable(without), len(response)]
        self.all = [
            Claim(left + start, left + end)
            for left, right in zip(edges[::2], edges[1::2], strict=True)
            for start, end in sentences(response[left:right])
        ]
        texts, offset = [response], len(response) + 1
        for path, text in fields:
            self.all += [Claim(offset + start, offset + end, path) for start, end in sentences(text)]
            texts.append(text)
            offset += len(text) + 1
        self.text = "\n".join(texts)

    def within_limits(self, most_characters: int = MOST_CHARACTERS) -> list[Claim]:
        """The first claims, up to the limits."""
        totals = list(itertools.accumulate(claim.end - claim.start for claim in self.all[:MOST_CLAIMS]))
        return self.all[: bisect.bisect_right(totals, most_characters)]

    def check(
        self, claims: Iterable[Claim], passages: Iterable[Passage], max_tokens: int | None = None
    ) -> Check:
        """What to ask the checker about these claims."""
        spans = tuple((claim.start, claim.end) for claim in claims)
        return Check(tuple(passages), self.text, spans, max_tokens)


def field_texts(field: Field, before: str = "", after: str = "") -> Iterator[tuple[str, str]]:
    """Each value's path, and the value as it stands in JSON: `"size": {"unit": "cm",` and `"width": 40}`.

    Each item of a list repeats the list's key.
    """
    children = list(field.scored_children().values())
    if not field.children:
        yield field.path, encodable(f"{before}{_written(field.value)}{after}")
    for child in children:
        opening = before if child is children[0] or isinstance(field.value, list) else ""
        closing = "}" + after if child is children[-1] and isinstance(field.value, dict) else ","
        if isinstance(field.value, dict):
            opening += f'{"{" * (child is children[0])}"{child.name}": '
        yield from field_texts(child, opening[-200:], closing)


def _written(value: object) -> str:
    try:
        return f'"{value}"' if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    except RecursionError:
        return "…"
