"""Cutting a response into claims: its sentences, list items and table rows that state something."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from sentencex import get_sentence_boundaries

from bsdetector.scoring.claims.remarks import is_remark, without_attribution
from bsdetector.scoring.text.citations import without_citations
from bsdetector.scoring.text.sentences import as_sentence, without_inner_stops
from bsdetector.scoring.text.terms import word_count
from bsdetector_schemas import ScoredPart

_LINE = re.compile(
    r"^(?P<indent>[ \t>]*)(?P<mark>[-*+•] |・|(?i:step )?\d{1,3}(?:[.):] |[、）]))?(?P<text>.*)$",
    re.MULTILINE,
)
_HEADING = re.compile(r"#{1,6} .*|\*\*[^*]*[^*.!]\*\*")
_MARKUP = re.compile(
    r"\*{2,3}|(?<![\w*])\*(?=\w)|(?<=[\w.])\*(?![\w*])|`|^#{1,6} |(?<=\])\(https?://[^()\s]{1,500}\)"
)
_TABLE_RULE = re.compile(r"[-|: \t]*")
_LAST_BREAK = re.compile(r".*[;,，；、]\s?|.*\s", re.DOTALL)
_BARE_WORDS = 3
_FRAGMENT_WORDS = 6
_LONGEST_LEAD_IN = 200
_LONGEST_SENTENCE = 500


@dataclass(frozen=True)
class Claim:
    """A span of the response."""

    start: int
    end: int
    text: str
    """Its words, without markup and citations."""
    lead_in: str = ""
    """The words before it that it needs, such as the line that opens its list."""

    @cached_property
    def statement(self) -> str:
        """The claim as a sentence that can stand alone."""
        return as_sentence(f"{self.lead_in} {self.text}".strip())

    def scored(self, confidence: float, evidence: str | None) -> ScoredPart:
        """The claim as a part of an event."""
        return ScoredPart(
            kind="claim", start=self.start, end=self.end, confidence=confidence, evidence=evidence or None
        )


def split_claims(response: str, question: str = "") -> list[Claim]:
    """The claims in order. A bare answer, such as "Oslo", has the question as its lead-in.

    Headings, code, questions, courtesies and remarks on what the sources lack are not claims.
    """
    claims: list[Claim] = []
    lead_ins = {-1: question}  # By the indent of the list item that gives it; -1 is outside any list.
    for line, cells in _lines(response):
        start, text = line.start("text"), line["text"].rstrip()
        if cells:
            claims.append(Claim(start, start + len(text), cells))
            continue
        depth = len(line["indent"]) if line["mark"] else -1
        lead_ins = {indent: words for indent, words in lead_ins.items() if indent < max(depth, 0)}
        is_last = not response[line.end() : line.end() + 80].strip()
        is_heading = not is_last and _HEADING.fullmatch(text)
        for left, right in _sentence_spans(text):
            words = _plain(text[left:right])
            if is_heading or words.endswith((":", "：")):
                lead_ins[depth] = f"{words.rstrip(':：')[-_LONGEST_LEAD_IN:]}:"
            elif not is_remark(words):
                length = word_count(words)
                is_bare_answer = not claims and (length < _BARE_WORDS or not words.endswith((".", "。")))
                is_fragment = length < _FRAGMENT_WORDS and (line["mark"] or is_bare_answer)
                lead_in = lead_ins[max(lead_ins)] if is_fragment else ""
                claims.append(Claim(start + left, start + right, words, lead_in))
    return claims


def prose_sentences(passage: str) -> Iterator[str]:
    """The sentences and table rows of a source. A line that starts no sentence joins the one before it."""
    block = ""
    for line, cells in _lines(passage, with_code=True):
        text = line["text"].strip()
        goes_on = not (cells or line["mark"]) and not (text[:1].isupper() and len(text) > 1)
        if not goes_on or len(block) > 10 * _LONGEST_SENTENCE:
            yield from _sentences(block)
            block = ""
        block += f" {cells or text}"
    yield from _sentences(block)


def _sentences(block: str) -> Iterator[str]:
    text = " ".join(_MARKUP.sub("", without_citations(block.strip().replace("’", "'"))).split())
    return (text[start:end] for start, end in _sentence_spans(text))


def _lines(text: str, *, with_code: bool = False) -> Iterator[tuple[re.Match[str], str]]:
    """Each line that has text. A table's row comes with its cells, each under its column's name."""
    columns: list[str] = []
    in_code = False
    for line in _LINE.finditer(text):
        content = line["text"].strip()
        if is_fence := content.startswith("```"):
            in_code ^= content.count("```") == 1
        if is_fence or (in_code and not with_code) or _TABLE_RULE.fullmatch(content):
            columns = columns if content else []
        elif content.startswith("|"):
            cells = [_plain(cell) for cell in content.strip("|").split("|")]
            named = (
                f"{name}: {cell}".lstrip(": ") for name, cell in zip(columns, cells, strict=False) if cell
            )
            if row := ", ".join(named):
                yield line, row
            columns = columns or cells
        else:
            columns = []
            yield line, ""


def _sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where each sentence stands. One that runs on and on is cut into pieces."""
    # The library takes no half of a surrogate pair, and one character in its place keeps the offsets.
    readable = without_inner_stops(text).encode(errors="replace").decode()
    for sentence in get_sentence_boundaries("en", readable):
        left, right = sentence["start_index"], sentence["end_index"]
        while left < right:
            piece = text[left : min(right, left + _LONGEST_SENTENCE)]
            if left + len(piece) < right and (shorter := _LAST_BREAK.match(piece, len(piece) // 2)):
                piece = piece[: shorter.end()]
            if piece.strip():
                yield left + len(piece) - len(piece.lstrip()), left + len(piece.rstrip())
            left += len(piece)


def _plain(text: str) -> str:
    text = _MARKUP.sub("", without_citations(text.replace("’", "'")))
    return " ".join(without_attribution(text).split())
