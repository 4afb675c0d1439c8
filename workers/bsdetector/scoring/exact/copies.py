"""Copied things are there: literals and quotations in the context, and figures in their tables' cells."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice

from bsdetector.scoring.exact import Fault
from bsdetector.scoring.text.citations import without_citations
from bsdetector.scoring.text.figures import Figure
from bsdetector.scoring.text.numerals import in_plain_symbols
from bsdetector.scoring.text.terms import FUNCTION_WORDS, words
from nli_onnx.sentences import UNSPACED

LITERAL = re.compile(
    r"""(?<![\w@./+-])(?:
      (?P<link>(?:https?://|www\.)[^\s<>"'`*|()\[\]\x80-\U0010ffff]*[\w/=])
    | (?P<address>[\w.%+-]{1,64}@[\w-]+(?:\.[\w-]+)+)
    | (?P<phone>(?:\+\d{1,3}[ .-]?\(?\d{1,4}|\(?0\d{1,4}|\(?\d{3}(?=\)|[.-]\d{3}[.-]))
        \)?(?:[ .-]?\d){6,10}(?!\d))
    | (?P<path>[\w.-]{0,80}(?:/[\w.-]{1,80}){1,20}\.[a-z]{1,5}\b)
    | (?P<code>v?\d+(?:\.\d+){2,3}\b | (?<=\#)\d{4,}
        | (?=[A-Za-z_-]{0,20}\d)(?=\d{0,20}[A-Z])[A-Z\d]{1,40}(?:[-_][A-Z\d]{1,40}){0,8}\b
        | [a-z]{2,12}_(?=[A-Za-z]{0,20}\d)\w{4,60}) )""",
    re.VERBOSE | re.ASCII,
)
"""A link, e-mail address, phone number, file or identifier."""

_QUOTATION = re.compile(r'(?<!\w)"([^"\n]{1,600})"|[“„«]([^“”«»\n]{1,600})[”“»]')
_OMISSION = re.compile(r"\.\.\.|…|\[[^\[\]]{0,80}\]")
_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
_SHORTEST_CODE = 5
_LONG_QUOTATION = 5
_LOCAL_DIGITS = 9
_MOST = 200


def missing_copies(text: str, response_end: int, context: Sequence[str]) -> Iterator[Fault]:
    """The literals of the text, and the quotations before `response_end`, that the context lacks."""
    literals, quotations = list(LITERAL.finditer(text)), list(_QUOTATION.finditer(text, 0, response_end))
    if not (literals or quotations):
        return
    source = "\n".join(context)
    lowered, phrase = source.lower(), _phrase(source) if literals else ""
    sizes = {len(each["code"]) for each in LITERAL.finditer(source if literals else "") if each["code"]}
    for found in literals[:_MOST]:
        # A code with few digits, such as COVID-19, is a name unless the context has one like it.
        is_name = found["code"] and sum(map(str.isdigit, found[0])) < 3 and len(found[0]) not in sizes
        if not (is_name or _stands_in(found, lowered, phrase)):
            yield Fault(*found.span(), "not_found")
    gist = _gist(without_citations(source)) if quotations else ""
    for found in quotations[:_MOST]:
        pieces = _OMISSION.split(found[1] or found[2])
        if any(_is_misquoted(each, gist) for each in pieces):
            yield Fault(*found.span(), "not_found", 0.4)


def _is_misquoted(quoted: str, source: str) -> bool:
    """A few words may be a name or a term, so they fail only if the source has others between their ends."""
    own = _gist(quoted).split()
    if len(own) < 3 or " ".join(own) in source:
        return False
    altered = rf" {re.escape(own[0])}(?: \S+){{{len(own) - 2}}} {re.escape(own[-1])} "
    return len(own) >= _LONG_QUOTATION or bool(re.search(altered, source))


def _stands_in(found: re.Match[str], source: str, phrase: str) -> bool:
    """A link or an address must match to the letter. Other literals may be spaced in another way."""
    literal, letters = found[0].lower(), "".join(_phrase(found[0]).split())
    if found["link"] or found["address"]:
        bare = literal.split("://")[-1].removeprefix("www.").rstrip("/")
        # The source may have another label or longer name, as in `my-shop.com` for `shop.com`.
        return bool(re.search(rf"(?<![\w-])(?<![^w]\.){re.escape(bare)}(?![\w-]|\.\w)", source))
    if found["phone"]:
        return letters.lstrip("0")[-_LOCAL_DIGITS:] in phrase.replace(" ", "")
    if len(letters) < _SHORTEST_CODE and literal.count(".") < 2:
        return True
    spaced = " ?".join(letters.removeprefix("v"))
    return bool(re.search(rf"(?<!\d){spaced}(?!\d)", phrase))


def _phrase(text: str) -> str:
    return f" {' '.join(_WORD.findall(unicodedata.normalize('NFKC', text).casefold()))} "


def _gist(text: str) -> str:
    """The start of each word that carries meaning, so that a quotation may be fitted to its sentence."""
    found = (word.casefold() for word in words(in_plain_symbols(text)) if word[0].isalnum())
    return (
        f" {' '.join(word[:5] if word.isalpha() else word for word in found if word not in FUNCTION_WORDS)} "
    )


def in_their_cells(claim: str, own: Sequence[Figure], tables: Sequence[tuple[str, Sequence[Figure]]]) -> bool:
    """Whether each figure stands in a table, in a row and a column that the claim names in the same order."""
    said, order = _gist(claim), (0, 0)
    for figure in own:
        cells = (
            (text, each)
            for text, found in tables
            for each in found
            if each.value / each.scale == figure.value / figure.scale
        )
        places = [place for cell in islice(cells, 20) for place in _named_at(said, *cell)]
        if not (
            later := [
                each for each in places if each != order and min(each[0] - order[0], each[1] - order[1]) >= 0
            ]
        ):
            return False
        order = min(later)
    return bool(own)


def _named_at(said: str, text: str, cell: Figure) -> Iterator[tuple[int, int]]:
    """Where a claim's gist has the label of the cell's row, and a word that heads only its column."""
    above, _, row = text[max(cell.start - 5000, 0) : cell.start].rpartition("\n")
    label, column = _gist(row.strip("| ").partition("|")[0]).split(), row.count("|")
    if column and label and all(f" {word} " in said for word in label):
        for line in [each for each in above.rpartition("\n\n")[2].splitlines() if each.count("|") >= column][
            :3
        ]:
            headings = [set(_gist(each).split()) for each in line.split("|")]
            for word in headings.pop(column).difference(label, *headings):
                if f" {word} " in said:
                    yield max(said.find(f" {each} ") for each in label), said.find(f" {word} ")
