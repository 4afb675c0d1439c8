"""Settings of the notifier."""

import base64
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, SecretStr, model_validator

from bsdetector.settings.group import Group, SecretUrl
from bsdetector.settings.selectors import Selector


def signing_key(secret: SecretStr) -> bytes:
    """The HMAC key: the base64 after `whsec_`, as Standard Webhooks writes it, or else the text itself."""
    text = secret.get_secret_value().strip()
    if not text.startswith("whsec_"):
        return text.encode()
    encoded = text.removeprefix("whsec_").rstrip("=")
    try:
        return base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        raise ValueError("what follows whsec_ must be base64") from None


def _usable_secret(secret: SecretStr) -> SecretStr:
    if not signing_key(secret):
        raise ValueError("must not be blank")
    return secret


SigningSecret = Annotated[SecretStr, AfterValidator(_usable_secret)]
Format = Literal["auto", "json", "slack"]


class Webhook(Group, frozen=True, extra="forbid"):
    """One place to post alerts: its URL alone, or with a format and a secret that differ from the rest."""

    url: SecretUrl
    format: Format | None = None
    secret: SigningSecret | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_url(cls, value: Any) -> Any:
        return {"url": value} if isinstance(value, str) else value


class NotifierSettings(Group):
    """Notifier"""

    webhook_url: SecretUrl | None = None
    """Where alerts are posted. `worker all` runs the notifier only with a webhook."""
    webhooks: dict[Selector, Webhook | None] = {}
    """Webhooks by selector, tried first: a URL, `{"url", "format", "secret"}`, or null to post nothing."""
    webhook_format: Format = "auto"
    """`json` or `slack`; `auto` is `slack` for an address at `hooks.slack.com`."""
    webhook_secret: SigningSecret | None = None
    """Signs each post, in the Standard Webhooks scheme."""
    webhook_burst: int = Field(default=5, ge=1)
    """Posts that may follow each other at once, per webhook and replica."""
    webhook_interval: float = Field(default=10, gt=0)
    """Seconds between posts after a burst. Alerts that come faster are folded into digests."""
    webhook_timeout: float = Field(default=10, gt=0)
    """Seconds for one post."""
    webhook_repeat_seconds: float = Field(default=3600, ge=0)
    """How long a posted alert is remembered, so that its repeats are dropped."""

    @property
    def has_webhook(self) -> bool:
        """Whether there is anywhere to post alerts."""
        return bool(self.webhook_url or any(self.webhooks.values()))
