"""The NLI stage: measures the signals of the response, and of each candidate."""

import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Protocol

from bsdetector.isolation import OverLimit, isolated
from bsdetector.pipeline.escalation import restored
from bsdetector.pipeline.unscored import unscored
from bsdetector.scoring.fusion import fuse_parts
from bsdetector.scoring.measuring import Measured, Measurements, ModelWork, measure
from bsdetector.scoring.pairs import Relation
from bsdetector.scoring.plan import Plan
from bsdetector.scoring.signals import check_names
from bsdetector.settings.scoring import ScoringSettings
from bsdetector_schemas import Comparison, Event, EvidenceEvent, ScoredEvent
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
        try:
            return [await self._scored(received)]
        except OverLimit as limit:
            return [await unscored(received, limit.reason, str(limit), self._settings)]

    async def _scored(self, received: EvidenceEvent) -> ScoredEvent:
        event = await restored(received, self._settings)
        plan = Plan.of(self._settings, event.plan)
        measured = await isolated(self._settings, measure, event, plan)
        work = measured if isinstance(measured, ModelWork) else ModelWork([], [])
        version, checker_version, judgements, findings = "", None, [], []
        if work.pairs or event.samples:
            nli, version = await self._models(plan, "nli")
            judgements = list(await nli.predict(work.pairs)) if work.pairs else []
        if work.checks:
            checker, checker_version = await self._models(plan, "checker")
            findings = list(await checker.predict(work.checks))
        if work is measured:
            found = [*(Relation(each.contradiction, each.entailment) for each in judgements), *findings]
            judged = dict(zip([*work.pairs, *work.checks], found, strict=True))
            measured = await isolated(self._settings, measure, event, plan, judged)
        assert isinstance(measured, Measured)
        own, candidates = measured.response, measured.candidates
        conditions = {
            "windowed": any(judgement.windowed for judgement in judgements),
            "truncated": any(judgement.truncated for judgement in judgements),
            measured.language_flag: bool(work.checks) or not _MULTILINGUAL.search(version),
        }
        return ScoredEvent(
            id=event.id,
            evidence=received,
            method=plan.method,
            comparisons=_comparisons(own),
            signals=_values(own),
            parts=fuse_parts({name: found.parts for name, found in own.items()}),
            candidate_comparisons=[_comparisons(each) for each in candidates],
            candidate_signals=[_values(each) for each in candidates],
            disputed_sentence=next(filter(None, (found.disputed_sentence for found in own.values())), None),
            flags=[flag for flag, holds in conditions.items() if flag and holds]
            + [flag for found in own.values() for flag in found.flags],
            nli_version=version,
            checker_version=checker_version,
        )


def _comparisons(measurements: Measurements) -> list[Comparison]:
    return [comparison for found in measurements.values() for comparison in found.comparisons]


def _values(measurements: Measurements) -> dict[str, float]:
    return {name: found.value for name, found in measurements.items() if found.value is not None}
