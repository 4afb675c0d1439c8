"""The workers through a real LiteLLM proxy with its cache on. Opt-in: it needs `litellm` on PATH."""

import json
import os
import shutil
import subprocess
import urllib.request
from pathlib import Path

import pytest
from aiohttp import web

from bsdetector.demo.broker.ports import free_ports
from bsdetector.pipeline.protocols import Down
from tests.support.billing import long_text
from tests.support.cluster import response
from tests.support.sampling import sample
from tests.support.servers import listening
from tests.support.waiting import until

KEY = "sk-a-key-for-this-test-alone"
LOCAL = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")
OFFLINE = {f"LITELLM_LOCAL_{name}": "True" for name in LOCAL} | {"LITELLM_TELEMETRY_DISABLED": "true"}


@pytest.fixture
async def litellm(llm):
    """The base URL of a proxy that sends `m` and `claude` on to `llm`, each in its provider's form."""
    assert shutil.which("litellm"), "put litellm on PATH: pip install 'litellm[proxy]' in a venv of its own"
    models = {
        "m": ("openai/m", llm.url),
        "claude": ("anthropic/claude-sonnet-4-5", llm.url.removesuffix("/v1")),
    }
    config = {
        "model_list": [
            {"model_name": name, "litellm_params": {"model": model, "api_base": url, "api_key": "none"}}
            for name, (model, url) in models.items()
        ],
        "litellm_settings": {"cache": True, "cache_params": {"type": "local"}, "telemetry": False},
        "general_settings": {"master_key": KEY},
    }
    Path("litellm.yaml").write_text(json.dumps(config))
    [port] = free_ports(1)
    command = ["litellm", "--config", "litellm.yaml", "--host", "127.0.0.1", "--port", str(port)]
    with (
        open("litellm.log", "wb") as log,
        subprocess.Popen(command, env=os.environ | OFFLINE, stdout=log, stderr=log) as proxy,
    ):
        try:
            await until(lambda: proxy.poll() is not None or listening(port), "LiteLLM to listen", 400)
            assert proxy.poll() is None, Path("litellm.log").read_text()
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            proxy.terminate()


def ask(url):
    body = json.dumps({"model": "m", "messages": [{"role": "user", "content": "Hello"}]}).encode()
    headers = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"}
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(urllib.request.Request(f"{url}/chat/completions", body, headers)) as reply:
        return json.load(reply)["choices"][0]["message"]["content"]


@pytest.mark.long
@pytest.mark.timeout(900)
async def test_through_litellms_cache_five_samples_differ_and_its_400_is_an_outage(cluster, llm, litellm):
    def never_the_same(call):
        text = "Verdict: A" if call.kind == "reflection" else f"Final answer: {len(llm.calls)}"
        if not call.path.endswith("/messages"):
            return [text]
        usage = {"input_tokens": 50, "output_tokens": 5, "cache_read_input_tokens": 1200}
        message = {"id": f"msg_{len(llm.calls)}", "type": "message", "role": "assistant", "model": call.model}
        content = [{"type": "text", "text": text}]
        return web.json_response(message | {"content": content, "stop_reason": "end_turn", "usage": usage})

    llm.reply = never_the_same
    assert ask(litellm) == ask(litellm), "the proxy's cache is on"

    worker = cluster.start("all", openai_base_url=litellm, openai_api_key=KEY)
    rows = [response("a", response="7"), response("b", response="7")]
    rows.append(response("c", response="7", model="claude", prompt=long_text("Notes", 1200)))
    for count, row in enumerate(rows, 1):
        await cluster.send(row)
        results = await cluster.events("confidence", count, seconds=300)
    assert [(event["status"], event["flags"]) for event in results] == [("scored", [])] * 3
    assert len({reply["answer"] for event in results for reply in event["samples"]}) == 15
    assert results[2]["usage"] | {"cost": 0} == {
        "calls": 7,
        "prompt_tokens": 7 * 1250,
        "completion_tokens": 7 * 5,
        "cached_tokens": 7 * 1200,
        "cache_write_tokens": 0,
        "cost": 0,
    }
    for call in llm.calls[-7:]:
        assert ["cache_control" in part for part in call.body["messages"][0]["content"]] == [True, False]
    await worker.ready()

    # With no database, LiteLLM answers any other key than its own with a 400.
    with pytest.raises(Down, match="HTTP 400"):
        await sample(
            None, {"openai_base_url": litellm, "openai_api_key": "sk-other", "wait_out_outages": False}
        )
