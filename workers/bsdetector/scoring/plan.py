"""What to do for one response."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

from bsdetector.settings.scoring import ScoringSettings
from bsdetector_schemas import Method, PlanOverrides
from bsdetector_schemas.plan import ContextSource

REVISIONS: dict[Method, int] = {"paper": 1, "plus": 3}
"""A revision rises with a change that moves the method's scores."""

FIRST_WITH_CHECKER = 3
"""The first revision of `plus` whose grounding comes from the checker. Earlier ones had another scale."""


@dataclass(frozen=True)
class Plan:
    """The settings of the same names, after one response's overrides."""

    overrides: PlanOverrides | None
    method: Method
    samples: int
    reflections: int
    signals: Sequence[str] | None
    alpha: float
    beta: float
    alert_on_reflections: bool
    early_stop: bool
    best_answer: bool
    candidates: int
    escalate: bool
    verify: bool
    verify_model: str | None
    verify_band: Sequence[float] | None
    context: ContextSource
    ignore_fields: Sequence[str]
    unordered_fields: Sequence[str]

    @classmethod
    def of(cls, settings: ScoringSettings, overrides: PlanOverrides | None = None) -> "Plan":
        """Takes each value from the overrides if they have it, and otherwise from the settings."""
        changed = overrides.model_dump() if overrides else {}
        return cls(overrides, *(changed.get(name, getattr(settings, name)) for name in _SETTINGS))

    def allows(self, signal: str) -> bool:
        """Whether `signals` names this one, or leaves the choice open."""
        return not self.signals or signal in self.signals


_SETTINGS = [field.name for field in fields(Plan)[1:]]
