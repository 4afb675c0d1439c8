"""Real parts for every test: Apache Kafka, an exported DeBERTa, the checker, and an HTTP LLM on loopback."""

import os
from types import SimpleNamespace

import pytest

from bsdetector.demo.broker import LocalKafka
from bsdetector.settings import Settings
from nli_onnx import DEFAULT_CHECKER, Batcher, Check, Checker, Engine, resolve_checker, resolve_model
from tests.support.cluster import Cluster
from tests.support.fake_llm import FakeLlm

SMALL_NLI_MODEL = "cross-encoder/nli-deberta-v3-xsmall"
_KEPT = ("BSDETECTOR_CACHE_DIR", "BSDETECTOR_MAVEN_URL")


@pytest.fixture(autouse=True)
def _own_settings(monkeypatch, tmp_path):
    """No test sees the developer's keys, cluster or `.env`."""
    for name in list(os.environ):
        if name.upper().startswith(("BSDETECTOR_", "OPENAI_", "AZURE_OPENAI_")) and name not in _KEPT:
            monkeypatch.delenv(name)
    monkeypatch.setenv("BSDETECTOR_REUSE_SECONDS", "0")  # Tests send identical responses, and count calls.
    monkeypatch.setenv("BSDETECTOR_UNFINISHED_DIR", str(tmp_path / "unfinished"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def machine():
    """The settings that say where this machine keeps and fetches things."""
    return Settings(_env_file=None)


@pytest.fixture(scope="session")
def checker_folder(machine):
    return resolve_checker(DEFAULT_CHECKER, cache_dir=machine.models_dir, precision="int8", device="cpu")


@pytest.fixture(scope="session")
def checker(checker_folder):
    return Checker(checker_folder, device="cpu", threads=1)


@pytest.fixture(scope="session")
def nli_folder(machine, checker_folder):
    """The checker is in the cache by then, so that no process which a test waits for has to export it."""
    return resolve_model(SMALL_NLI_MODEL, cache_dir=machine.models_dir, precision="int8", device="cpu")


@pytest.fixture(scope="session")
def engine(nli_folder):
    return Engine(nli_folder, device="cpu", threads=1)


@pytest.fixture
async def nli(engine, checker):
    """Takes pairs for the NLI model, or checks for the checker."""
    async with Batcher(engine) as pairs, Batcher(checker) as checks:
        yield SimpleNamespace(
            predict=lambda some: (checks if isinstance(some[0], Check) else pairs).predict(some)
        )


@pytest.fixture(scope="session")
def kafka(machine):
    """A broker of its own, or the running one that TEST_KAFKA_BOOTSTRAP names, which saves its start."""
    if running := os.environ.get("TEST_KAFKA_BOOTSTRAP"):
        yield SimpleNamespace(bootstrap=running)
        return
    with LocalKafka(machine.cache_dir, maven_url=machine.maven_url) as broker:
        yield broker


@pytest.fixture
def llm():
    with FakeLlm() as server:
        yield server


@pytest.fixture
async def cluster(kafka, llm, nli_folder, tmp_path):
    """Its workers use `llm` and `nli_folder`."""
    cluster = Cluster(
        kafka.bootstrap, tmp_path, openai_base_url=llm.url, nli_model=str(nli_folder), nli_device="cpu"
    )
    yield cluster
    await cluster.close()
