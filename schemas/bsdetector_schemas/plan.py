"""How one response is scored, where that differs from the settings."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, SerializerFunctionWrapHandler, model_serializer

from bsdetector_schemas.base import Method, Part, Unit

ContextSource = Literal["auto", "prompt", "off"]
Pointer = Annotated[str, Field(pattern="^(/|$)")]


def _rising(ends: list[float]) -> list[float]:
    if ends[0] >= ends[1]:
        raise ValueError("the first number must be lower than the second")
    return ends


Band = Annotated[list[Unit], Field(min_length=2, max_length=2), AfterValidator(_rising)]


class PlanOverrides(Part):
    """The settings that a plan changes. Each stage takes these first, and its own settings second."""

    method: Method | None = None
    samples: int | None = Field(default=None, ge=0, le=100)
    reflections: int | None = Field(default=None, ge=0, le=10)
    signals: list[str] | None = None
    alpha: Unit | None = None
    beta: Unit | None = None
    threshold: Unit | None = None
    alert_on_reflections: bool | None = None
    early_stop: bool | None = None
    best_answer: bool | None = None
    candidates: int | None = Field(default=None, ge=1, le=100)
    escalate: bool | None = None
    verify: bool | None = None
    verify_model: str | None = None
    verify_band: Band | None = None
    context: ContextSource | None = None
    ignore_fields: list[Pointer] | None = None
    unordered_fields: list[Pointer] | None = None
    nli_model: str | None = None
    checker_model: str | None = None

    @model_serializer(mode="wrap")
    def _only_what_is_set(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in serialize(self).items() if value is not None}
