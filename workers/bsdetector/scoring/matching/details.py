"""Sentences that are nearly the same, and surely differ in one detail.

NLI models often miss such a detail, and shared words hide it.
"""

from collections import Counter
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from bsdetector.scoring.matching.amounts import same_quantity
from bsdetector.scoring.matching.base import Kind
from bsdetector.scoring.matching.reading import Answer
from bsdetector.scoring.text.numerals import DATE, mark_numerals
from bsdetector.scoring.text.quantities import Quantity, read_quantities
from bsdetector.scoring.text.terms import FUNCTION_WORDS, NEGATIONS, terms, words

# Limits on cost: the characters and quantities of a sentence, and the sentences that differ in a text.
_LONGEST_SENTENCE = 1500
_MOST_QUANTITIES = 20
_MOST_SENTENCES = 30
_LONGEST_ROLE = 4

_JOINING = frozenset({",", ";", "and", "or", "nor", "vs", "v", "versus", "plus", "times"})
# Two parties can change places round words that start with these, and the meaning stays.
_MUTUAL = ("marri", "met", "meet", "border", "equal", "neighbo", "tied", "drew", "next", "near", "similar")


class _Sentence(NamedTuple):
    words: list[str]
    terms: Counter[str]
    """The terms outside its quantities and negations."""
    quantities: list[Quantity]
    negations: int


class Details(Kind):
    """False where two sentences surely differ in a detail. Other texts are compared claim by claim."""

    def compare(self, first: Answer, second: Answer) -> bool | None:
        is_short = len(first.sentences) == len(second.sentences) == 1
        return False if is_short and surely_differ(first.plain, second.plain) else None


def surely_differ(first: str, second: str) -> bool:
    """Whether two sentences are the same but for a number, unit, frequency, negation, code or swapped roles.

    False means only that it is not sure. Rounding and equivalent units are no difference, and nor is a
    detail that only one of them gives.
    """
    if first == second or max(len(first), len(second)) > _LONGEST_SENTENCE:
        return False
    one, other = _read(first), _read(second)
    if (one.negations - other.negations) % 2:
        return bool(one.terms) and (one.terms, one.quantities) == (other.terms, other.quantities)
    start = _shared_start(one.words, other.words)
    end = _shared_start(one.words[start:][::-1], other.words[start:][::-1])
    left, right = (each.words[start : len(each.words) - end] for each in (one, other))
    return _other_code(left, right) or _swapped(left, right) or _other_quantity(one, other)


def any_sentence_differs(first: Answer, second: Answer) -> bool:
    """Whether a sentence that only one answer has surely differs from one that only the other has."""
    shared = set(first.sentences) & set(second.sentences)
    ones, others = ([part for part in each.sentences if part not in shared] for each in (first, second))
    is_one_change = len(first.sentences) == len(second.sentences) and len(ones) == 1
    if "=" in first.text + second.text and not is_one_change:
        return False  # Two calculations may reach one result by different steps.
    pairs = product(ones[:_MOST_SENTENCES], others[:_MOST_SENTENCES])
    return any(surely_differ(a, b) for a, b in pairs if is_one_change or _read(a).terms & _read(b).terms)


@lru_cache(maxsize=1024)
def _read(text: str) -> _Sentence:
    marked = mark_numerals(text)
    spelled_out = DATE.sub(lambda date: "".join(f"⟦{part}⟧, " for part in date.groups() if part), marked)
    quantities, rest = read_quantities(spelled_out)
    found = terms(rest.replace("No,", "").replace("not only", ""))
    # The last letters go, so that "stores", "stored" and "store" are one word.
    stems = Counter(term.rstrip("eiy") for term in found if term not in NEGATIONS)
    return _Sentence(words(marked), stems, quantities[:_MOST_QUANTITIES], len(found) - stems.total())


def _other_quantity(one: _Sentence, other: _Sentence) -> bool:
    shared = (one.terms & other.terms).total()
    fewer, more = sorted(each.terms.total() - shared for each in (one, other))
    # One other word can change the subject: "born in 1950" does not dispute "died in 1990".
    if fewer > shared // 6 or more > (shared + 1) // 2:
        return False
    left, right = [], list(other.quantities)
    for quantity in one.quantities:
        if equal := next((each for each in right if same_quantity(quantity, each)), None):
            right.remove(equal)
        else:
            left.append(quantity)
    if len(left) != len(right) or (more and not all(each.unit or each.period for each in left + right)):
        return False  # Numbers with no unit, among different words, may count different things.
    return set(map(same_quantity, left, right)) == {False}


def _shared_start(one: list[str], other: list[str]) -> int:
    unequal = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a.lower() != b.lower())
    return next(unequal, min(len(one), len(other)))


def _swapped(left: list[str], right: list[str]) -> bool:
    """Whether one reads "X ... Y" where the other reads "Y ... X", and the words between give them roles."""
    for head, tail in product(range(1, _LONGEST_ROLE + 1), repeat=2):
        first, between, last = left[:head], left[head:-tail], left[-tail:]
        if not between or " ".join(last + between + first).lower() != " ".join(right).lower():
            continue
        parties = {word.lower() for word in first + last} - {"the", "a", "an", "of"}
        if parties & (FUNCTION_WORDS | _JOINING):
            return parties == {"from", "to"}
        # Both are spelled as they are inside a sentence, where only a name has a capital.
        forms = {(word[0].isupper(), word[0] in "⟦⟪") for word in (right[-1], last[-1])}
        if len(forms) > 1 or (forms == {(False, False)} and _JOINING.intersection(between)):
            return False  # They are not of one sort, or they are items of a list.
        links = {word for word in between if word.islower()} - _JOINING
        gives_roles = links - FUNCTION_WORDS or (links & {"to", "by"} and forms != {(False, False)})
        return bool(gives_roles) and not any(word.startswith(_MUTUAL) for word in links)
    return False


def _other_code(left: list[str], right: list[str]) -> bool:
    """Whether each is one code such as X200, 1.2.3 or 4:30, and neither is the start of the other."""
    codes = sorted(word for word in left + right if word[0].isalnum() and any(map(str.isdigit, word)))
    return len(left) == len(right) == 1 and len(codes) == 2 and not codes[1].startswith(codes[0])
