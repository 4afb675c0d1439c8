"""The threshold and calibration that apply to an event."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from bsdetector.errors import BsdetectorError
from bsdetector.scoring.calibration import OLD_GROUNDING, Calibration, parse_calibration
from bsdetector.scoring.plan import FIRST_WITH_CHECKER, REVISIONS
from bsdetector.settings.scoring import ScoringSettings
from bsdetector.settings.selectors import pick
from bsdetector_schemas import EvidenceEvent, Method

DEFAULT_THRESHOLDS: dict[Method, float] = {"paper": 0.5, "plus": 0.55}


class AlertRule(NamedTuple):
    """A threshold, the calibration that fits the score, and flags for the ways in which one does not."""

    threshold: float
    calibration: Calibration | None
    flags: list[str]


class Thresholds:
    """Reads the calibration files once, and raises `BsdetectorError` if one cannot be used."""

    def __init__(self, settings: ScoringSettings) -> None:
        self._settings = settings
        self._calibration = self._load(settings.calibration) if settings.calibration else None
        self._calibrations = {selector: self._load(path) for selector, path in settings.calibrations.items()}

    def of(self, event: EvidenceEvent, method: Method, signals: Collection[str]) -> AlertRule:
        """The rule for a score of these signals.

        The threshold is the first there is of the plan's, a selector's, the setting, the calibration's and
        the method's. Another method's calibration is ignored, as while a change of method rolls out.
        """
        calibration, flags = pick(self._calibrations, event, self._calibration), []
        if not calibration or calibration.method != method:
            calibration = None
        elif not calibration.covers(signals):
            calibration, flags = None, ["calibration_other_signals"]
        elif "grounding" in signals and calibration.revision < FIRST_WITH_CHECKER:
            calibration, flags = None, [OLD_GROUNDING]
        elif calibration.revision != REVISIONS[method]:
            flags = ["calibration_other_revision"]
        choices = (
            event.plan.threshold if event.plan else None,
            pick(self._settings.thresholds, event, self._settings.threshold),
            calibration.guarantee.threshold if calibration and calibration.guarantee else None,
        )
        threshold = next((each for each in choices if each is not None), DEFAULT_THRESHOLDS[method])
        return AlertRule(threshold, calibration, flags)

    def _load(self, path: Path) -> Calibration:
        try:
            content = path.expanduser().read_bytes()
        except OSError as error:
            raise BsdetectorError(f"cannot read calibration {path}: {error.strerror}") from None
        planned = {rule.method for rule in self._settings.plans.values()}
        return parse_calibration(content, str(path), self._settings.method, planned)
