"""What scoring a response cost."""

from bsdetector_schemas.base import Part


class Usage(Part):
    """The LLM calls made for one response."""

    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0
    """The prompt tokens that were read from the provider's cache."""
    cache_write_tokens: int = 0
    """The prompt tokens that were billed as written to it."""
    cost: float | None = None
    """In the currency of the configured prices; null when the model has none."""

    def __add__(self, other: "Usage") -> "Usage":
        priced = [cost for cost in (self.cost, other.cost) if cost is not None]
        counts = {name: count + getattr(other, name) for name, count in self if name != "cost"}
        return Usage(**counts, cost=sum(priced) if priced else None)
