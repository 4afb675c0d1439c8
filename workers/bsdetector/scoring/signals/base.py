"""What every signal is given, and what it gives back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

from bsdetector.scoring.claims import Claims
from bsdetector.scoring.matching.data import json_value, program_of
from bsdetector.scoring.matching.reading import Answer, Question
from bsdetector.scoring.pairs import Pair, Relations
from bsdetector.scoring.plan import Plan
from bsdetector.scoring.text.open_prompts import has_many_answers
from bsdetector.scoring.text.terms import word_count
from bsdetector_schemas import Comparison, EvidenceEvent, ScoredPart
from nli_onnx import Check

UNSURE = 0.6
"""The value where nothing speaks for a part or against it. It is just over the default threshold."""


@dataclass
class ParsedResponse:
    """The response to score, with its evidence and its plan. Its texts are read once, for all signals."""

    evidence: EvidenceEvent
    plan: Plan

    @cached_property
    def question(self) -> Question:
        return Question(self.evidence.prompt)

    @cached_property
    def answer(self) -> Answer:
        """The response's final answer."""
        return Answer.of_response(self.evidence.response, self.question)

    @cached_property
    def samples(self) -> list[Answer]:
        """The samples' final answers, in order."""
        answers = [Answer.of_sample(sample, self.question) for sample in self.evidence.samples]
        read = {answer.text: answer for answer in answers}
        return [read[answer.text] for answer in answers]

    @cached_property
    def is_prose(self) -> bool:
        """Whether the answer is natural language, and not data or code."""
        return json_value(self.answer) is None and program_of(self.answer) is None

    @cached_property
    def claims(self) -> Claims:
        """Every sentence of the response."""
        return Claims(self.evidence.response)

    @cached_property
    def has_parts(self) -> bool:
        """Whether there is more to the response than a bare answer, such as "Oslo"."""
        return len(self.claims.all) > 1 or not self.is_prose or word_count(self.evidence.response) > 3

    @cached_property
    def has_many_answers(self) -> bool:
        """Whether samples may differ from the response and all be good."""
        return self.is_prose and has_many_answers(self.question.text)


@dataclass(frozen=True)
class Measurement:
    """What one signal found."""

    value: float | None
    """From 0 to 1, or None if the signal found nothing to check."""
    parts: Sequence[ScoredPart] = ()
    comparisons: Sequence[Comparison] = ()
    """One for each sample. Only `consistency` gives these."""
    disputed_sentence: str | None = None
    flags: Sequence[str] = ()


class Signal:
    """One reason to trust a response. An instance measures one response, and does no I/O."""

    name: ClassVar[str]
    """Its key in an event's `signals`."""
    needs: ClassVar[Literal["samples", "reflections", "context"] | None] = None
    """The field of the evidence without which it is not used."""
    in_paper: ClassVar[bool] = False
    """Whether method `paper` uses it too."""
    joins: ClassVar[bool] = False
    """Whether it is used beside an earlier class of its name too. The lower of their values counts."""
    averages_samples: ClassVar[bool] = False
    """Whether its value is the mean of one term for each sample, which early stopping relies on."""

    def __init__(self, parsed: ParsedResponse) -> None:
        self.parsed = parsed

    @classmethod
    def fits(cls, parsed: ParsedResponse) -> bool:
        """Whether this class can measure this form of response."""
        return True

    def pairs(self) -> Iterable[Pair]:
        """The premises and hypotheses that the NLI model must judge before `measure` is called."""
        return ()

    def checks(self) -> Iterable[Check]:
        """The claims and contexts that the checker must judge before `measure` is called."""
        return ()

    def measure(self, relations: Relations) -> Measurement:
        """The result, given the models' view of at least `pairs` and `checks`."""
        raise NotImplementedError
