"""Self-reflection: what the model thinks of the response when it is asked."""

from statistics import fmean

from bsdetector.scoring.response import ParsedResponse
from bsdetector.scoring.signals.base import Judge, Measurement


def reflection(response: ParsedResponse, judge: Judge) -> Measurement:
    """The mean of the model's verdicts."""
    return Measurement(fmean(each.value for each in response.evidence.reflections))
