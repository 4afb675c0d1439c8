"""The pipeline against a real Ollama that serves SmolLM2. Opt-in: it needs `ollama` on PATH."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download

from bsdetector.demo.broker.ports import free_ports
from tests.support.cluster import response
from tests.support.servers import listening
from tests.support.waiting import until

MODELFILE = '''FROM {folder}
TEMPLATE """{{{{ range .Messages }}}}<|im_start|>{{{{ .Role }}}}
{{{{ .Content }}}}<|im_end|>
{{{{ end }}}}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
'''


@pytest.fixture
async def ollama(tmp_path):
    """The base URL of a server with the model `smollm2`."""
    assert shutil.which("ollama"), "put ollama on PATH: conda-forge has it as 'ollama=*=cpu*'"
    weights = snapshot_download(
        "HuggingFaceTB/SmolLM2-360M-Instruct", allow_patterns=["*.json", "*.safetensors"]
    )
    folder = shutil.copytree(weights, tmp_path / "weights")  # Ollama does not follow the cache's links.
    Path("Modelfile").write_text(MODELFILE.format(folder=folder))
    [port] = free_ports(1)
    env = os.environ | {"OLLAMA_HOST": f"127.0.0.1:{port}", "HOME": str(tmp_path), "OLLAMA_NO_CLOUD": "1"}
    with (
        open("ollama.log", "wb") as log,
        subprocess.Popen(["ollama", "serve"], env=env, stdout=log, stderr=log) as server,
    ):
        try:
            await until(lambda: listening(port), "Ollama to listen")
            subprocess.run(
                ["ollama", "create", "smollm2", "-f", "Modelfile"], env=env, check=True, capture_output=True
            )
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


@pytest.mark.long
@pytest.mark.timeout(1800)
async def test_a_right_answer_agrees_with_ollamas_samples_more_than_a_wrong_one(cluster, ollama):
    question = {"model": "smollm2", "prompt": "What is the capital of France?"}
    await cluster.send(
        response("right", response="Paris", **question), response("wrong", response="Lisbon", **question)
    )
    # Ollama answers one call at a time, and a call's timeout includes its wait there.
    worker = cluster.start(
        "all", openai_base_url=ollama, max_calls_in_flight=2, llm_timeout=600, max_tokens=300, temperature=0.4
    )

    results = {event["id"]: event for event in await cluster.events("confidence", 2, seconds=1500)}
    print(results)
    assert results["right"]["observed_consistency"] > results["wrong"]["observed_consistency"]
    assert results["wrong"]["alert"]
    for event in results.values():
        # Ollama ignores `n`, so each sample is a call of its own.
        assert event["usage"]["calls"] >= 7
        assert event["usage"]["completion_tokens"] > 0
        assert "usage_estimated" not in event["flags"]
    assert worker.metric("bsdetector_llm_calls_total", outcome="ok") == sum(
        e["usage"]["calls"] for e in results.values()
    )
