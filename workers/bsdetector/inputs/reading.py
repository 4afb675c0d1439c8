"""What was found in a record."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self

from bsdetector.inputs.errors import FormatError
from bsdetector.inputs.own_calls import is_signed
from bsdetector_schemas import ResponseEvent

Skip = Literal["not_llm", "retriever", "duplicate", "own_call", "health_check"]
"""Why a well-formed span or record is passed over. It is a metric label."""

Outcome = ResponseEvent | FormatError | Skip
Results = list[ResponseEvent | FormatError]


@dataclass(frozen=True)
class Reading:
    """An event or an error for each call to a chat model, and a count of everything else, by cause."""

    results: Results
    skipped: Counter[str]

    @classmethod
    def of(cls, outcomes: Iterable[Outcome]) -> Self:
        """Sorts outcomes into results and skips."""
        reading = cls([], Counter())
        for outcome in outcomes:
            if isinstance(outcome, str):
                reading.skipped[outcome] += 1
            else:
                reading.results.append(outcome)
        return reading

    def without_own_calls(self, secret: bytes) -> "Reading":
        """The reading with the calls that were signed with this secret passed over."""
        others = [
            each for each in self.results if not (isinstance(each, ResponseEvent) and is_signed(each, secret))
        ]
        return Reading(others, self.skipped + Counter(own_call=len(self.results) - len(others)))
