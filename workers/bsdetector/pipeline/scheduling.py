"""Deciding whether to ask for samples in rounds, so that sampling can stop early."""

from dataclasses import dataclass

from cachetools import LRUCache

from bsdetector.pipeline.protocols import ChatRequest
from bsdetector.settings import Settings
from bsdetector.settings.llm import Price
from bsdetector_schemas import Usage

_REMEMBERED_MODELS = 1000
_MEMORY = 0.98
"""The weight that earlier responses keep at each new one."""
_USUAL_PRICE = Price(input=1, cached_input=0.5, output=4)
_USUAL_SAMPLE = 60
_USUALLY_SETTLES = 0.2
"""Cautious guesses for a model that has not answered: a sample's tokens, and the share settled at once."""


@dataclass
class _Costs:
    """Sums over one model's recent responses."""

    has_n: bool
    prompt_tokens: float = 0
    prompt_cost: float = 0
    samples: float = 0
    sample_cost: float = 0
    responses: float = 0
    settled: float = 0


class SampleScheduler:
    """Sizes each request for samples from what a model's recent responses cost.

    Where one call gives all samples, each further round pays for the prompt again. That is only worth it if
    the first round settles the alert so often that the samples saved cost more.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._recent: LRUCache[str, _Costs] = LRUCache(_REMEMBERED_MODELS)

    def batch_size(self, request: ChatRequest, fewest: int, *, first: bool) -> int:
        """How many of `request.n` samples to ask for now: the `fewest` that could settle it, or all."""
        costs = self._costs(request.model)
        if not costs.has_n:
            return fewest
        if not first:
            return request.n
        price = self._price(request.model)
        sample_cost = costs.sample_cost / costs.samples if costs.samples else _USUAL_SAMPLE * price.output
        token_cost = costs.prompt_cost / costs.prompt_tokens if costs.prompt_tokens else price.input
        next_round = len(str((request.messages, request.options)).encode(errors="replace")) / 4 * token_cost
        settles = costs.settled / (costs.responses + 1) if costs.responses else _USUALLY_SETTLES
        saved = settles * (request.n - fewest) * sample_cost
        return fewest if saved > (1 - settles) * next_round else request.n

    def note_round(self, model: str, n: int, usage: Usage) -> None:
        """Notes what `n` samples cost."""
        if not usage.calls:
            return
        costs, price = self._costs(model), self._price(model)
        if n > 1:
            costs.has_n = usage.calls < n
        output_cost = usage.completion_tokens * price.output
        costs.prompt_tokens = _MEMORY * costs.prompt_tokens + usage.prompt_tokens
        costs.prompt_cost = _MEMORY * costs.prompt_cost + price.of(usage) * 1e6 - output_cost
        costs.samples = _MEMORY * costs.samples + n
        costs.sample_cost = _MEMORY * costs.sample_cost + output_cost

    def note_response(self, model: str, *, settled: bool) -> None:
        """Notes whether the fewest samples settled a response's alert, or would have."""
        costs = self._costs(model)
        costs.responses = _MEMORY * costs.responses + 1
        costs.settled = _MEMORY * costs.settled + settled

    def _price(self, model: str) -> Price:
        return self._settings.price_of(model) or _USUAL_PRICE

    def _costs(self, model: str) -> _Costs:
        return self._recent.setdefault(model, _Costs(has_n=self._settings.llm_n == "auto"))
