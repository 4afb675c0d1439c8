"""The producer and the examples, on real Kafka and with the real openai SDK."""

import asyncio
import json
import os
import runpy
import socket
import sys
import threading
from pathlib import Path

import openai
import pytest
from aiohttp import web
from pydantic import BaseModel

from bsdetector.demo.broker import LocalKafka
from bsdetector.errors import BsdetectorError
from bsdetector.inputs import read_record
from bsdetector.kafka.producer import Producer
from bsdetector.settings import Settings
from tests.support.cluster import Cluster

ROOT = Path(__file__).parents[2]
RESPONSES = json.loads((ROOT / "tests/inputs/payloads/responses.json").read_bytes())
REQUEST = {"model": "m", "messages": [{"role": "user", "content": "Capital of Norway?"}]}


@pytest.fixture
async def topics(kafka, tmp_path):
    cluster = Cluster(kafka.bootstrap, tmp_path)
    await cluster.create_topics()
    yield cluster
    await cluster.close()


@pytest.fixture
def silent_broker():
    """An address that takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"127.0.0.1:{server.getsockname()[1]}"


async def published(topics, count):
    await topics.events("responses", count)
    records = await topics.records("responses")
    return [read_record(record.value, fallback_id="none").results[0] for record in records]


async def python(*arguments, bootstrap, **variables):
    variables = {f"BSDETECTOR_{name.upper()}": value for name, value in variables.items()}
    variables |= {"BSDETECTOR_KAFKA_BOOTSTRAP": bootstrap}
    return await asyncio.create_subprocess_exec(
        sys.executable, *arguments, env=os.environ | variables, stdout=asyncio.subprocess.PIPE
    )


async def test_a_call_is_copied_at_once_without_its_headers(topics, llm):
    llm.reply = lambda call: {"message": {"role": "assistant", "content": "Oslo"}, "finish_reason": "stop"}
    client = openai.OpenAI(base_url=llm.url, api_key="k")
    messages = list(REQUEST["messages"])
    request = {"model": "m", "messages": messages, "tools": openai.omit, "extra_headers": {"X-Key": "secret"}}
    with Producer(topics.settings()) as producer:
        completion = client.chat.completions.create(**request)
        assert producer.publish(request, completion, labels={"app": "atlas"}) == completion.id
        messages += [completion.choices[0].message, {"role": "user", "content": "Sure? \ud83d"}]
        assert producer.publish(request, "Yes", id="second", traceparent="00-ab-cd-01") == "second"
        assert producer.flush(60)
    first, second = await published(topics, 2)
    assert (first.messages, first.response, first.labels) == (REQUEST["messages"], "Oslo", {"app": "atlas"})
    assert second.messages[1:] == [
        {"role": "assistant", "content": "Oslo"},
        {"role": "user", "content": "Sure? \ufffd"},
    ]
    assert (second.id, second.traceparent) == ("second", "00-ab-cd-01")
    records = await topics.records("responses")
    assert [record.key for record in records] == [completion.id.encode(), b"second"]
    assert b"secret" not in records[0].value
    assert (producer.sent, producer.queued, producer.dropped) == (2, 0, 0)


async def test_parsed_and_streamed_answers(topics, llm):
    class City(BaseModel):
        name: str

    def reply(call):
        if not call.body.get("stream"):
            return '{"name": "Oslo"}'
        chunks = [{"id": "s", "choices": [{"index": 0, "delta": {"content": text}}]} for text in ("Os", "lo")]
        body = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"
        return web.Response(text=body, content_type="text/event-stream")

    llm.reply = reply
    client = openai.OpenAI(base_url=llm.url, api_key="k")
    with Producer(topics.settings()) as producer:
        request = REQUEST | {"response_format": City}
        producer.publish(request, client.chat.completions.parse(**request))
        stream = client.chat.completions.create(**REQUEST, stream=True)
        assert producer.publish(REQUEST, stream) is None
        streamed_id = producer.publish(REQUEST, list(stream))  # the refused stream is still whole
        assert producer.flush(60)
    parsed, streamed = await published(topics, 2)
    assert parsed.response == '{"name": "Oslo"}'
    assert parsed.response_format["json_schema"]["schema"]["required"] == ["name"]
    assert (streamed.id, streamed.response) == (streamed_id, "Oslo")


async def test_many_threads_lose_nothing_and_a_huge_record_stops_nothing(topics):
    def publish(thread):
        for number in range(300):
            producer.publish(REQUEST, "Oslo", id=f"{thread}-{number}")

    with Producer(topics.settings()) as producer:
        producer.publish(REQUEST, "x" * 2_000_000)
        await asyncio.gather(*(asyncio.to_thread(publish, thread) for thread in range(4)))
        assert producer.flush(60)
    assert (producer.sent, producer.dropped) == (1200, 1)
    assert len({event.id for event in await published(topics, 1200)}) == 1200


def test_a_silent_broker_fills_the_queue_and_no_more(silent_broker, caplog):
    producer = Producer(Settings(kafka_bootstrap=silent_broker), max_queued_bytes=10_000)
    ids = [producer.publish(REQUEST, "Oslo") for _ in range(1000)]
    queued = sum(id is not None for id in ids)
    assert 40 < queued < 70
    assert (producer.queued, producer.dropped, producer.flush(0.01)) == (queued, 1000 - queued, False)
    assert 1 <= caplog.text.count("the queue is full") <= 10
    producer.close(0)
    assert (producer.sent, producer.queued, producer.dropped) == (0, 0, 1000)
    assert producer.publish(REQUEST, "Oslo") is None
    for thread in threading.enumerate():
        if thread.name == "bsdetector-producer":
            thread.join(30)
            assert not thread.is_alive()


@pytest.mark.parametrize("request_", [None, 7, {"messages": [object()]}, {"messages": iter("ab")}])
def test_misuse_is_counted_and_never_raises(silent_broker, request_):
    producer = Producer(Settings(kafka_bootstrap=silent_broker))
    assert producer.publish(request_, "Oslo") is None
    assert producer.dropped == 1


def test_a_wrong_setting_shows_at_start_up(silent_broker, tmp_path):
    (tmp_path / "ca.pem").write_text("not a certificate")
    with pytest.raises(BsdetectorError, match="CA_FILE"):
        Producer(Settings(kafka_bootstrap=silent_broker, kafka_ca_file=tmp_path / "ca.pem"))


async def test_the_queue_outlasts_the_broker(machine, tmp_path):
    with LocalKafka(machine.cache_dir, maven_url=machine.maven_url) as broker:
        topics = Cluster(broker.bootstrap, tmp_path)
        await topics.create_topics()
        with Producer(topics.settings()) as connected, Producer(topics.settings()) as late:
            connected.publish(REQUEST, "Oslo", id="before")
            assert connected.flush(60)
            broker.kill()
            connected.publish(REQUEST, "Oslo", id="during")
            late.publish(REQUEST, "Oslo", id="never connected")
            assert not connected.flush(0.5)
            broker.start()
            assert connected.flush(90) and late.flush(90)
        assert {event.id for event in await published(topics, 3)} == {"before", "during", "never connected"}
        await topics.close()


FORKING_APP = """
import os, sys
from bsdetector.kafka.producer import Producer
from bsdetector.settings import Settings
producer = Producer()
producer.publish({"input": "Capital?"}, "Oslo", id="before")
producer.flush(60)
if not (child := os.fork()):
    producer.publish({"input": "Capital?"}, "Oslo", id="child")
    producer.flush(60)
    Producer(Settings(kafka_bootstrap=sys.argv[1])).publish({"input": "Capital?"}, "Oslo")
    sys.exit()
status = os.waitpid(child, 0)[1]
producer.publish({"input": "Capital?"}, "Oslo", id="parent")
sys.exit(status)
"""


async def test_a_fork_publishes_too_and_an_exit_flushes_but_does_not_hang(topics, silent_broker):
    options = {"bootstrap": topics.bootstrap, "topic_responses": topics.topic("responses")}
    app = await python("-c", FORKING_APP, silent_broker, **options)
    assert await app.wait() == 0
    assert sorted(event.id for event in await published(topics, 3)) == ["before", "child", "parent"]


@pytest.fixture
def example(llm, monkeypatch, capsys):
    """Runs an example as a script, in this process. Gives its output and its producer."""

    async def run(name, question, bootstrap, topic="llm.responses"):
        monkeypatch.setenv("OPENAI_BASE_URL", llm.url)
        monkeypatch.setenv("OPENAI_API_KEY", "k")
        monkeypatch.setenv("BSDETECTOR_KAFKA_BOOTSTRAP", bootstrap)
        monkeypatch.setenv("BSDETECTOR_TOPIC_RESPONSES", topic)
        monkeypatch.setattr(sys, "argv", [name, question])
        names = await asyncio.to_thread(runpy.run_path, str(ROOT / "examples" / name), run_name="__main__")
        return capsys.readouterr().out.strip(), names["producer"]

    return run


@pytest.mark.parametrize("name", ["publish.py", "publish_async.py"])
async def test_the_examples_publish(topics, llm, example, name):
    answer = RESPONSES["response"]["output"][1]["content"][0]["text"]
    llm.reply = lambda call: answer if "messages" in call.body else web.json_response(RESPONSES["response"])
    printed, producer = await example(name, "Who ships it?", topics.bootstrap, topics.topic("responses"))
    producer.close(60)
    assert printed == answer
    [event] = await published(topics, 1)
    assert (event.model, event.response, event.labels) == ("gpt-4o-mini", answer, {"app": "example"})
    assert event.messages[-1] == {"role": "user", "content": "Who ships it?"}


async def test_the_example_answers_with_no_broker(silent_broker, llm, example):
    llm.reply = lambda call: "Oslo"
    printed, producer = await example("publish.py", "Capital?", silent_broker)
    producer.close(0)
    assert (printed, producer.dropped) == ("Oslo", 1)


async def test_the_subscriber_drops_duplicates(topics):
    sure = {"id": "a", "status": "scored", "confidence": 0.9, "alert": False}
    doubtful = {"id": "b", "status": "partial", "confidence": 0.25, "alert": True}
    empty = {"id": "c", "status": "unscored", "confidence": None, "reason": "empty"}
    await topics.send(sure, doubtful, sure | {"confidence": 0.8}, empty, kind="confidence")
    options = {"bootstrap": topics.bootstrap, "topic_confidence": topics.topic("confidence")}
    subscriber = await python(ROOT / "examples/subscribe.py", **options)
    try:
        lines = [(await subscriber.stdout.readline()).decode().strip() for _ in range(3)]
    finally:
        subscriber.kill()
        await subscriber.wait()
    assert lines == ["a 0.90", "b 0.25 ALERT", "c unscored: empty"]
