"""Reaching the brokers, and saying why that failed."""

import ssl
from contextlib import suppress
from typing import Any

from aiokafka import errors
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.protocol.metadata import MetadataRequest

from bsdetector.errors import BsdetectorError
from bsdetector.kafka.oauth import NoToken, TokenProvider
from bsdetector.settings.kafka import KafkaSettings

_CONNECT_MS = 5000


class BrokerAway(BsdetectorError):
    """No broker answers. Unlike a refused password, this is worth retrying."""


def broker_away(settings: KafkaSettings, *, hung_up: bool = False) -> BrokerAway:
    """Returns the error for brokers that do not answer."""
    advice = "check BSDETECTOR_KAFKA_BOOTSTRAP, or start a local one with `bsdetector kafka`"
    if hung_up:
        advice = "it hung up, so check the TLS, client certificate and SASL settings (BSDETECTOR_KAFKA_*)"
    return BrokerAway(f"cannot reach Kafka at {settings.kafka_bootstrap}; {advice}")


def client_options(settings: KafkaSettings) -> dict[str, Any]:
    """Returns the arguments of any aiokafka client. Raises `BsdetectorError` for a bad file or no extra."""
    context, mechanism = _tls_context(settings), settings.kafka_sasl_mechanism
    options: dict[str, Any] = {
        "bootstrap_servers": [each.strip() for each in settings.kafka_bootstrap.split(",") if each.strip()],
        "client_id": "bsdetector",
        "security_protocol": ("SASL_" if mechanism else "") + ("SSL" if context else "PLAINTEXT"),
        "ssl_context": context,
    }
    if not mechanism:
        return options
    options["sasl_mechanism"] = mechanism
    password = settings.kafka_password.get_secret_value() if settings.kafka_password else None
    if mechanism == "OAUTHBEARER":
        return options | {"sasl_oauth_token_provider": TokenProvider(settings, password)}
    return options | {"sasl_plain_username": settings.kafka_username, "sasl_plain_password": password}


async def check_connection(settings: KafkaSettings) -> None:
    """Logs in to one broker, or raises an error that names the cause, which aiokafka's clients hide."""
    options, hung_up = client_options(settings), False
    try:
        hosts = collect_hosts(options.pop("bootstrap_servers"))
    except ValueError:
        raise BsdetectorError("BSDETECTOR_KAFKA_BOOTSTRAP must be host:port, with commas between") from None
    for host, port, _ in hosts:
        try:
            return await _log_in(host, port, options)
        except NoToken as error:
            raise (BsdetectorError if error.refused else BrokerAway)(error.args[0]) from None
        except (errors.SaslAuthenticationFailed, errors.AuthenticationFailedError):
            raise BsdetectorError(
                "Kafka authentication failed: wrong user name or password; "
                "check BSDETECTOR_KAFKA_USERNAME and BSDETECTOR_KAFKA_PASSWORD"
            ) from None
        except (errors.UnsupportedSaslMechanismError, errors.IllegalSaslStateError):
            problem = f"Kafka at {host}:{port} does not offer {settings.kafka_sasl_mechanism}"
            raise BsdetectorError(f"{problem}; check BSDETECTOR_KAFKA_SASL_MECHANISM") from None
        except ssl.SSLCertVerificationError as error:
            problem = f"the certificate of Kafka at {host}:{port} is not trusted ({error.verify_message})"
            raise BsdetectorError(f"{problem}; check BSDETECTOR_KAFKA_CA_FILE") from None
        except (errors.KafkaError, OSError, UnicodeError, OverflowError) as error:
            hung_up |= isinstance(error, errors.KafkaError | ssl.SSLError | ConnectionResetError)
    raise broker_away(settings, hung_up=hung_up)


async def _log_in(host: str, port: int, options: dict[str, Any]) -> None:
    connection = await create_conn(host, port, request_timeout_ms=_CONNECT_MS, **options)
    try:
        if "sasl_oauth_token_provider" not in options:
            return
        # aiokafka does not notice a rejected token. The broker then hangs up, or names no broker.
        with suppress(errors.KafkaError):
            if (await connection.send(MetadataRequest([]))).brokers:
                return
        advice = "check its scope and audience, or the IAM policy"
        raise NoToken(f"Kafka did not accept the OAUTHBEARER token; {advice}")
    finally:
        connection.close()


def _tls_context(settings: KafkaSettings) -> ssl.SSLContext | None:
    ca_file, cert_file = settings.kafka_ca_file, settings.kafka_cert_file
    if not (settings.kafka_tls or ca_file or cert_file or settings.kafka_aws_region):
        return None
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError:
        raise BsdetectorError("BSDETECTOR_KAFKA_CA_FILE is not a readable PEM certificate") from None
    if cert_file:
        password = settings.kafka_key_password.get_secret_value() if settings.kafka_key_password else ""
        try:
            context.load_cert_chain(cert_file, settings.kafka_key_file, password)
        except OSError:
            raise BsdetectorError(
                "BSDETECTOR_KAFKA_CERT_FILE and _KEY_FILE are not a PEM certificate and its key, "
                "or BSDETECTOR_KAFKA_KEY_PASSWORD is wrong"
            ) from None
    return context
