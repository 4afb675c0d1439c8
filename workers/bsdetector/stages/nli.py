"""The NLI stage: measures the signals of the response, and of each candidate."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any, Protocol, cast

from bsdetector.errors import InvalidEvent
from bsdetector.scoring.fusion import fuse_parts, worst_of_each
from bsdetector.scoring.pairs import Pair, Relation, Relations
from bsdetector.scoring.plan import Plan
from bsdetector.scoring.selection import as_response
from bsdetector.scoring.signals import check_names, usable
from bsdetector.scoring.signals.base import Measurement, Signal, Subject
from bsdetector.scoring.text.scripts import is_other_language, is_unreadable
from bsdetector.settings.scoring import ScoringSettings
from bsdetector.stages.escalation import restored
from bsdetector.stages.long_text import off_the_loop_if_long
from bsdetector_schemas import Comparison, Event, EvidenceEvent, ScoredEvent
from nli_onnx import Check
from nli_onnx.manifest import Task

_MULTILINGUAL = re.compile("mdeberta|xnli|multilingual", re.IGNORECASE)


class Model(Protocol):
    """The NLI model, which takes pairs, or the checker, which takes checks. It never blocks the loop."""

    async def predict(self, pairs: Sequence[Any]) -> Sequence[Any]: ...


Models = Callable[[Plan, Task], Awaitable[tuple[Model, str]]]
"""Gives a plan's NLI model or its checker, and the model's version."""


class NliStage:
    """Turns evidence into a scored event, with at most one call to each model that it needs."""

    def __init__(self, models: Models, settings: ScoringSettings) -> None:
        check_names(settings)
        self._models = models
        self._settings = settings

    async def __call__(self, received: EvidenceEvent) -> list[Event]:
        """Raises `InvalidEvent` for evidence that no signal can use."""
        event = restored(received, self._settings)
        plan = Plan.of(self._settings, event.plan)
        answers, pairs, checks = await off_the_loop_if_long(event, lambda: _prepare(event, plan))
        version, checker_version, judgements, findings = "", None, [], []
        if pairs or event.samples:
            nli, version = await self._models(plan, "nli")
            judgements = list(await nli.predict(pairs)) if pairs else []
        if checks:
            checker, checker_version = await self._models(plan, "checker")
            findings = list(await checker.predict(checks))
        found = [*(Relation(each.contradiction, each.entailment) for each in judgements), *findings]
        relations = cast(Relations, dict(zip([*pairs, *checks], found, strict=True)))
        own, *candidates = await off_the_loop_if_long(
            event, lambda: [_measured(signals, relations) for signals in answers]
        )
        texts = [event.response, *(sample.answer for sample in event.samples)]
        english_only = bool(checks) or not _MULTILINGUAL.search(version)
        other_script = any(map(is_unreadable, texts))
        conditions = {
            "windowed": any(judgement.windowed for judgement in judgements),
            "truncated": any(judgement.truncated for judgement in judgements),
            "unreadable_script": english_only and other_script,
            "unreadable_language": english_only and not other_script and found and is_other_language(texts),
        }
        scored = ScoredEvent(
            id=event.id,
            evidence=received,
            method=plan.method,
            comparisons=_comparisons(own),
            signals=_values(own),
            parts=fuse_parts(part for found in own.values() for part in found.parts),
            candidate_comparisons=[_comparisons(each) for each in candidates],
            candidate_signals=[_values(each) for each in candidates],
            disputed_sentence=next(filter(None, (found.disputed_sentence for found in own.values())), None),
            flags=[flag for flag, holds in conditions.items() if holds]
            + [flag for found in own.values() for flag in found.flags],
            nli_version=version,
            checker_version=checker_version,
        )
        return [scored]


def _prepare(event: EvidenceEvent, plan: Plan) -> tuple[list[list[Signal]], list[Pair], list[Check]]:
    """The signals of the response and of each candidate, and the pairs and checks that they need judged."""
    evidence = [event, *(as_response(candidate, event) for candidate in event.candidates or ())]
    subjects = [Subject(each, plan) for each in evidence]
    answers = [[signal(subject) for signal in usable(subject)] for subject in subjects]
    if not answers[0]:
        raise InvalidEvent("the evidence has no sample, and nothing else that a signal can use")
    pairs = (pair for signals in answers for signal in signals for pair in signal.pairs())
    checks = (check for signals in answers for signal in signals for check in signal.checks())
    return answers, list(dict.fromkeys(pairs)), list(dict.fromkeys(checks))


def _measured(signals: list[Signal], relations: Relations) -> dict[str, Measurement]:
    """Each signal's measurement by name. Of two with one name, the lower value and the worse parts count."""
    found: dict[str, Measurement] = {}
    for signal in signals:
        earlier, new = found.get(signal.name, Measurement(None)), signal.measure(relations)
        found[signal.name] = replace(
            new,
            value=min((each.value for each in (earlier, new) if each.value is not None), default=None),
            parts=worst_of_each([*earlier.parts, *new.parts]),
            flags=[*earlier.flags, *new.flags],
        )
    return found


def _comparisons(measurements: dict[str, Measurement]) -> list[Comparison]:
    return [comparison for found in measurements.values() for comparison in found.comparisons]


def _values(measurements: dict[str, Measurement]) -> dict[str, float]:
    return {name: found.value for name, found in measurements.items() if found.value is not None}
