"""Machines with no network: the hub's client is told that it is offline, and has an empty cache."""

import json
import subprocess
import sys

import pytest

from tests.conftest import SMALL_NLI_MODEL
from tests.support.processes import environment
from tests.support.rows import write_rows

SHORT = {"id": "short", "prompt": "Capital of Norway?", "response": "Oslo", "samples": ["Bergen"]}
GROUNDED = {
    "id": "g",
    "prompt": "How long?",
    "response": "It takes six days.",
    "context": ["It takes two days."],
}


def run(*arguments, **variables):
    command = [sys.executable, "-m", "bsdetector", *map(str, arguments)]
    return subprocess.run(command, env=variables, capture_output=True, text=True, check=False)


@pytest.fixture
def offline(tmp_path):
    def score(row, **settings):
        own = {"cache_dir": tmp_path / "cache", "samples": len(row.get("samples", ())), "reflections": 0}
        hub = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
        return run("score", write_rows("rows.jsonl", [row]), **environment(own | settings) | hub)

    return score


def test_an_nli_folder_alone_scores_short_answers_and_grounding_says_what_to_do(offline, nli_folder):
    assert json.loads(offline(SHORT, nli_model=nli_folder).stdout)["alert"]
    stopped = offline(GROUNDED, nli_model=nli_folder)
    assert (stopped.returncode, stopped.stdout) == (1, "")
    assert "`bsdetector export -o DIR`" in stopped.stderr


def test_grounding_needs_no_nli_model_and_a_plan_can_name_the_checker(offline, checker_folder):
    plans = json.dumps({"labels.app=shop": {"checker_model": str(checker_folder)}})
    for settings in ({"checker_model": checker_folder}, {"plans": plans}):
        result = json.loads(offline(GROUNDED | {"labels": {"app": "shop"}}, **settings).stdout)
        assert result["alert"] and result["versions"]["checker"].startswith("bsdetector-checker-")


@pytest.mark.long
def test_one_exported_folder_serves_for_both_models(offline, tmp_path):
    folder = tmp_path / "models"
    done = run("export", "--nli-model", SMALL_NLI_MODEL, "-o", folder, **environment({"nli_device": "cpu"}))
    assert (done.returncode, done.stdout) == (0, f"{folder}\n"), done.stderr
    for row, name in ((SHORT, "nli_model"), (GROUNDED, "nli_model"), (GROUNDED, "checker_model")):
        assert json.loads(offline(row, **{name: folder}).stdout)["alert"]
