"""One more signal and one more kind, each one class and one row. A test has every process import it."""

from bsdetector.scoring.matching.base import Kind
from bsdetector.scoring.matching.kinds import KINDS
from bsdetector.scoring.signals import SIGNALS
from bsdetector.scoring.signals.base import Measurement, Signal


class Calm(Signal):
    name = "calm"

    def measure(self, relations):
        return Measurement(0.25 if "!" in self.parsed.evidence.response else 1)


class Anagram(Kind):
    def compare(self, first, second):
        return sorted(first.text) == sorted(second.text) or None


SIGNALS.append(Calm)
KINDS.insert(0, Anagram())
