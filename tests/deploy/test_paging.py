"""From wrong answers to a page: the chart's workers and rules on real Kafka, Prometheus and Alertmanager."""

import asyncio
import itertools
import json
import os
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import aiohttp
import pytest
import standardwebhooks

from bsdetector.demo.broker.ports import free_ports
from tests.support.chart import pods, render, variables
from tests.support.cluster import Cluster, response
from tests.support.monitoring import RULES, panel_queries
from tests.support.secure_kafka import secure_kafka
from tests.support.tools import running, tool
from tests.support.waiting import until
from tests.support.webhook import Webhook

STAGES = ("sampler", "nli", "combiner", "notifier")
SIGNING_SECRET = "whsec_c2lnbmluZy1zZWNyZXQ="
WRONG = 30
STRIMZI_JAAS = (
    "org.apache.kafka.common.security.scram.ScramLoginModule required "
    'username="{0.user}" password="{0.password}";'
)
NEEDS_OTHER_TRAFFIC = ("offset 1d", "_parked", "_http_", "_exports", "_skipped")


@pytest.fixture
def broker(machine, tmp_path):
    with secure_kafka(machine.cache_dir, tmp_path) as broker:
        yield broker


@pytest.fixture
async def world(broker, tmp_path):
    """The topics through the plain listener, an HTTP client, and two receivers."""
    cluster = Cluster(broker.bootstrap, tmp_path)
    async with aiohttp.ClientSession() as http, Webhook() as chat, Webhook() as pager:
        yield cluster, http, chat, pager
    await cluster.close()


def chart_values(broker, cluster, llm, nli_folder, ports):
    """The workers share one machine, so each has a loopback port of its own."""
    shared = {name: value for name, value in cluster.values.items() if name != "kafka_bootstrap"}
    return {
        "kafka": {
            "bootstrap": broker.sasl_bootstrap,
            "sasl": {"mechanism": "SCRAM-SHA-512", "existingSecret": "user"},
            "tls": {"caSecret": "ca"},
        },
        "llm": {"baseUrl": llm.url},
        "webhook": {"existingSecret": "webhook"},
        "settings": {
            **shared,
            "nli_model": str(nli_folder),
            "http_host": "127.0.0.1",
            "webhook_interval": 1,
            "metric_labels": ["app"],
            "prices": {"*": {"input": 1, "output": 2}},
        },
        "stages": {stage: {"settings": {"http_port": port}} for stage, port in ports.items()},
        "prometheusRule": {"enabled": True, "alerts": {"BsdetectorLowConfidence": {"for": "1s"}}},
    }


def start_pod(stage, pod, secrets, folder):
    """With the rendered command and variables. The only other one is where Python finds this checkout."""
    (container,) = pod["containers"]
    command = [Path(sys.executable).with_name(*container["command"]), *container["args"]]
    return running(
        command,
        folder / f"{stage}.log",
        env=variables(pod, secrets, folder) | {"PYTHONPATH": os.environ.get("PYTHONPATH", "")},
    )


def start_alertmanager(port, pager, folder):
    route = {"receiver": "pager", "group_by": ["alertname"], "group_wait": "0s"}
    receiver = {"name": "pager", "webhook_configs": [{"url": pager.url}]}
    (folder / "alertmanager.json").write_text(json.dumps({"route": route, "receivers": [receiver]}))
    flags = ["--config.file=alertmanager.json", "--storage.path=silences", "--cluster.listen-address="]
    command = [tool("alertmanager"), *flags, f"--web.listen-address=127.0.0.1:{port}"]
    return running(command, folder / "alertmanager.log", cwd=folder)


def start_prometheus(port, alertmanager_port, worker_ports, rules, folder):
    workers = {"targets": [f"127.0.0.1:{port}" for port in worker_ports], "labels": {"namespace": "llm"}}
    config = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": ["rules.json"],
        "scrape_configs": [{"job_name": "bsdetector", "static_configs": [workers]}],
        "alerting": {
            "alertmanagers": [{"static_configs": [{"targets": [f"127.0.0.1:{alertmanager_port}"]}]}]
        },
    }
    (folder / "rules.json").write_text(json.dumps(rules))
    (folder / "prometheus.json").write_text(json.dumps(config))
    flags = ["--config.file=prometheus.json", "--storage.tsdb.path=series", "--rules.alert.resend-delay=1s"]
    command = [tool("prometheus"), *flags, f"--web.listen-address=127.0.0.1:{port}"]
    return running(command, folder / "prometheus.log", cwd=folder)


async def get(http, port, path, **parameters):
    """The JSON of a 200, or else None."""
    try:
        async with http.get(f"http://127.0.0.1:{port}{path}", params=parameters) as reply:
            return await reply.json() if reply.status == 200 else None
    except aiohttp.ClientConnectionError:
        return None


async def test_a_burst_of_wrong_answers_pages(broker, world, llm, nli_folder, tmp_path):
    cluster, http, chat, pager = world
    prometheus, alertmanager, *worker_ports = free_ports(6)
    objects = render(
        chart_values(broker, cluster, llm, nli_folder, dict(zip(STAGES, worker_ports, strict=True)))
    )
    secrets = {
        "user": {"password": broker.password, "sasl.jaas.config": STRIMZI_JAAS.format(broker)},
        "ca": {"ca.crt": broker.ca_file.read_text()},
        "bsdetector-llm": {"OPENAI_API_KEY": "sk-from-the-secret"},
        "webhook": {"url": chat.url, "secret": SIGNING_SECRET},
    }
    rules = objects["PrometheusRule"]["bsdetector"]["spec"]

    async def query(text):
        answer = await get(http, prometheus, "/api/v1/query", query=text)
        return answer and answer["data"]["result"]

    async def probes_pass():
        containers = [pod["containers"][0] for pod in pods(objects).values()]
        probes = [
            get(http, container["ports"][0]["containerPort"], container[f"{kind}Probe"]["httpGet"]["path"])
            for container in containers
            for kind in ("startup", "liveness", "readiness")
        ]
        return None not in await asyncio.gather(*probes)

    with ExitStack() as stack:
        workers = [stack.enter_context(start_pod(*pod, secrets, tmp_path)) for pod in pods(objects).items()]
        stack.enter_context(start_alertmanager(alertmanager, pager, tmp_path))
        stack.enter_context(start_prometheus(prometheus, alertmanager, worker_ports, rules, tmp_path))
        await until(probes_pass, "the chart's probes", 180)

        await cluster.send(*(response(f"right-{n}", model="sound") for n in range(25)))
        await until(lambda: query('model_status:bsdetector_responses:increase10m{model="sound"} == 25'))
        assert not await query('ALERTS{alertname="BsdetectorLowConfidence"}')

        llm.reply = lambda call: "Verdict: B" if call.kind == "reflection" else "Final answer: Oslo"
        fields = {"model": "broken", "response": "It is Paris.", "labels": {"app": "billing"}}
        wrong = [response(f"wrong-{n}", **fields) for n in range(WRONG)]
        await cluster.send(*wrong, response("silent", response=""), b"not json")
        await until(lambda: len(pager.accepted) >= 2, "two pages")
        await until(
            lambda: sum(post.json["count"] for post in chat.accepted) == WRONG, "the notifier's posts"
        )
        for title, text in panel_queries():
            if not any(mark in text for mark in NEEDS_OTHER_TRAFFIC):
                await until(partial(query, text), f"data in the panel {title}", 30)

        for worker in workers:
            worker.terminate()
        assert [await asyncio.to_thread(worker.wait, 45) for worker in workers] == [0] * len(STAGES)

    pages = {post.json["groupLabels"]["alertname"]: post.json["alerts"] for post in pager.accepted}
    assert set(pages) == {"BsdetectorLowConfidence", "BsdetectorDeadLetters"}
    (page,) = pages["BsdetectorLowConfidence"]
    assert (page["status"], page["labels"]["severity"]) == ("firing", "critical")
    assert "% of the responses by broken for billing" in page["annotations"]["description"]

    verifier = standardwebhooks.Webhook(SIGNING_SECRET)
    posted = [id for post in chat.accepted for id in verifier.verify(post.body, post.headers)["ids"]]
    assert sorted(posted) == sorted(event["id"] for event in wrong)
    assert {call.headers["Authorization"] for call in llm.calls} == {"Bearer sk-from-the-secret"}


def in_seconds(rules):
    """The rules with ten seconds in place of an hour."""
    text = json.dumps([rule for rule in rules if rule.get("alert") != "BsdetectorStageMissing"])
    for real, short in {
        "[7d:1h] offset 1h": "[1680s:10s] offset 10s",
        "[1h]": "[10s]",
        '"5m"': '"2s"',
    }.items():
        text = text.replace(real, short)
    return {"groups": [{"name": "bsdetector", "rules": json.loads(text)}]}


@pytest.mark.long
async def test_of_three_applications_only_the_one_that_got_worse_pages(cluster, tmp_path):
    prometheus, alertmanager = free_ports(2)
    worker = await cluster.start("all", metric_labels=["app"], reflections=0).ready()
    wrong_in_twenty, numbers = {"billing": 2, "search": 2, "support": 4}, itertools.count()

    async def traffic():
        while True:
            rows = [
                response(
                    next(numbers), response="5" if n < wrong else "4", samples=["4"] * 5, labels={"app": app}
                )
                for app, wrong in wrong_in_twenty.items()
                for n in range(20)
            ]
            await asyncio.gather(cluster.send(*rows), asyncio.sleep(1))

    async def has_a_past():
        answer = await get(http, prometheus, "/api/v1/query", query="app:bsdetector_scored:past7d > 400")
        return answer and len(answer["data"]["result"]) == 3

    async with aiohttp.ClientSession() as http, Webhook() as pager:
        with (
            start_alertmanager(alertmanager, pager, tmp_path),
            start_prometheus(prometheus, alertmanager, [worker.port], in_seconds(RULES), tmp_path),
        ):
            feeding = asyncio.create_task(traffic())
            try:
                await until(has_a_past, "a past for each application", 180)
                assert pager.accepted == []
                wrong_in_twenty["billing"] *= 3
                await until(lambda: pager.accepted, "a page")
                await asyncio.sleep(5)
            finally:
                feeding.cancel()
    pages = [alert["labels"] for post in pager.accepted for alert in post.json["alerts"]]
    assert {(page["alertname"], page["app"]) for page in pages} == {("BsdetectorAlertShareRise", "billing")}
