"""Cutting text into sentences."""

import re

from bsdetector.scoring.text.locales import months

_END = re.compile(r"[.!?][\"'”’)*]{0,3}(?=\s)|[。！？][」』”）]?|\n")
_ABBREVIATION = re.compile(
    r"(?:(?<![\w'°])[A-Z]|\b(?:Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr|No|vs|Inc|Ltd|Co|approx|e\.g|i\.e|[ap]\.m"
    r"|Jan|Feb|Mar|Apr|Aug|Sept?|Oct|Nov|Dec)|^\s{0,4}\d{1,2})\.\Z",
    re.MULTILINE,
)
_ORDINAL = re.compile(
    r"(?<![\w.,])\d{1,2}\.(?: \d{1,2}\.(?= \d{4}\b)|(?= (?P<next>[^\W\d]+)(?P<year> \d{4}\b)?))"
)
_QUOTED_STOP = re.compile("[。！？](?=[」』][ぁ-ん])")


def sentences(text: str) -> list[str]:
    """The sentences and lines of a text, trimmed, each spelled as in the text."""
    found = []
    start = 0
    for end in _END.finditer(without_inner_stops(text)):
        if not _ABBREVIATION.search(text, max(end.end() - 8, 0), end.end()):
            found.append(text[start : end.end()].strip())
            start = end.end()
    found.append(text[start:].strip())
    return [sentence for sentence in found if any(character.isalnum() for character in sentence)]


def without_inner_stops(text: str) -> str:
    """The text with `_` for the stops that end no sentence, as in `29. května` and `「はい。」と`."""

    def masked(ordinal: re.Match[str]) -> str:
        word = ordinal["next"]
        goes_on = not word or word[0].islower() or (ordinal["year"] and word.lower() in months())
        return ordinal[0].replace(".", "_") if goes_on else ordinal[0]

    return _QUOTED_STOP.sub("_", _ORDINAL.sub(masked, text))


def as_sentence(text: str, mark: str = ".") -> str:
    """The text with a closing mark. NLI models seldom see entailment in a text that has none."""
    return text + mark if text[-1:].isalnum() else text
