"""The threshold and calibration that apply to an event."""

from collections.abc import Collection
from pathlib import Path

from bsdetector.errors import BsdetectorError
from bsdetector.scoring.calibration import OLD_GROUNDING, Calibration, parse_calibration
from bsdetector.scoring.plan import FIRST_WITH_CHECKER, REVISIONS
from bsdetector.settings.scoring import ScoringSettings
from bsdetector.settings.selectors import Labelled, pick
from bsdetector_schemas import EvidenceEvent, Method

DEFAULT_THRESHOLDS: dict[Method, float] = {"paper": 0.5, "plus": 0.55}


class Thresholds:
    """Reads the calibration files once, and raises `BsdetectorError` if one cannot be used."""

    def __init__(self, settings: ScoringSettings) -> None:
        self._settings = settings
        self._calibration = self._load(settings.calibration) if settings.calibration else None
        self._calibrations = {selector: self._load(path) for selector, path in settings.calibrations.items()}

    def threshold(self, event: EvidenceEvent, method: Method, signals: Collection[str]) -> float:
        """The first there is of: the plan's, a selector's, the setting, the calibration's, the method's."""
        if event.plan and event.plan.threshold is not None:
            return event.plan.threshold
        configured = pick(self._settings.thresholds, event, self._settings.threshold)
        if configured is not None:
            return configured
        calibration, _ = self.calibration(event, method, signals)
        if calibration and calibration.guarantee:
            return calibration.guarantee.threshold
        return DEFAULT_THRESHOLDS[method]

    def calibration(
        self, event: Labelled, method: Method, signals: Collection[str]
    ) -> tuple[Calibration | None, list[str]]:
        """The calibration for a score of these signals, and flags for the ways in which it does not fit.

        There is none for an event scored by another method, as happens while a change of method rolls out.
        """
        calibration = pick(self._calibrations, event, self._calibration)
        if not calibration or calibration.method != method:
            return None, []
        if not calibration.covers(signals):
            return None, ["calibration_other_signals"]
        if "grounding" in signals and calibration.revision < FIRST_WITH_CHECKER:
            return None, [OLD_GROUNDING]
        return calibration, [] if calibration.revision == REVISIONS[method] else [
            "calibration_other_revision"
        ]

    def _load(self, path: Path) -> Calibration:
        try:
            content = path.expanduser().read_bytes()
        except OSError as error:
            raise BsdetectorError(f"cannot read calibration {path}: {error.strerror}") from None
        planned = {rule.method for rule in self._settings.plans.values()}
        return parse_calibration(content, str(path), self._settings.method, planned)
