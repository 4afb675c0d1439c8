"""Measuring the signals of a response and its candidates, given what the models have said."""

from dataclasses import dataclass, replace
from typing import Any, cast

from bsdetector.errors import InvalidEvent
from bsdetector.scoring.fusion import worst_of_each
from bsdetector.scoring.pairs import Pair, Relations
from bsdetector.scoring.plan import Plan
from bsdetector.scoring.selection import as_response
from bsdetector.scoring.signals import usable
from bsdetector.scoring.signals.base import Measurement, ParsedResponse, Signal
from bsdetector.scoring.text.scripts import is_other_language, is_unreadable
from bsdetector_schemas import EvidenceEvent
from nli_onnx import Check

Measurements = dict[str, Measurement]
"""One answer's measurements, by the signal's name."""


@dataclass(frozen=True)
class ModelWork:
    """What the NLI model and the checker must judge first."""

    pairs: list[Pair]
    checks: list[Check]


@dataclass(frozen=True)
class Measured:
    """The measurements of the response, and of each candidate."""

    response: Measurements
    candidates: list[Measurements]
    language_flag: str | None
    """The flag that the texts get if a model that reads only English has judged them."""


def measure(event: EvidenceEvent, plan: Plan, judged: dict[Any, Any] | None = None) -> Measured | ModelWork:
    """The measurements, or else the pairs and checks whose results it must be given in `judged`.

    Raises `InvalidEvent` for evidence that no signal can use.
    """
    evidence = [event, *(as_response(candidate, event) for candidate in event.candidates or ())]
    responses = [ParsedResponse(each, plan) for each in evidence]
    answers = [[signal(parsed) for signal in usable(parsed)] for parsed in responses]
    if not answers[0]:
        raise InvalidEvent("the evidence has no sample, and nothing else that a signal can use")
    if judged is None:
        pairs = dict.fromkeys(pair for signals in answers for signal in signals for pair in signal.pairs())
        checks = dict.fromkeys(each for signals in answers for signal in signals for each in signal.checks())
        if pairs or checks:
            return ModelWork(list(pairs), list(checks))
    own, *candidates = (_by_name(signals, cast(Relations, judged or {})) for signals in answers)
    texts = [event.response, *(sample.answer for sample in event.samples)]
    if any(map(is_unreadable, texts)):
        return Measured(own, candidates, "unreadable_script")
    return Measured(own, candidates, "unreadable_language" if judged and is_other_language(texts) else None)


def _by_name(signals: list[Signal], relations: Relations) -> Measurements:
    """Of two signals with one name, the lower value and the worse parts count."""
    found: Measurements = {}
    for signal in signals:
        earlier, new = found.get(signal.name, Measurement(None)), signal.measure(relations)
        found[signal.name] = replace(
            new,
            value=min((each.value for each in (earlier, new) if each.value is not None), default=None),
            parts=worst_of_each([*earlier.parts, *new.parts]),
            flags=[*earlier.flags, *new.flags],
        )
    return found
