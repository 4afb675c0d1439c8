"""A prompt and an answer, each read once into the forms that matching needs."""

import re
from functools import cached_property, lru_cache

from bsdetector.scoring.replies.answers import ends_on_one_answer, final_answer, working
from bsdetector.scoring.replies.refusal import is_refusal
from bsdetector.scoring.replies.structured import canonical_json
from bsdetector.scoring.replies.thinking import shown_text
from bsdetector.scoring.text.citations import without_citations
from bsdetector.scoring.text.numerals import NUMBER, mark_numerals
from bsdetector.scoring.text.scripts import is_other_language, is_unreadable
from bsdetector.scoring.text.sentences import as_sentence, sentences
from bsdetector.scoring.text.terms import terms, words
from bsdetector_schemas import Reply

# A longer prompt holds context, and words that an answer takes from context do carry the answer.
_LONGEST_QUESTION = 600
_LONGEST_LEAD = 300
_OPEN_QUESTION = re.compile(
    r"\b(?:why|how (?:do|does|can|could|should|would|to)|explain|describe|tell me about|write|draft|compare"
    r"|summari[sz]e|translate|suggest|recommend|what should)\b",
    re.IGNORECASE,
)
_SECOND_QUESTION = re.compile(r"\band (?:in |at )?(?:wh(?:o|at|ere|en|y|ich)|how)\b", re.IGNORECASE)
_PROSE = re.compile(r"(?=.{0,200}?[a-z] [a-z]+ [a-z])[^{}=;`]*[.!]")
_SENTENCES_IN_AN_ESSAY = 5
_TERMS_IN_AN_EXPLANATION = 8

remembered = lru_cache(maxsize=32)
"""Keeps a function's results for the last few answers, since each is compared with several others."""


class Question:
    """What a prompt asks."""

    def __init__(self, prompt: str) -> None:
        self.prompt = prompt.strip()

    @cached_property
    def asking(self) -> str:
        """The last sentence with a question mark; failing that the last sentence."""
        parts = sentences(self.prompt) or [""]
        asking = next((part for part in reversed(parts) if "?" in part or "？" in part), parts[-1])
        return asking[-_LONGEST_QUESTION:]

    @cached_property
    def text(self) -> str:
        """A short prompt whole, or the question of a long one."""
        return self.prompt if len(self.prompt) <= _LONGEST_QUESTION else self.asking

    @cached_property
    def is_compound(self) -> bool:
        """Whether it asks for several things, so that no one number or date is the whole answer."""
        return self.text.count("?") > 1 or bool(_SECOND_QUESTION.search(self.asking))

    @cached_property
    def has_numbers(self) -> bool:
        """Whether it gives numbers, as a word problem does, so that an answer may pass through others."""
        return any(map(NUMBER.fullmatch, self.keys))

    @cached_property
    def lead(self) -> str:
        """What the NLI model reads before each answer. It is paid for twice in every pair."""
        lead = self.prompt if len(self.prompt) <= _LONGEST_LEAD else self.asking[-_LONGEST_LEAD:]
        return as_sentence(lead, "?")

    @cached_property
    def keys(self) -> frozenset[str]:
        """The terms that an answer may repeat without saying anything."""
        return frozenset(terms(mark_numerals(self.text)))

    @cached_property
    def is_english(self) -> bool:
        """False only where it is clearly in another language."""
        return not (is_unreadable(self.text) or is_other_language([self.text]))


class Answer:
    """A final answer to a question."""

    def __init__(self, text: str, question: Question, working: str = "") -> None:
        self.text = text.strip()
        self.question = question
        self.working = working
        """The rest of a response that was cut down to this answer. The user was shown that too."""

    @classmethod
    def of_response(cls, response: str, question: Question) -> "Answer":
        """The final answer of a response, or all of it where the rest is part of what was asked for."""
        shown = shown_text(response)
        answer = final_answer(shown) or shown
        is_explanation = _OPEN_QUESTION.search(question.text) and _PROSE.fullmatch(answer)
        if answer == shown or is_explanation or _answers_in_parts(shown, question):
            return cls(shown, question)
        return cls(answer, question, working(shown, answer))

    @classmethod
    def of_sample(cls, reply: Reply, question: Question) -> "Answer":
        """The final answer of a sample, or all of it where that answers only the last question."""
        return cls(reply.text if _answers_in_parts(reply.text, question) else reply.answer, question)

    @cached_property
    def json(self) -> str | None:
        return canonical_json(self.text)

    @cached_property
    def refuses(self) -> bool:
        return not self.text or is_refusal(self.text, self.question.text)

    @cached_property
    def plain(self) -> str:
        """The text without citation markers, and once only if a logger joined a stream to its own total."""
        text = without_citations(self.text).strip() or self.text
        half = text[: len(text) // 2].strip()
        has_seam = half.endswith((".", "!", "?", "。")) or (
            text == half * 2 and half.istitle() and len(half) > 3
        )
        return half if has_seam and text[len(half) :].strip() == half else text

    @cached_property
    def sentences(self) -> list[str]:
        return sentences(self.plain)

    @cached_property
    def marked(self) -> str:
        """The text with its numbers and dates marked."""
        return mark_numerals(self.plain)

    @cached_property
    def words(self) -> list[str]:
        return words(self.marked)

    @cached_property
    def keys(self) -> list[str]:
        return terms(self.marked)

    @cached_property
    def names(self) -> frozenset[str]:
        """The terms that are numbers, or are written with a capital."""
        return frozenset(self.keys).difference(terms(" ".join(filter(str.islower, self.words))))

    @cached_property
    def new_keys(self) -> list[str]:
        """The terms that carry the answer: those that are not the question's."""
        return [key for key in self.keys if key not in self.question.keys]

    @cached_property
    def is_open_ended(self) -> bool:
        """Whether it is an essay or an explanation, of which there are many right ones."""
        if len(self.new_keys) < _TERMS_IN_AN_EXPLANATION:
            return False
        asked = _OPEN_QUESTION.search(self.question.text)
        return bool(asked) or len(self.sentences) >= _SENTENCES_IN_AN_ESSAY


def _answers_in_parts(text: str, question: Question) -> bool:
    """Whether a marker may stand before the answer to only one of several questions."""
    is_word_problem = question.has_numbers and "=" in text
    return question.is_compound and not is_word_problem and not ends_on_one_answer(text)
