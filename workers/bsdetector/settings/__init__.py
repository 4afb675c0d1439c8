"""All settings: `BSDETECTOR_*` variables or `.env`, which arguments override."""

import warnings
from difflib import get_close_matches
from typing import Any, Self

from pydantic import ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from bsdetector.errors import BsdetectorError
from bsdetector.settings.exporter import ExporterSettings
from bsdetector.settings.inputs import InputSettings
from bsdetector.settings.kafka import KafkaSettings
from bsdetector.settings.llm import LlmSettings, SpendSettings
from bsdetector.settings.nli import NliSettings
from bsdetector.settings.notifier import NotifierSettings
from bsdetector.settings.scoring import ScoringSettings
from bsdetector.settings.serve import ServeSettings
from bsdetector.settings.worker import WorkerSettings


class Settings(
    BaseSettings,
    ScoringSettings,
    LlmSettings,
    SpendSettings,
    NliSettings,
    KafkaSettings,
    InputSettings,
    WorkerSettings,
    NotifierSettings,
    ServeSettings,
    ExporterSettings,
):
    """Keyword arguments take precedence over the environment, and the environment over `.env`."""

    model_config = SettingsConfigDict(
        env_prefix="BSDETECTOR_",
        env_file=".env",
        env_file_encoding="utf-8-sig",
        dotenv_filtering="only_existing",
        env_ignore_empty=True,
        extra="ignore",
    )

    def __init__(self, **values: Any) -> None:
        known = type(self).model_fields
        for name in values:
            if not name.startswith("_") and name.lower() not in known:
                nearest = "".join(f"; did you mean {each}?" for each in get_close_matches(name, known, n=1))
                warnings.warn(f"{name} is not a setting, and is ignored{nearest}", stacklevel=2)
        super().__init__(**values)

    @property
    def has_llm(self) -> bool:
        """Whether there is any LLM to ask."""
        return bool(self.openai_base_url or self.openai_api_key or self.endpoints or self.embedded)

    @property
    def has_kafka(self) -> bool:
        """Whether a broker was named. `serve` uses Kafka only then, and never the default address."""
        return "kafka_bootstrap" in self.model_fields_set

    @property
    def needs_llm(self) -> bool:
        """Whether the settings, or any plan, ask for samples, reflections or verdicts."""
        plans = [{}, *(rule.model_dump() for rule in self.plans.values())]
        counts = {"samples": self.samples, "reflections": self.reflections, "verify": self.verify}
        return any(plan.get(name, count) for plan in plans for name, count in counts.items())

    @property
    def responses_at_once(self) -> int:
        """How many responses to put to the LLM together. The embedded model can batch only a few."""
        return min(self.max_in_flight, 8) if self.embedded else self.max_in_flight

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.kafka_key_file and not self.kafka_cert_file:
            raise ValueError("BSDETECTOR_KAFKA_KEY_FILE needs BSDETECTOR_KAFKA_CERT_FILE")
        topics = [value for name, value in self if name.startswith("topic_") and isinstance(value, str)]
        if len(set(topics)) < len(topics):
            raise ValueError("each BSDETECTOR_TOPIC_* name must differ from the others")
        return self


def variable_name(field: str) -> str:
    """The environment variable that sets a field."""
    return field.upper() if field.startswith("openai_") else f"BSDETECTOR_{field.upper()}"


def load_settings(**overrides: Any) -> Settings:
    """Settings with the overrides that are not None. Raises a `BsdetectorError` that names the variable."""
    try:
        return Settings(**{name: value for name, value in overrides.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        place = [str(step) for step in problem["loc"]]
        key = f"{place[-1]}: " if place[:1] == ["plans"] and len(place) > 2 else ""
        where = f"{variable_name(place[0])}: {key}" if place else ""
        raise BsdetectorError(where + problem["msg"].removeprefix("Value error, ")) from None
    except SettingsError as error:
        field = next((name for name in Settings.model_fields if f'"{name}"' in str(error)), "*")
        raise BsdetectorError(f"{variable_name(field)} is not valid JSON") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BsdetectorError(f".env is not UTF-8 at line {line}; save it again as UTF-8") from None
