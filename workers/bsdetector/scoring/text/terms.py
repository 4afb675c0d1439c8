"""The words of a text that carry meaning, each in one spelling."""

import re
import unicodedata
from typing import NamedTuple

from bsdetector.scoring.text.numerals import DATE, MONTHS, NUMBER

_WORDS = """a an the and of in on at to for by with from as is are was were be been being am has have
    had do does did it its this that these those there he she they his her their them him i you we your our
    who whom whose which what when where how why s also called named known answer"""
FUNCTION_WORDS = frozenset(_WORDS.split())
_STEM_LENGTH = 6
# Scripts that are written without spaces are read a character at a time.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(
    rf"⟦[^⟧]*⟧|⟪[^⟫]*⟫|[{_UNSPACED}]|\d+(?:[.:/]\d+)+|(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+"
    r"|[$€£¥+<>=^≤≥≠×÷√]|(?<=\w)[#²³]|(?<=[\w⟧] )[-*/](?= )|(?<=\b[A-Z])-(?!\w)"
    r"|[\u2600-\u27bf\U0001f300-\U0001faff]"
)
_NEGATED_VERB = re.compile(r"n't\b|(?<=\bcan)not\b", re.IGNORECASE)
_UNSPACED_LETTER = re.compile(f"[{_UNSPACED}]")
_ARTICLE = re.compile(r"(?<![a-z] )A [\w⟦]")
_ACCENT = re.compile("[\u0300-\u036f]")
_ENDING = re.compile(r"(?<=[a-z]{3})(?:ing|ed|(?<![su])s)\Z")


class Term(NamedTuple):
    """A word in its one spelling, and where it stands in the marked text."""

    key: str
    start: int
    end: int


def terms(marked: str) -> list[Term]:
    """The terms of a text from `mark_numerals`, without function words, case, accents or endings."""
    marked = _NEGATED_VERB.sub("¬¬¬", marked)
    found = [Term("not", *negation.span()) for negation in re.finditer("¬¬¬", marked)]
    for token in _TOKEN.finditer(marked):
        is_letter_a = token.group() == "A" and not _ARTICLE.match(marked, token.start())
        found += [Term(key, *token.span()) for key in (["a"] if is_letter_a else _keys(token.group()))]
    return sorted(found, key=lambda term: term.start)


def stem(key: str) -> str:
    """The start of a word, which stands for all its forms in any language. A number or a code stays whole."""
    return key[:_STEM_LENGTH] if key.isalpha() else key


def word_count(text: str) -> int:
    """The words of a text. In a script without spaces, two characters count as one word."""
    spaced, letters = _UNSPACED_LETTER.subn(" ", text)
    if not letters:
        return len(text.split())
    return (letters + 1) // 2 + sum(any(map(str.isalnum, word)) for word in spaced.split())


def _keys(token: str) -> list[str]:
    if NUMBER.fullmatch(token):
        return [token]
    if date := DATE.fullmatch(token):
        year, month, day = date.groups()
        return [MONTHS[int(month) - 1], *(f"⟦{int(part)}⟧" for part in (day, year) if part)]
    word = _ACCENT.sub("", unicodedata.normalize("NFKD", token)).casefold()
    if word in FUNCTION_WORDS:
        return []
    return [_ENDING.sub("", word)]
