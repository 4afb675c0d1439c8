"""Settings of `bsdetector serve`."""

from pathlib import Path

from pydantic import Field, SecretStr, field_validator

from bsdetector.settings.group import Group


class ServeSettings(Group):
    """HTTP server"""

    api_token: SecretStr | None = None
    """The bearer token of the `/v1` routes. `serve` needs one to listen on any address but loopback."""
    serve_max_bytes: int | None = Field(default=None, ge=1024, le=256 * 2**20)
    """The largest request body, after gzip is undone. Unset, 64 MiB for traces and 16 MiB for the rest."""
    serve_max_wait: float = Field(default=10, gt=0)
    """A request with no deadline gets 429 if it would wait more seconds than this for the NLI model."""
    unfinished_dir: Path | None = None
    """Where one server keeps what it has not finished when it stops. Unset, it is in the cache folder."""

    @field_validator("api_token")
    @classmethod
    def _usable_token(cls, token: SecretStr | None) -> SecretStr | None:
        return token if token is None else header_value(token)


def header_value(secret: SecretStr) -> SecretStr:
    """The secret without space around it. Raises `ValueError` if an HTTP header cannot carry it."""
    text = secret.get_secret_value().strip()
    if not (text and text.isascii() and text.isprintable()):
        raise ValueError("must be printable ASCII, and not blank")
    return SecretStr(text)
