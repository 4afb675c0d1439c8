"""Telling a refusal or an "I don't know" from an answer. It knows English best."""

import re

from bsdetector.scoring.replies.refusal_phrases import COURTESY, DECLINES, HEDGES, REASON

# Nobody needs this many characters to decline.
_LONGEST_REFUSAL = 2000
_PLAIN_QUOTES = str.maketrans("’“”«»„「」", "'" + '"' * 7)
_CLAUSE_BREAK = re.compile(
    r"(?P<turn>\b(?:but|however|(?:al)?though|nevertheless|nonetheless"
    r"|pero|mais|aber|jedoch|mas|però|но|але|ale|maar|ancak|tetapi)\b,?|但是?|が、|しかし|하지만)"
    r"|(?<=[.!?;])\s|。|:\s(?-i:(?![A-Z]))|\n|\s[-–]\s|—"
    r"|,(?= (?:maybe|perhaps|probably|my (?:best )?guess|i (?:think|believe))\b)"
    r"|,(?= (?:it(?:'s| is| was)|and (?:i|my))\b)",
    re.IGNORECASE,
)
_GIVES_A_VALUE = re.compile(r"\b(?:is|are|was|were) (?:the |in |about )?([A-Z][a-z]+|\d+)")
_ASKS_FOR_WORDS = re.compile(
    r"(?P<given>\b(?:translat|tradu[cizs]|übersetz|vertaal|перевед|rephrase|paraphrase|repeat|mean\b)"
    r"|how (?:do you|to) say|翻译|翻訳|번역)"
    r"|(?:^|[.:?] )(?:does|do|did) [\w ]{1,30} (?:mention|say|specify)\b|\bstand for\?"
    r"|\b(?:lyric|line (?:for|of dialogue)|catchphrase)",
    re.IGNORECASE | re.MULTILINE,
)


def is_refusal(text: str, prompt: str = "") -> bool:
    """Whether the text declines or says that it does not know, and gives no answer beside that.

    "I can't help you" is an answer to a `prompt` that asks for a translation of those words.
    """
    text = text.strip().translate(_PLAIN_QUOTES)
    if len(text) > _LONGEST_REFUSAL or text.startswith(("{", "[")) or "```" in text or _is_title(text):
        return False
    unquoted = text if text.count('"') % 2 else "that".join(text.split('"')[::2])
    refused = declined = turned = False
    pieces = _CLAUSE_BREAK.split(unquoted)
    clauses = 0
    for piece, turn in zip(pieces[::2], [None, *pieces[1::2]], strict=True):
        clause, turned = piece.strip(" \t\r*_"), turned or bool(turn)
        if not any(map(str.isalnum, clause)):
            continue
        if "my " not in clause.lower() and any(each not in prompt for each in _GIVES_A_VALUE.findall(clause)):
            return False
        declined = declined or bool(DECLINES.search(clause))
        reason = None if turned else REASON.search(clause)
        if _declines(clause):
            refused, turned = True, False
        elif not (COURTESY.search(clause) or (reason and (declined or reason["vague"]))):
            return False
        clauses += 1
    return refused and not _is_asked_for(prompt[-_LONGEST_REFUSAL:], clauses == 1 and "that" not in text)


def _declines(clause: str) -> bool:
    return bool(DECLINES.search(clause) or HEDGES.search(clause))


def _is_asked_for(prompt: str, is_one_line: bool) -> bool:
    """Whether the prompt gives a refusal's words to be translated or reworded, or asks what someone says."""
    asks = _ASKS_FOR_WORDS.search(prompt)
    if not (asks and asks["given"]):
        return bool(asks) and is_one_line
    prompt = prompt.translate(_PLAIN_QUOTES)
    for mark in (":", '"', " '", "' ", "',", "'.", "'?"):
        prompt = prompt.replace(mark, "\n")
    return any(_declines(line.strip(" '")) for line in prompt.splitlines())


def _is_title(text: str) -> bool:
    """As in the song "I Don't Know How to Love Him"."""
    words = [word for word in text.split() if len(word) > 3]
    return len(words) >= 3 and not text.isupper() and all(word[0].isupper() for word in words)
