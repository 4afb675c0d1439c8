import json
import signal
import subprocess
from importlib.metadata import version
from pathlib import Path

import pytest

from bsdetector.demo.broker.ports import free_ports
from bsdetector.demo.run import RESPONSES
from tests.conftest import SMALL_NLI_MODEL
from tests.support.cluster import response
from tests.support.fake_llm import error
from tests.support.forked import bsdetector
from tests.support.processes import COMMAND, environment
from tests.support.waiting import until


def test_version():
    assert (
        subprocess.check_output([*COMMAND, "--version"], text=True) == f"bsdetector {version('bsdetector')}\n"
    )


def test_a_sampler_with_no_endpoint_refuses_to_start():
    done = bsdetector("worker", "all", kafka_bootstrap=f"127.0.0.1:{free_ports(1)[0]}")
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert "OPENAI_BASE_URL" in done.stderr


def test_a_worker_that_may_not_create_topics_names_the_missing_ones(cluster):
    done = bsdetector("worker", "combiner", "--no-create-topics", "--port", 0, **cluster.values)
    assert done.returncode == 1
    assert cluster.topic("scored") in done.stderr


async def test_a_worker_waits_for_a_broker_that_is_away(cluster):
    worker = cluster.start("combiner", kafka_bootstrap=f"127.0.0.1:{free_ports(1)[0]}")
    await until(lambda: "cannot reach Kafka" in worker.get("/readyz")[1])
    assert worker.get("/healthz")[0] == 200
    assert await worker.terminate() == 0


@pytest.mark.parametrize("command", [["send", "-"], ["watch"], ["replay"]])
def test_other_commands_say_that_it_is_away(command):
    done = bsdetector(*command, "--bootstrap", f"127.0.0.1:{free_ports(1)[0]}", stdin="")
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert "bsdetector kafka" in done.stderr


async def test_kafka_send_and_watch(cluster):
    [port] = free_ports(1)
    broker = subprocess.Popen(
        [*COMMAND, "kafka", "--port", str(port)], stdout=subprocess.PIPE, env=environment({})
    )
    try:
        assert f"127.0.0.1:{port}".encode() in broker.stdout.readline()
        cluster.values |= {"kafka_bootstrap": f"127.0.0.1:{port}", "topic_partitions": 3}
        rows = [
            response("a", gold=["Oslo"]),
            response("b", response="Bergen"),
            response("c", response="x" * 2**20),
        ]
        Path("in.jsonl").write_text("\n".join(map(json.dumps, rows)))
        sent = bsdetector("send", "in.jsonl", **cluster.values)
        assert sent.returncode == 1
        assert "response c: " in sent.stderr
        assert "Sent 2 " in sent.stderr

        cluster.start("all")
        results = bsdetector("watch", "--count", 2, **cluster.values).stdout.splitlines()
        alerts = bsdetector("watch", "--alerts", "--count", 1, **cluster.values).stdout
        assert {event["id"]: event["alert"] for event in map(json.loads, results)} == {"a": False, "b": True}
        assert json.loads(alerts)["id"] == "b"
    finally:
        broker.send_signal(signal.SIGTERM)
        assert broker.wait() == 0


def knows_two_things(call):
    return (
        "Verdict: A"
        if call.kind == "reflection"
        else f"Final answer: {'Paris' if 'France' in call.text else '5'}"
    )


@pytest.mark.parametrize("with_kafka", [True, False])
def test_the_demo_uses_the_configured_llm_and_no_configured_cluster(
    llm, nli_folder, checker_folder, tmp_path, with_kafka
):
    llm.reply = knows_two_things
    nowhere = f"127.0.0.1:{free_ports(1)[0]}"
    settings = {
        "openai_base_url": llm.url,
        "nli_model": nli_folder,
        "kafka_bootstrap": nowhere,
        "kafka_tls": True,
    }
    if not with_kafka:
        settings |= {"cache_dir": tmp_path, "checker_model": checker_folder, "maven_url": f"http://{nowhere}"}
    done = bsdetector("demo", "--model", "mine", **settings)

    assert done.returncode == 0, done.stderr
    assert ("Kafka is up" in done.stderr, "in this process" in done.stderr) == (with_kafka, not with_kafka)
    assert all(example.id in done.stdout for example in RESPONSES)
    assert "ALERT wrong-2" in done.stdout
    assert "ALERT right-1" not in done.stdout
    assert [call.model for call in llm.calls] == ["mine"] * 3 * len(RESPONSES)


def test_the_demo_does_not_wait_for_ever_on_a_bad_key(llm, nli_folder):
    llm.reply = lambda call: error(401)
    done = bsdetector("demo", openai_base_url=llm.url, nli_model=nli_folder)
    assert done.returncode == 1
    assert "refused the API key" in done.stderr.splitlines()[-1]


@pytest.mark.long
def test_the_demo_with_the_embedded_model():
    done = bsdetector("demo")
    assert done.returncode == 0, done.stderr
    assert "only for trying things out" in done.stderr
    assert " ok " in done.stdout
    assert "ALERT" in done.stdout


def test_export_prints_the_cached_folder_and_refuses_a_folder_with_other_files(nli_folder, tmp_path):
    model = ["--nli-model", SMALL_NLI_MODEL, "--precision", "int8"]
    assert bsdetector("export", *model, nli_device="cpu").stdout == f"{nli_folder}\n"

    (tmp_path / "notes.txt").write_text("mine")
    refused = bsdetector("export", *model, "-o", tmp_path, nli_device="cpu")
    assert (refused.returncode, (tmp_path / "notes.txt").read_text()) == (1, "mine")
    assert "holds other files" in refused.stderr
