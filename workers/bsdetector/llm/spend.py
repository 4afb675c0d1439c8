"""The limits on what a replica spends, and the count of what it spent."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from bsdetector.llm.window import Window
from bsdetector.outputs.metrics import Metrics
from bsdetector.pipeline.protocols import ChatRequest, Rejected
from bsdetector.scoring.text.conversation import media_of, text_of
from bsdetector.settings.llm import SpendSettings
from bsdetector_schemas import Usage

_TOKENS_PER_MESSAGE = 16
_TOKENS_PER_MEDIUM = 4000


def prompt_bytes(request: ChatRequest) -> int:
    """A bound on the prompt's tokens: a token is at least one byte. An image or a sound is a guess."""
    size = len(json.dumps(request.options))
    for message in request.messages:
        size += _TOKENS_PER_MESSAGE + len(text_of(message).encode(errors="replace"))
        size += _TOKENS_PER_MEDIUM * len(media_of(message))
        size += sum(len(str(value)) for name, value in message.items() if name not in ("role", "content"))
    return size


@dataclass
class Reservation:
    """Tokens set aside for some work, and how many of them it has used or may be using."""

    reserved: int
    used: int = 0
    sent: bool = False


class Spend:
    """One replica's limits."""

    def __init__(self, settings: SpendSettings, metrics: Metrics) -> None:
        self._settings = settings
        self._metrics = metrics
        self._slots = asyncio.Semaphore(settings.max_calls_in_flight)
        self._requests = Window(settings.requests_per_minute, 60) if settings.requests_per_minute else None
        self._tokens = Window(settings.tokens_per_minute, 60) if settings.tokens_per_minute else None
        self._budget = budget = Window(settings.tokens_per_hour, 3600) if settings.tokens_per_hour else None
        if budget:
            metrics.budget_used.set_function(lambda: budget.spent / budget.limit)

    @asynccontextmanager
    async def response(self, planned: Iterable[ChatRequest]) -> AsyncIterator[Reservation]:
        """Sets aside a response's worst case, so that the budget never runs out half way through it."""
        if self._budget is None:
            yield Reservation(0)
            return
        reservation = Reservation(sum(each.n * (prompt_bytes(each) + each.max_tokens) for each in planned))
        if not await self._budget.reserve(reservation.reserved, wait_for_time=False):
            raise _budget_spent(reservation.reserved)
        try:
            yield reservation
        finally:
            self._budget.settle(reservation.reserved, reservation.used)

    @asynccontextmanager
    async def call(self, response: Reservation, worst_case: int) -> AsyncIterator[Reservation]:
        """Waits until one call may start. The caller sets `sent` and `used` on what it gets."""
        async with self._slots, AsyncExitStack() as stack:
            reservation = Reservation(worst_case)
            if requests := self._requests:
                await requests.reserve(1)
                stack.callback(lambda: requests.settle(1, int(reservation.sent)))
            if tokens := self._tokens:
                # A call that could pass the limit by itself has a minute to itself.
                share = min(worst_case, tokens.limit)
                await tokens.reserve(share)
                stack.callback(lambda: tokens.settle(share, reservation.used))
            self._draw(response, worst_case)
            try:
                yield reservation
            finally:
                response.used += reservation.used - worst_case

    def count(self, model: str, usage: Usage) -> Usage:
        """Adds a call to the metrics, and prices it."""
        label = self._metrics.model(model)
        self._metrics.llm_tokens.labels(label, "prompt").inc(usage.prompt_tokens)
        self._metrics.llm_tokens.labels(label, "completion").inc(usage.completion_tokens)
        self._metrics.llm_cached_tokens.labels(label, "read").inc(usage.cached_tokens)
        self._metrics.llm_cached_tokens.labels(label, "write").inc(usage.cache_write_tokens)
        if (price := self._settings.price_of(model)) is None:
            return usage
        cost = price.of(usage)
        self._metrics.llm_cost.labels(label).inc(cost)
        return usage.model_copy(update={"cost": cost})

    def _draw(self, response: Reservation, amount: int) -> None:
        """Repeats of calls that may have been billed can need more than was planned."""
        short = response.used + amount - response.reserved
        if self._budget and short > 0:
            if not self._budget.try_reserve(short):
                raise _budget_spent(amount)
            response.reserved += short
        response.used += amount


def _budget_spent(amount: int) -> Rejected:
    message = f"it could take {amount:,} tokens, more than BSDETECTOR_TOKENS_PER_HOUR leaves"
    return Rejected("budget_spent", message)
