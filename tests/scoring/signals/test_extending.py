import os
import subprocess
from pathlib import Path

import pytest

from tests.support.cluster import response
from tests.support.processes import COMMAND, environment
from tests.support.rows import read_lines, write_rows

ROW = response("r", response="Oslo!", samples=["!olsO"], correct=True)
COUNTS = {"samples": 1, "reflections": 0}


@pytest.fixture(autouse=True)
def _toy_in_every_process(monkeypatch, tmp_path):
    (tmp_path / "sitecustomize.py").write_text((Path(__file__).parents[2] / "support" / "toy.py").read_text())
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)


def check(event):
    assert event["signals"] == {"consistency": 1, "calm": 0.25}
    assert event["samples"][0]["match"]
    assert (event["confidence"], event["alert"]) == (0.5, True)
    assert "calm 0.25" in event["explanation"]


@pytest.mark.parametrize("command", ["score", "evaluate"])
def test_a_new_signal_and_kind_reach_a_commands_results(command, nli_folder):
    arguments = [command, write_rows("rows.jsonl", [ROW]), "-o", "out.jsonl"]
    subprocess.run([*COMMAND, *arguments], env=environment(COUNTS | {"nli_model": nli_folder}), check=True)
    check(*read_lines("out.jsonl"))


async def test_a_new_signal_and_kind_reach_the_workers_events(cluster):
    await cluster.send(ROW)
    cluster.start("all", COMMAND, **COUNTS)
    check(*await cluster.events("confidence", 1, 180))
