"""The exported checker, ready to check responses."""

from collections.abc import Sequence

import numpy as np

from nli_onnx.checker.findings import CheckPlan, Outputs
from nli_onnx.checker.windows import cut
from nli_onnx.datatypes import Check, Finding, Passage, Probabilities
from nli_onnx.engine import BaseEngine
from nli_onnx.manifest import POSITION_BLOCKS
from nli_onnx.tokenizer import Tokenizer
from nli_onnx.windows import Window


class Checker(BaseEngine[Check, Outputs, list[Finding]]):
    """Checks claims: `Checker(folder).predict([Check.of(passages, response)])` gives each one's `Finding`."""

    task = "checker"
    length_multiple = POSITION_BLOCKS

    def plan(self, pairs: Sequence[Check]) -> list[CheckPlan]:
        return [plan_check(check, self._tokenizer, self._manifest.max_tokens) for check in pairs]

    def run(self, windows: Sequence[Window]) -> list[Outputs]:
        sizes = [len(window) - window.index(self._manifest.sep_id) for window in windows]
        return [rows.copy() for rows in np.split(self._logits(windows), np.cumsum(sizes[:-1], dtype=int))]

    def texts(self, request: Check) -> Sequence[str]:
        return [request.text, *(passage.text for passage in request.passages)]

    def probabilities(self, pairs: Sequence[tuple[str, str]]) -> list[Probabilities]:
        return [each.probabilities for (each,) in self.predict([one_claim(*pair) for pair in pairs])]


def plan_check(check: Check, tokenizer: Tokenizer, max_tokens: int) -> CheckPlan:
    """Cuts a check into windows, and finds each claim's evidence."""
    windows, context = cut(check, tokenizer, min(check.max_tokens or max_tokens, max_tokens))
    evidence = [context.closest(check.text[start:end]) for start, end in check.claims]
    ids, places = tuple(ids for ids, _ in windows), [places for _, places in windows]
    return CheckPlan(check.text, ids, places, evidence)


def one_claim(premise: str, hypothesis: str) -> Check:
    """A pair of texts as a check."""
    return Check((Passage(premise),), hypothesis, ((0, len(hypothesis)),))
