"""A real broker with listeners that need a password or a client certificate."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import trustme
from cryptography.hazmat.primitives import serialization

from bsdetector.demo.broker import LocalKafka
from bsdetector.demo.broker.ports import HOST, free_ports

USER = "scorer"
PASSWORD = "correct-horse-battery"


@dataclass(frozen=True)
class SecureKafka:
    """How to reach the broker. Its certificate names 127.0.0.1."""

    plain_port: int
    sasl_port: int
    """SASL_SSL, with PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, and OAUTHBEARER for the scope `kafka`."""
    mtls_port: int
    """SSL, with a client certificate required."""
    ca_file: Path
    cert_file: Path
    key_file: Path
    user: str = USER
    password: str = PASSWORD

    @property
    def bootstrap(self) -> str:
        return f"{HOST}:{self.plain_port}"

    @property
    def sasl_bootstrap(self) -> str:
        return f"{HOST}:{self.sasl_port}"

    @property
    def mtls_bootstrap(self) -> str:
        return f"{HOST}:{self.mtls_port}"


@contextmanager
def secure_kafka(cache_dir: Path, folder: Path) -> Iterator[SecureKafka]:
    """Run the broker, with its PEM files in `folder`."""
    plain, sasl, mtls, controller = free_ports(4)
    access = SecureKafka(plain, sasl, mtls, folder / "ca.pem", folder / "client.pem", folder / "client.key")
    keystore = folder / "broker.pem"
    _write_certificates(access, keystore)

    for_clients = f"PLAINTEXT://{HOST}:{plain},SASL_SSL://{HOST}:{sasl},SSL://{HOST}:{mtls}"
    protocols = "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL"
    scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
    properties = {
        "listeners": f"{for_clients},CONTROLLER://{HOST}:{controller}",
        "listener.security.protocol.map": protocols,
        "controller.quorum.voters": f"1@{HOST}:{controller}",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": str(keystore),
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": str(access.ca_file),
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
        "listener.name.sasl_ssl.oauthbearer.sasl.jaas.config": (
            "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "
            'unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="kafka";'
        ),
        # As on managed clusters, a connection ends when its token does.
        "listener.name.sasl_ssl.oauthbearer.connections.max.reauth.ms": "3600000",
        "listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config": scram,
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": scram,
        "listener.name.sasl_ssl.plain.sasl.jaas.config": (
            f'org.apache.kafka.common.security.plain.PlainLoginModule required user_{USER}="{PASSWORD}";'
        ),
    }
    users = [f"--add-scram=SCRAM-SHA-{bits}=[name={USER},password={PASSWORD}]" for bits in (256, 512)]
    with LocalKafka(cache_dir, port=plain, properties=properties, format_args=users):
        yield access


def _write_certificates(access: SecureKafka, keystore: Path) -> None:
    authority = trustme.CA()
    authority.cert_pem.write_to_path(access.ca_file)
    client = authority.issue_cert("client.example")
    client.cert_chain_pems[0].write_to_path(access.cert_file)
    client.private_key_pem.write_to_path(access.key_file)

    broker = authority.issue_cert(HOST)
    key = serialization.load_pem_private_key(broker.private_key_pem.bytes(), password=None)
    pkcs8 = key.private_bytes(  # Kafka reads no other form of key.
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    keystore.write_bytes(pkcs8 + broker.cert_chain_pems[0].bytes())
