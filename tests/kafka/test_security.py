"""SASL and TLS against the real broker."""

import base64
from urllib.parse import parse_qs, urlsplit

import pytest

from bsdetector.errors import BsdetectorError
from bsdetector.kafka.connection import BrokerAway, check_connection, client_options
from bsdetector.settings import Settings, load_settings
from tests.support.cluster import Cluster, response
from tests.support.forked import bsdetector
from tests.support.oidc import CLIENT, SECRET, token_endpoint
from tests.support.secure_kafka import secure_kafka
from tests.support.waiting import until


@pytest.fixture(scope="module")
def broker(machine, tmp_path_factory):
    with secure_kafka(machine.cache_dir, tmp_path_factory.mktemp("tls")) as access:
        yield access


def sasl(broker, mechanism="SCRAM-SHA-512", **changes):
    login = {
        "kafka_sasl_mechanism": mechanism,
        "kafka_username": broker.user,
        "kafka_password": broker.password,
    }
    return {"kafka_bootstrap": broker.sasl_bootstrap, "kafka_ca_file": broker.ca_file, **login, **changes}


def mutual_tls(broker, **changes):
    files = {
        "kafka_ca_file": broker.ca_file,
        "kafka_cert_file": broker.cert_file,
        "kafka_key_file": broker.key_file,
    }
    return {"kafka_bootstrap": broker.mtls_bootstrap, **files, **changes}


@pytest.mark.parametrize("way", ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "client certificate"])
async def test_a_worker_reads_and_writes(broker, llm, tmp_path, way):
    access = mutual_tls(broker) if way == "client certificate" else sasl(broker, way)
    cluster = Cluster(broker.bootstrap, tmp_path, openai_base_url=llm.url)
    try:
        worker = await cluster.start("sampler", log_level="DEBUG", **access).ready()
        await cluster.send(response("secret"))
        assert [event["id"] for event in await cluster.events("evidence", 1)] == ["secret"]
        assert broker.password not in worker.log
    finally:
        await cluster.close()


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512"])
def test_a_wrong_password_says_so(broker, mechanism):
    done = bsdetector("worker", "combiner", "--port", 0, **sasl(broker, mechanism, kafka_password="hunter2"))
    assert done.returncode == 1
    assert "wrong user name or password" in done.stderr.splitlines()[-1]
    assert "hunter2" not in done.stderr
    assert "Traceback" not in done.stderr


async def test_other_mistakes_name_the_setting(broker):
    mistakes = [
        (sasl(broker, kafka_ca_file=None, kafka_tls=True), BsdetectorError, "not trusted.*KAFKA_CA_FILE"),
        (sasl(broker, kafka_ca_file=broker.key_file), BsdetectorError, "KAFKA_CA_FILE is not"),
        (sasl(broker, kafka_ca_file=None), BrokerAway, "check the TLS"),
        (mutual_tls(broker, kafka_cert_file=None, kafka_key_file=None), BrokerAway, "client certificate"),
        (mutual_tls(broker, kafka_key_file=None), BsdetectorError, "_KEY_FILE"),
        (
            sasl(broker, kafka_bootstrap=broker.bootstrap, kafka_ca_file=None),
            BsdetectorError,
            "does not offer",
        ),
        ({"kafka_bootstrap": "127.0.0.1:port"}, BsdetectorError, "host:port"),
    ]
    for settings, kind, message in mistakes:
        with pytest.raises(kind, match=message):
            await check_connection(Settings(**settings))


def oidc(broker, endpoint, **changes):
    login = {"kafka_username": CLIENT, "kafka_password": SECRET, "kafka_oauth_scope": "kafka"}
    return sasl(broker, "OAUTHBEARER", kafka_oauth_token_url=endpoint.url, **login | changes)


async def test_a_worker_logs_in_by_oidc_and_outlasts_its_tokens_and_their_endpoint(broker, llm, tmp_path):
    cluster = Cluster(broker.bootstrap, tmp_path, openai_base_url=llm.url)
    with token_endpoint(seconds=4) as endpoint:
        try:
            access = oidc(broker, endpoint, kafka_oauth_extensions={"logicalCluster": "lkc-1"})
            worker = await cluster.start("sampler", log_level="DEBUG", **access).ready()
            await cluster.send(response("first"))
            await cluster.events("evidence", 1)

            endpoint.down = True
            await until(lambda: worker.get("/readyz")[0] == 503, "the last token to expire")
            await cluster.send(response("second"))
            endpoint.down = False

            async def both():
                return {event["id"] for event in await cluster.events("evidence")} == {"first", "second"}

            await until(both)
            await worker.ready()
            assert len(endpoint.tokens) > 1
            assert not any(secret in worker.log for secret in (SECRET, *endpoint.tokens))
        finally:
            await cluster.close()


async def test_mistakes_with_oidc_name_their_cause(broker):
    with token_endpoint() as endpoint:
        for _ in range(2):
            await check_connection(Settings(**oidc(broker, endpoint)))
        assert len(endpoint.tokens) == 1
        with pytest.raises(BsdetectorError, match=r"refused the login.*invalid_client") as error:
            await check_connection(Settings(**oidc(broker, endpoint, kafka_password="hunter2")))
        assert not isinstance(error.value, BrokerAway)
        with pytest.raises(BrokerAway, match="did not accept the OAUTHBEARER token"):
            await check_connection(Settings(**oidc(broker, endpoint, kafka_oauth_scope="other")))
        endpoint.down = True
        with pytest.raises(BrokerAway, match="KAFKA_OAUTH_TOKEN_URL"):
            await check_connection(Settings(**oidc(broker, endpoint, kafka_oauth_scope="third")))
    with pytest.raises(BsdetectorError, match="OAUTHBEARER goes with one of"):
        load_settings(**sasl(broker, "OAUTHBEARER"))


async def test_msk_gets_a_request_that_the_aws_signer_has_signed(broker, monkeypatch, tmp_path):
    """Only MSK can check such a token, so Apache Kafka refuses it. The dummy keys keep AWS's SDK offline."""
    keys = {"ACCESS_KEY_ID": "AKIDEXAMPLE", "SECRET_ACCESS_KEY": "dummy", "EC2_METADATA_DISABLED": "true"}
    files = dict.fromkeys(("CONFIG_FILE", "SHARED_CREDENTIALS_FILE"), str(tmp_path / "none"))
    monkeypatch.delenv("AWS_PROFILE", raising=False)
    for name, value in (keys | files).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    msk = {"kafka_sasl_mechanism": "OAUTHBEARER", "kafka_aws_region": "eu-west-1"}

    options = client_options(Settings(**msk))
    url = urlsplit(
        base64.urlsafe_b64decode(await options["sasl_oauth_token_provider"].token() + "==").decode()
    )
    query = parse_qs(url.query)
    assert (options["security_protocol"], url.hostname) == ("SASL_SSL", "kafka.eu-west-1.amazonaws.com")
    assert query["Action"] == ["kafka-cluster:Connect"]
    assert query["X-Amz-Credential"][0].startswith("AKIDEXAMPLE/")
    with pytest.raises(BrokerAway, match="IAM policy"):
        await check_connection(
            Settings(kafka_bootstrap=broker.sasl_bootstrap, kafka_ca_file=broker.ca_file, **msk)
        )
