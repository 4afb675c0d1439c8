"""Settings of the exporter, which sends each score back to its trace."""

from typing import Self
from urllib.parse import unquote

from pydantic import Field, SecretStr, field_validator, model_validator

from bsdetector.settings.group import Group, Token, Url, header_value


def parse_headers(text: SecretStr | None) -> dict[str, str]:
    """The headers in `name=value,name=value`, with percent-encoding undone. Raises `ValueError`."""
    headers = {}
    for pair in filter(str.strip, text.get_secret_value().split(",") if text else []):
        name, equals, value = (unquote(part).strip() for part in pair.partition("="))
        if not (name and equals):
            raise ValueError("must be name=value pairs, with commas between")
        headers[name] = header_value(value)
    return headers


class ExporterSettings(Group):
    """Exporter"""

    otlp_endpoint: Url | None = Field(default=None, repr=False)
    """An OTLP/HTTP receiver for `gen_ai.evaluation.result` events, such as `http://collector:4318`."""
    otlp_headers: SecretStr | None = None
    """Its headers, written as in `OTEL_EXPORTER_OTLP_HEADERS`: `name=value,name=value`."""
    phoenix_url: Url | None = Field(default=None, repr=False)
    """A Phoenix server for span annotations, such as `http://phoenix:6006`."""
    phoenix_api_key: Token | None = None
    """Its API key, if it has authentication on."""
    langfuse_url: Url | None = Field(default=None, repr=False)
    """A Langfuse server for scores, such as `https://cloud.langfuse.com`."""
    langfuse_public_key: str | None = None
    """The public key of the Langfuse project."""
    langfuse_secret_key: Token | None = None
    """Its secret key."""
    export_timeout: float = Field(default=10, gt=0)
    """Seconds for one request to any of them."""

    @property
    def exports_scores(self) -> bool:
        """Whether the exporter has any destination."""
        return bool(self.otlp_endpoint or self.phoenix_url or self.langfuse_url)

    @field_validator("otlp_headers")
    @classmethod
    def _usable_headers(cls, text: SecretStr | None) -> SecretStr | None:
        parse_headers(text)
        return text

    @model_validator(mode="after")
    def _langfuse_is_complete(self) -> Self:
        given = [self.langfuse_url, self.langfuse_public_key, self.langfuse_secret_key]
        if any(given) and not all(given):
            raise ValueError("set BSDETECTOR_LANGFUSE_URL, _PUBLIC_KEY and _SECRET_KEY together")
        return self
