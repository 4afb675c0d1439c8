"""The table of signals, and the choice of those that apply to a response."""

from dataclasses import replace

from bsdetector.errors import BsdetectorError
from bsdetector.scoring.plan import Plan
from bsdetector.scoring.signals.base import ParsedResponse, Signal
from bsdetector.scoring.signals.claim_consistency import ClaimConsistency
from bsdetector.scoring.signals.consistency import Consistency
from bsdetector.scoring.signals.fields import FieldConsistency, FieldGrounding
from bsdetector.scoring.signals.grounding import ClaimGrounding
from bsdetector.scoring.signals.programs import ProgramConsistency, QueryGrounding
from bsdetector.scoring.signals.reflection import SelfReflection
from bsdetector.settings.scoring import ScoringSettings

SIGNALS: list[type[Signal]] = [
    ProgramConsistency,
    FieldConsistency,
    ClaimConsistency,
    Consistency,
    SelfReflection,
    QueryGrounding,
    FieldGrounding,
    ClaimGrounding,
]
"""Classes that share a name measure different forms of response, and the first that fits is used.

One that `joins` is used beside it.
"""


def planned(plan: Plan) -> list[type[Signal]]:
    """The rows of the table that the plan's method and its `signals` allow."""
    return [
        signal
        for signal in SIGNALS
        if (plan.method == "plus" or signal.in_paper) and (not plan.signals or signal.name in plan.signals)
    ]


def usable(parsed: ParsedResponse, *, expecting: tuple[str, ...] = ()) -> list[type[Signal]]:
    """The classes for each planned signal whose evidence is there, or is named in `expecting`."""
    chosen: list[type[Signal]] = []
    for signal in planned(parsed.plan):
        has_evidence = not signal.needs or signal.needs in expecting or getattr(parsed.evidence, signal.needs)
        is_open = signal.joins or all(each.name != signal.name for each in chosen)
        if is_open and has_evidence and signal.fits(parsed):
            chosen.append(signal)
    return chosen


def without_unused_calls(plan: Plan) -> Plan:
    """The plan with no samples, or no reflections, if none of its signals reads them."""
    needs = {signal.needs for signal in planned(plan)}
    samples = plan.samples if "samples" in needs else 0
    return replace(plan, samples=samples, reflections=plan.reflections if "reflections" in needs else 0)


def check_names(settings: ScoringSettings) -> None:
    """Raises `BsdetectorError` if the settings or a plan name a signal that the table lacks."""
    known = sorted({signal.name for signal in SIGNALS})
    for names in (settings.signals, *(rule.signals for rule in settings.plans.values())):
        for name in names or ():
            if name not in known:
                raise BsdetectorError(f"there is no signal {name!r}; choose from {', '.join(known)}")
