"""What the groups of settings share: their base class, and the types of their URLs and secrets."""

from contextlib import suppress
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, SecretStr


class Group(BaseModel):
    """Each field's docstring is its entry in the settings manual."""

    model_config = ConfigDict(use_attribute_docstrings=True, hide_input_in_errors=True, allow_inf_nan=False)


def _check_url(url: str) -> str:
    """The URL without space around it: a Secret made from a file often ends in a newline."""
    with suppress(ValueError):  # Its message would quote the URL, which may be a secret.
        parts = urlsplit(url.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url.strip()
    raise ValueError("must be a URL that starts with http:// or https://")


def header_value(text: str) -> str:
    """The text without space around it. Raises `ValueError` if an HTTP header cannot carry it."""
    text = text.strip()
    if not (text and text.isascii() and text.isprintable()):
        raise ValueError("must be printable ASCII, and not blank")
    return text


Url = Annotated[str, AfterValidator(_check_url)]
SecretUrl = Annotated[SecretStr, AfterValidator(lambda url: SecretStr(_check_url(url.get_secret_value())))]
Token = Annotated[SecretStr, AfterValidator(lambda key: SecretStr(header_value(key.get_secret_value())))]
