"""Copied things are there: in the context for a response, and in a tool call for the prose beside it."""

import json
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from fractions import Fraction

from bsdetector.scoring.exact import Fault
from bsdetector.scoring.exact.figures import Figure, blanked, figures
from bsdetector.scoring.fields.tree import Field
from bsdetector.scoring.text.citations import markers
from bsdetector.scoring.text.units import CURRENCIES, converted, unit_named
from nli_onnx.sentences import UNSPACED

LITERAL = re.compile(
    r"""(?<![\w@./+-])(?:
      (?P<link>(?:https?://|www\.)[^\s<>"'`*|()\[\]\x80-\U0010ffff]*[\w/=])
    | (?P<address>[\w.%+-]{1,64}@[\w-]+(?:\.[\w-]+)+)
    | (?P<phone>(?:\+\d{1,3}[ .-]?\(?\d{1,4}|\(?0\d{1,4}|\(?\d{3}(?=\)|[.-]\d{3}[.-]))\)?(?:[ .-]?\d){6,10}(?!\d))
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
_FEWEST_QUOTED = 5
"""Fewer words in quotation marks are mostly a name or a term, and not a quotation."""
_LOCAL_DIGITS = 9


def missing_copies(text: str, response_end: int, context: Sequence[str]) -> Iterator[Fault]:
    """The literals of the text, and the quotations before `response_end`, that the context lacks."""
    literals, quotations = list(LITERAL.finditer(text)), list(_QUOTATION.finditer(text, 0, response_end))
    if not (literals or quotations):
        return
    source = "\n".join(map(_unescaped, context))
    phrase = _phrase(blanked(source, (each.span() for each in markers(source))))
    for found in literals:
        if not _stands_in(found, source.lower(), phrase):
            yield Fault(*found.span(), "not_found")
    for found in quotations:
        pieces = [_phrase(piece) for piece in _OMISSION.split(found[1] or found[2])]
        if any(len(each.split()) >= _FEWEST_QUOTED and each not in phrase for each in pieces):
            yield Fault(*found.span(), "not_found", 0.2)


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


def _unescaped(passage: str) -> str:
    """JSON with its strings as they read."""
    try:
        passage = json.dumps(json.loads(passage), ensure_ascii=False) if "\\u" in passage else passage
    except (ValueError, RecursionError):
        return passage
    return passage.replace("\\n", " ").replace("\\/", "/")


def _phrase(text: str) -> str:
    return f" {' '.join(_WORD.findall(unicodedata.normalize('NFKC', text).casefold()))} "


def at_odds(prose: str, arguments: Sequence[Field], context: Sequence[str]) -> Iterator[Field]:
    """The arguments that differ from the prose, where both give a date, a time or an amount of one unit."""
    said = figures(prose)
    pairs = [(field, each) for field in arguments if said for each in _as_figures(field, context)]
    for field, given in pairs:
        alike = [each for each in said if _agrees(each, given) is not None]
        unused = [each for each in alike if not any(_agrees(each, other) for _, other in pairs)]
        if alike and unused == alike:
            yield field


def _as_figures(field: Field, context: Sequence[str]) -> list[Figure]:
    """A number has the unit that its name or description gives, or else the one it has in the context."""
    own = figures(str(field.value))
    if len(own) != 1 or own[0].kind != "number" or own[0].end - own[0].start < len(str(field.value)):
        return [each for each in own if each.kind != "number"]
    about = _WORD.findall(f"{field.name} {field.schema.keywords.get('description', '')}")[:40]
    named = [
        word.upper() if word.upper() in ("USD", "EUR", "GBP") else word for word in about if len(word) > 2
    ]
    words = [word for word in named if (word.isupper() or word.endswith("s")) and unit_named(word)]
    words.sort(key=lambda word: unit_named(word) in CURRENCIES)  # "USD, in cents" is in cents.
    words = words or [
        each.word for text in context for each in figures(text) if each.value == own[0].value and each.unit
    ]
    return [own[0]._replace(word=word) for word in words[:1]]


def _agrees(said: Figure, given: Figure) -> bool | None:
    """None if the two are not of one kind."""
    if said.kind != given.kind:
        return None
    if said.kind == "date":
        return (said.day.month, said.day.day) == (given.day.month, given.day.day)
    if said.kind == "time":
        return (said.value - given.value) % 720 == 0
    value = converted(Fraction(given.value), given.unit, said.unit) if said.unit else None
    return None if value is None else math.isclose(value, said.value, abs_tol=said.step / 2)
