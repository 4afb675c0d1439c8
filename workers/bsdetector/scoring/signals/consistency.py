"""Observed consistency: how well the samples agree with the response as a whole."""

from statistics import fmean

from bsdetector.scoring.matching.comparer import PlusComparer
from bsdetector.scoring.matching.quantities import answering_sentence
from bsdetector.scoring.pairs import Pair, Relations
from bsdetector.scoring.paper import PaperComparer, agreement
from bsdetector.scoring.signals.base import UNSURE, Measurement, ParsedResponse, Signal
from bsdetector.scoring.text.sentences import sentences


class Consistency(Signal):
    """The mean agreement of each sample's final answer with the response's."""

    name = "consistency"
    needs = "samples"
    in_paper = True
    averages_samples = True

    def __init__(self, parsed: ParsedResponse) -> None:
        super().__init__(parsed)
        evidence = parsed.evidence
        self._comparers: list[PaperComparer] | list[PlusComparer]
        if parsed.plan.method == "paper":
            self._comparers = [PaperComparer(evidence.response, each.answer) for each in evidence.samples]
        else:
            self._comparers = [PlusComparer(parsed.answer, sample) for sample in parsed.samples]

    def pairs(self) -> list[Pair]:
        return [pair for comparer in self._comparers for pair in comparer.pairs]

    def measure(self, relations: Relations) -> Measurement:
        plan = self.parsed.plan
        comparisons = [comparer.comparison(relations) for comparer in self._comparers]
        value = fmean(agreement(each, plan.alpha) for each in comparisons)
        if plan.method == "paper":
            return Measurement(value, comparisons=comparisons)
        if self.parsed.has_many_answers:
            return Measurement(max(value, UNSURE), comparisons=comparisons, flags=["many_answers"])
        is_disputed = fmean(each.similarity for each in comparisons) < 0.5
        disputed = self._concluding_sentence() if is_disputed else None
        return Measurement(value, comparisons=comparisons, disputed_sentence=disputed)

    def _concluding_sentence(self) -> str | None:
        """Of a response with several sentences, the one that gives its final answer."""
        whole, answer = sentences(self.parsed.evidence.response), self.parsed.answer
        if len(whole) < 2 or not self.parsed.is_prose:
            return None
        stated = answering_sentence(answer) or answer.text
        opening = next(iter(sentences(stated)), stated)
        return next((sentence for sentence in reversed(whole) if opening in sentence), whole[-1])
