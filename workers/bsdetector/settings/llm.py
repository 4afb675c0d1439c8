"""Settings of the LLM endpoints, and of what may be spent on them."""

import hashlib
import os
import re
from collections.abc import Mapping
from typing import Any, Literal, TypeVar

from pydantic import Field, SecretStr, field_validator

from bsdetector.settings.group import Group, Url
from bsdetector.settings.selectors import Selector, name_matches
from bsdetector_schemas import Usage
from bsdetector_schemas.base import Unit

T = TypeVar("T")


class Endpoint(Group, extra="forbid"):
    """A server for some models."""

    models: list[str] = Field(min_length=1)
    base_url: Url = Field(repr=False)
    api_key_env: str | None = None
    azure_api_version: str | None = None
    azure_entra_id: bool = False


class ModelOptions(Group, extra="forbid"):
    """How to call some models."""

    api: Literal["chat", "responses"] = "chat"
    reasoning_effort: str | None = None
    prompt_cache: Literal["auto", "marks", "breakpoints", "off"] = "auto"
    body: dict[str, Any] = {}
    headers: dict[str, SecretStr] = {}

    @field_validator("body")
    @classmethod
    def _leaves_the_question_alone(cls, body: dict[str, Any]) -> dict[str, Any]:
        if taken := sorted(body.keys() & {"api", "model", "messages", "input", "n", "stream"}):
            raise ValueError(f"body cannot set {taken[0]}")
        return body

    @field_validator("headers")
    @classmethod
    def _can_be_sent(cls, headers: dict[str, SecretStr]) -> dict[str, SecretStr]:
        for name, value in headers.items():
            line = name + value.get_secret_value()
            if not (re.fullmatch(r"[\w-]+", name) and line.isascii() and line.isprintable()):
                raise ValueError("a header holds a character that HTTP does not allow")
        return headers


class Price(Group, extra="forbid"):
    """The price of a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached_input: float | None = Field(default=None, ge=0)
    cache_write: float | None = Field(default=None, ge=0)

    def of(self, usage: Usage) -> float:
        """What the usage costs. Tokens of the prompt cache that have no price cost as much as others."""
        cost = usage.prompt_tokens * self.input + usage.completion_tokens * self.output
        if self.cached_input is not None:
            cost += usage.cached_tokens * (self.cached_input - self.input)
        if self.cache_write is not None:
            cost += usage.cache_write_tokens * (self.cache_write - self.input)
        return cost / 1e6


def _for_model(name: str, by_pattern: Mapping[str, T], default: T) -> T:
    """An exact name wins, and then the first pattern that fits."""
    fitting = (value for pattern, value in by_pattern.items() if name_matches(name, pattern))
    return by_pattern[name] if name in by_pattern else next(fitting, default)


class LlmSettings(Group):
    """LLM"""

    openai_base_url: Url | None = Field(default=None, repr=False, validation_alias="openai_base_url")
    """An OpenAI-compatible endpoint. With only a key, it is OpenAI's."""
    openai_api_key: SecretStr | None = Field(default=None, validation_alias="openai_api_key")
    """Its key. A local server may need none."""
    azure_api_version: str | None = None
    """Set it to call `OPENAI_BASE_URL` as an Azure OpenAI resource, with models as deployment names."""
    azure_entra_id: bool = False
    """Sign in to `OPENAI_BASE_URL` with Microsoft Entra ID, in place of a key. Needs the `azure` extra."""
    endpoints: list[Endpoint] = []
    """More endpoints: objects with `models` (patterns), `base_url`, `api_key_env` and the two `azure_*`."""
    models: dict[str, str | None] = {}
    """The model to ask, by a pattern of the response's model. Null leaves it unscored; `"*"` keeps it."""
    llm_options: dict[str, ModelOptions] = {}
    """By model pattern: `reasoning_effort`, extra `body` fields and `headers`, `api` and `prompt_cache`."""
    default_model: str | None = None
    """The model to ask when a response names none."""
    embedded: bool = False
    """Use the small embedded model in place of an endpoint. It is only for trying things out."""
    embedded_model: str = "HuggingFaceTB/SmolLM2-360M-Instruct"
    """The embedded model's Hugging Face name or folder."""
    temperature: float = Field(default=1.0, ge=0, le=2)
    """The temperature of samples and candidates."""
    max_tokens: int = Field(default=1024, ge=1)
    """The token cap of one reply. A long response adds its own length to it."""
    reasoning_tokens: int = Field(default=8192, ge=0)
    """What is added to that cap for a model that is seen to reason before it answers."""
    llm_n: Literal["auto", "off"] = "auto"
    """`auto` asks for all samples in one call where the endpoint can; `off` makes a call for each."""
    llm_timeout: float = Field(default=120, gt=0)
    """Seconds for one whole call, however slowly its reply drips."""
    llm_attempts: int = Field(default=4, ge=1)
    """Tries of one call before its response is parked on the retry topic."""
    park_after: float = Field(default=30, gt=0)
    """Seconds that a response waits for a model that fails, before it is parked."""
    retry_delay: float = Field(default=5, gt=0)
    """Seconds before a parked response is tried again. It doubles each time, up to 300."""
    retry_attempts: int = Field(default=30, ge=1)
    """Failed rounds, while the endpoint answers others, before a response ends as `llm_failed`."""
    own_call_secret: SecretStr | None = None
    """Signs our calls, so that they are not scored when a gateway logs them. Unset, it is the API key."""

    @property
    def own_call_key(self) -> bytes:
        """The same on every replica that calls the LLM. With no secret at all, it comes from the address."""
        secret = self.own_call_secret or self.openai_api_key
        keys = [os.environ.get(each.api_key_env or "", "") + each.base_url for each in self.endpoints]
        known = secret.get_secret_value().strip() if secret else " ".join([self.openai_base_url or "", *keys])
        return hashlib.sha256(f"own calls {known}".encode(errors="replace")).digest()

    def base_url_for(self, model: str) -> str | None:
        """The address of the endpoint that serves a model, where the settings give one."""
        serving = (each for each in self.endpoints if any(name_matches(model, name) for name in each.models))
        return next((each.base_url for each in serving), self.openai_base_url)

    def model_to_ask(self, name: str | None) -> str | None:
        """The model to ask about a response by `name`: empty if none is named, None if it is left out."""
        if self.embedded:
            return self.embedded_model
        name = name or self.default_model or ""
        target = _for_model(name, self.models, "*")
        return name if target == "*" else target

    def options_for(self, model: str) -> ModelOptions:
        """The entry of `llm_options` for a model that is asked."""
        return _for_model(model, self.llm_options, ModelOptions())


class SpendSettings(Group):
    """Spend"""

    sampling_rate: Unit = 1.0
    """The share of responses to score, chosen by a hash of the id."""
    sampling_rates: dict[Selector, Unit] = {}
    """Sampling rates by selector."""
    max_age: float | None = Field(default=None, gt=0)
    """Seconds after which a response is `unscored` at no cost."""
    reuse_seconds: float = Field(default=300, ge=0)
    """Seconds for which an identical request and response reuses its evidence, per replica. 0 is never."""
    max_calls_in_flight: int = Field(default=200, ge=1, le=1000)
    """LLM calls open at once, per replica."""
    requests_per_minute: int | None = Field(default=None, ge=1)
    """LLM calls in any minute, per replica."""
    tokens_per_minute: int | None = Field(default=None, ge=1)
    """Tokens in any minute, per replica. Calls wait for room."""
    tokens_per_hour: int | None = Field(default=None, ge=1)
    """The budget: tokens in any hour, per replica. Past it, responses are `unscored`."""
    prices: dict[str, Price] = {}
    """Prices of a million tokens by model pattern: `input`, `output`, `cached_input` and `cache_write`."""

    def price_of(self, model: str) -> Price | None:
        """The entry of `prices` for a model that is asked."""
        return _for_model(model, self.prices, None)
