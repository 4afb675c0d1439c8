"""Tokens for SASL OAUTHBEARER: from an OIDC provider, or signed for Amazon MSK."""

import asyncio
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

from aiokafka import errors
from aiokafka.abc import AbstractTokenProvider

from bsdetector.errors import missing_extra
from bsdetector.settings.kafka import KafkaSettings

_TIMEOUT = 10
_LIFE_USED = 0.8


class NoToken(errors.KafkaConnectionError):  # type: ignore[misc]
    """No token could be had. aiokafka takes this for a failed connection, and tries again."""

    def __init__(self, problem: str, *, refused: bool = False) -> None:
        super().__init__(problem)
        self.refused = refused


@dataclass
class _CachedToken:
    """One token serves all the connections of a process, and is renewed before it expires."""

    fetch: Callable[[], tuple[str, float]]
    """Blocks, and returns a token with the seconds for which it is valid. Raises `NoToken`."""
    token: str = field(default="", repr=False)
    renew_at: float = 0
    lock: threading.Lock = field(default_factory=threading.Lock)

    def get(self) -> str:
        with self.lock:
            if (now := time.time()) >= self.renew_at:
                self.token, seconds = self.fetch()
                self.renew_at = now + seconds * _LIFE_USED
            return self.token


class TokenProvider(AbstractTokenProvider):  # type: ignore[misc]
    """aiokafka asks the provider at each login. Making one raises `BsdetectorError` without its extra."""

    def __init__(self, settings: KafkaSettings, password: str | None) -> None:
        self._extensions = settings.kafka_oauth_extensions
        url, scope = settings.kafka_oauth_token_url, settings.kafka_oauth_scope
        region = settings.kafka_aws_region
        self._cached = _msk(region) if region else _oidc(url, settings.kafka_username, password, scope)

    async def token(self) -> str:
        return await asyncio.to_thread(self._cached.get)

    def extensions(self) -> dict[str, str]:
        return self._extensions


@cache
def _oidc(url: str, client_id: str, secret: str, scope: str | None) -> _CachedToken:
    try:
        from authlib.integrations.requests_client import OAuth2Session, OAuthError
    except ImportError:
        raise missing_extra("oidc", "BSDETECTOR_KAFKA_OAUTH_TOKEN_URL") from None

    def fetch() -> tuple[str, float]:
        try:
            with OAuth2Session(client_id, secret, scope=scope, default_timeout=_TIMEOUT) as session:
                token = session.fetch_token(url, grant_type="client_credentials")
            return token["access_token"], float(token.get("expires_in", 60))
        except OAuthError as error:
            raise NoToken(
                f"the token endpoint refused the login ({str(error.error)[:40]!r}); check "
                "BSDETECTOR_KAFKA_USERNAME, BSDETECTOR_KAFKA_PASSWORD and BSDETECTOR_KAFKA_OAUTH_SCOPE",
                refused=error.error in ("invalid_client", "unauthorized_client", "invalid_scope"),
            ) from None
        except Exception as error:
            advice = "check BSDETECTOR_KAFKA_OAUTH_TOKEN_URL"
            raise NoToken(f"cannot get a token for Kafka ({type(error).__name__}); {advice}") from None

    return _CachedToken(fetch)


@cache
def _msk(region: str) -> _CachedToken:
    try:
        from aws_msk_iam_sasl_signer import MSKAuthTokenProvider
    except ImportError:
        raise missing_extra("msk", "BSDETECTOR_KAFKA_AWS_REGION") from None

    def fetch() -> tuple[str, float]:
        try:
            token, expires_ms = MSKAuthTokenProvider.generate_auth_token(region)
        except Exception as error:
            advice = "check the AWS credentials"
            raise NoToken(f"cannot sign a token for MSK ({type(error).__name__}); {advice}") from None
        # The credentials that signed it may expire before it does.
        return token, min(60, expires_ms / 1000 - time.time())

    return _CachedToken(fetch)
