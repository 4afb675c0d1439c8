"""The words of a text, and those of them that carry meaning, each in one spelling."""

import re
import unicodedata
from collections.abc import Iterable

from bsdetector.scoring.text.numerals import DATE, MONTHS
from nli_onnx.sentences import UNSPACED

_FUNCTION_WORDS = """a an the and of in on at to for by with from as is are was were be been being am has
    have had do does did it its this that these those there he she they his her their them him i you we your
    our who whom whose which what when where how why s also called named known answer , ;"""
FUNCTION_WORDS = frozenset(_FUNCTION_WORDS.split())
NEGATIONS = frozenset({"not", "no", "never", "neither", "nor", "without"})

_STEM_LENGTH = 6
_CONTRACTIONS = {"cannot": "can not", "can't": "can not", "won't": "will not", "n't": " not"}
# Scripts that are written without spaces are read a character at a time.
_WORD = re.compile(
    rf"⟦[^⟧]*⟧|⟪[^⟫]*⟫|[{UNSPACED}]|\d+(?:[.:/]\d+)+\w*|(?:[^\W_{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+"
    r"|[,;$€£¥+<>=^≤≥≠×÷√]|(?<=\w)#|(?<=[\w⟧] )[-*/](?= )|(?<=\b[A-Z])-(?!\w)"
    r"|[\u2600-\u27bf\U0001f300-\U0001faff]"
)
_ACCENT_OR_ENDING = re.compile(r"[\u0300-\u036f]|(?<=[a-z]{3})(?:ing|ed|(?<![su])s)\Z")
_UNSPACED_LETTER = re.compile(f"[{UNSPACED}]")


def words(marked: str) -> list[str]:
    """The words, numbers, dates and signs of a text from `mark_numerals`, with `not` for `n't`."""
    if marked.startswith("A ") and marked[2:3].isalnum():
        marked = f"a{marked[1:]}"  # Any other capital A may be a name, as in "vitamin A".
    for contraction, spelled_out in _CONTRACTIONS.items():
        marked = marked.replace(contraction, spelled_out)
    return _WORD.findall(marked)


def terms(marked: str) -> list[str]:
    """The words of a text from `mark_numerals`, without function words, case, accents or endings."""
    return [term for word in words(marked) for term in _terms_of(word)]


def stems(keys: Iterable[str]) -> frozenset[str]:
    """The start of each term, which stands for all its forms in any language. A number stays whole."""
    return frozenset(key[:_STEM_LENGTH] if key.isalpha() else key for key in keys)


def word_count(text: str) -> int:
    """The words of a text. In a script without spaces, two characters count as one word."""
    spaced, letters = _UNSPACED_LETTER.subn(" ", text)
    if not letters:
        return len(text.split())
    return (letters + 1) // 2 + sum(any(map(str.isalnum, word)) for word in spaced.split())


def _terms_of(word: str) -> list[str]:
    if date := DATE.fullmatch(word):
        year, month, day = date.groups()
        return [MONTHS[int(month) - 1], *(f"⟦{part}⟧" for part in (day, year) if part)]
    folded = unicodedata.normalize("NFKD", word).casefold()
    return [] if folded in FUNCTION_WORDS and word != "A" else [_ACCENT_OR_ENDING.sub("", folded)]
