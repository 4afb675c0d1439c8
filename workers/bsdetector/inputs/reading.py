"""What was found in a record."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

from bsdetector.inputs.errors import FormatError
from bsdetector.inputs.json_values import Object
from bsdetector.inputs.own_calls import is_signed
from bsdetector_schemas import ResponseEvent

Skip = Literal["not_llm", "retriever", "duplicate", "own_call", "health_check"]
"""Why a well-formed span or record is passed over. It is a metric label."""

Outcome = ResponseEvent | FormatError | Skip
Parsed = tuple[int, Object | FormatError]
"""A record's line or place, and the record or its fault."""


@dataclass(frozen=True)
class Reading:
    """An event or an error for each call to a chat model, and a count of everything else, by cause."""

    results: list[ResponseEvent | FormatError]
    skipped: Counter[str]

    @classmethod
    def of(cls, outcomes: Sequence[Outcome]) -> Self:
        """Sorts outcomes into results and skips."""
        results = [each for each in outcomes if not isinstance(each, str)]
        return cls(results, Counter(each for each in outcomes if isinstance(each, str)))

    def without_own_calls(self, secret: bytes) -> "Reading":
        """The reading with the calls that were signed with this secret passed over."""
        others = [
            each for each in self.results if isinstance(each, FormatError) or not is_signed(each, secret)
        ]
        return Reading(others, self.skipped + Counter(own_call=len(self.results) - len(others)))
