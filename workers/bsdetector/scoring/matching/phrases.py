"""Answers in words: when two are surely the same, and how far they overlap."""

import re

from bsdetector.scoring.matching.base import Kind
from bsdetector.scoring.matching.reading import Answer, Question, remembered
from bsdetector.scoring.text.numerals import NUMBER
from bsdetector.scoring.text.sentences import sentences
from bsdetector.scoring.text.terms import terms

_LONGEST_SHORT_ANSWER = 6
_CODE = re.compile(r"```|[{}]|\w\([^()]{0,80}\)|;\s*$|==|\bSELECT\b", re.MULTILINE)
_ALTERNATIVES = re.compile(r"\bor\b|\bvs\b|\bbetween\b", re.IGNORECASE)
_DIRECTION = re.compile(r"\b(from|to) (?:the )?(\S{1,30}?)\W{0,3}(?!\S)")
_PERSON = re.compile(r"\b(?:he|him|his|(she|her))\b", re.IGNORECASE)
_PASSIVE = re.compile(r"\b(?:is|are|was|were|been|be)\b[^.,;]{1,60}\bby\b")
DENIED_TAIL = re.compile(r",? (?:and |but )?(?<=[,dt] )not [^,.;]{1,60}(?=\.?\Z)", re.IGNORECASE)
_RESERVATION = re.compile(
    r"\b(?:not|no|never|neither|nor|or|but|however|whereas|while|although|though|than|unlike|instead|except"
    r"|formerly|previously|non)\b|n't\b|\?",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(r"[,;(]| (?:who|which) ")
_LIST_GOES_ON = re.compile(
    r"[\"”*]{0,2}(?:, [^,]{1,25}){0,5},?[ -]and\b(?! \w+ed\b| (?:was|is|it|he|she|has)\b)"
)
_NATIONALITY = re.compile(r"[A-Z][a-z]+(?:ish|an|ese|nch) [a-z]")


class Prose(Kind):
    """True where the words leave no doubt. Different words may mean the same, so it is never False."""

    reads_a_part = True

    def compare(self, first: Answer, second: Answer) -> bool | None:
        if _CODE.search(first.plain) or _CODE.search(second.plain):
            return None
        if _roles_may_differ(first, second):
            return None
        if _letters(first) == _letters(second) != "":
            return True
        short, long = sorted((first, second), key=lambda answer: len(answer.keys))
        if not short.new_keys or _ALTERNATIVES.search(first.question.asking):
            return None
        if short.new_keys == long.new_keys and set(short.keys) <= set(long.keys):
            return True
        return True if _stands_in(short, long) else None


def overlap(first: Answer, second: Answer) -> float:
    """The share of the shorter answer's words that the other has too, leaving out the question's.

    Where an answer has only the question's words, as when it picks one of two, all words count.
    Only English endings are known, so other languages are compared by stems.
    """
    question = first.question
    if question.is_english:
        one, other, asked = frozenset(first.keys), frozenset(second.keys), question.keys
    else:
        one, other, asked = first.stems, second.stems, question.stems
    if one - asked and other - asked:
        one, other = one - asked, other - asked
    # "beaten" is "beat".
    one, other = (frozenset(key.removesuffix("en") for key in keys) for keys in (one, other))
    return len(one & other) / min(len(one), len(other)) if one and other else 0.0


def _roles_may_differ(first: Answer, second: Answer) -> bool:
    """Terms leave out what says who did what to whom: order, pronouns, "by", "from" and "to"."""
    one, other = (
        {place: way for way, place in _DIRECTION.findall(each.plain.lower())} for each in (first, second)
    )
    if any(other.get(place, way) != way for place, way in one.items()):
        return True
    people = [[bool(she) for she in _PERSON.findall(each.plain)] for each in (first, second)]
    if all(people) and people[0] != people[1]:
        return True
    shared = set(first.keys) & set(second.keys)
    orders = [list(dict.fromkeys(key for key in each.keys if key in shared)) for each in (first, second)]
    same_voice = bool(_PASSIVE.search(first.plain)) == bool(_PASSIVE.search(second.plain))
    shorter = min(first, second, key=lambda answer: len(answer.keys))
    is_name = all(shorter.marked[term.start].isupper() for term in shorter.terms)
    if len(shared) <= 2 or is_name:
        return False
    if not same_voice:
        return orders[0] == orders[1]
    # "Oslo is the capital" and "The capital is Oslo" only start at different places.
    start = orders[1].index(orders[0][0])
    return orders[0] != orders[1][start:] + orders[1][:start]


def _letters(answer: Answer) -> str:
    return " ".join(answer.keys) if answer.keys else answer.plain.casefold().strip(".!")


def _stands_in(short: Answer, long: Answer) -> bool:
    """Whether a short answer is what a longer one plainly states."""
    wanted = short.new_keys
    if len(wanted) > _LONGEST_SHORT_ANSWER or not set(short.keys) <= set(long.keys):
        return False
    if all(NUMBER.fullmatch(key) for key in wanted):
        return False
    return all(_states(sentence, wanted, long.question) for sentence in _closest_to_the_question(long))


def _states(sentence: str, wanted: list[str], question: Question) -> bool:
    sentence = DENIED_TAIL.sub("", sentence)
    if _RESERVATION.search(sentence):
        return False
    new = [term for term in terms(sentence) if term.key not in question.keys]
    keys = [term.key for term in new]
    start = next((at for at in range(len(keys)) if keys[at : at + len(wanted)] == wanted), None)
    if start is None:
        return False
    begins, ends = new[start].start, new[start + len(wanted) - 1].end
    clause_end = _CLAUSE_END.search(sentence, ends)
    others = new[:start] + new[start + len(wanted) :]
    for other in others:
        if clause_end and other.start >= clause_end.start():
            break
        is_name = sentence[other.start].isupper() and not _NATIONALITY.match(sentence, other.start)
        touches = other.end + 1 >= begins and other.start <= ends + 1
        if is_name or (touches and not (sentence[begins].isupper() and other.key.isalnum())):
            return False
    return not _LIST_GOES_ON.match(sentence, ends) and not sentence[:begins].endswith((" and ", "-and-"))


@remembered
def _closest_to_the_question(answer: Answer) -> list[str]:
    """The sentences with the most of the question's words; the first sentence if none has any."""
    parts = sentences(answer.marked) or [""]
    shared = [len(answer.question.keys.intersection(term.key for term in terms(part))) for part in parts]
    most = max(shared)
    return [part for part, count in zip(parts, shared, strict=True) if count == most > 0] or parts[:1]
