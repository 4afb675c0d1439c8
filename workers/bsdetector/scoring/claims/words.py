"""The words by which a claim and a source are compared."""

import re
from functools import lru_cache

from bsdetector.scoring.text.numerals import mark_numerals
from bsdetector.scoring.text.terms import stem, terms

# These are far more often pronouns and connectives than counts.
_NOT_A_COUNT = re.compile(
    r"\b(?:one|first|second|third)\b(?! (?:hundred|thousand|[mb]illion|seconds?)\b)", re.I
)


def marked(text: str) -> str:
    """The text with the numbers marked that count or measure something."""
    return mark_numerals(_NOT_A_COUNT.sub("", text))


@lru_cache(maxsize=1024)
def stems(text: str) -> tuple[str, ...]:
    """A sentence's words in order, without function words. A word's start stands for it in any language."""
    return tuple(stem(term.key) for term in terms(marked(text)))


def names(text: str) -> set[str]:
    """The stems of the words that have a capital, other than the first."""
    text = marked(text)
    return {stem(term.key) for term in terms(text) if term.start and text[term.start].isupper()}
