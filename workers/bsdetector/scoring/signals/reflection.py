"""Self-reflection: what the model thinks of the response when it is asked."""

from statistics import fmean

from bsdetector.scoring.pairs import Relations
from bsdetector.scoring.signals.base import Measurement, Signal


class SelfReflection(Signal):
    """The mean of the model's verdicts."""

    name = "reflection"
    needs = "reflections"
    in_paper = True

    def measure(self, relations: Relations) -> Measurement:
        return Measurement(fmean(each.value for each in self.parsed.evidence.reflections))
