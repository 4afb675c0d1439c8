"""The claims that an LLM may settle, and what it said of them."""

from typing import Self

from pydantic import model_validator

from bsdetector_schemas.base import Part, Unit
from bsdetector_schemas.parts import ScoredPart


class OpenClaim(Part):
    """A claim or field that the checker judged."""

    text: str
    part: ScoredPart
    """Its place, and its grounding."""
    limit: Unit
    """The most that a verdict can give it, whatever the checker found."""


class Verdict(Part):
    """An LLM's judgement of one claim."""

    supported: bool
    reason: str | None = None


class Verification(Part):
    """The NLI stage lists the claims, the combiner picks the doubted ones, and the sampler adds verdicts."""

    claims: list[OpenClaim]
    limit: Unit
    """The most that verdicts can make of the grounding, given the exact checks and what was not read."""
    doubted: list[int] = []
    """The positions in `claims` of those to ask about."""
    verdicts: dict[int, Verdict] = {}
    """By position in `claims`."""
    model: str | None = None
    """The model that was asked."""
    failure: str | None = None
    """Why the call gave no reply. It quotes no text."""

    @model_validator(mode="after")
    def _names_its_claims(self) -> Self:
        if not set(self.verdicts) <= set(self.doubted) <= set(range(len(self.claims))):
            raise ValueError("a verdict or a doubt names no claim")
        return self
