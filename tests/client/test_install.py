"""Both distributions, installed as users install them and run outside the checkout."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.light_client import run_application

pytestmark = pytest.mark.long

ROOT = Path(__file__).parents[2]
UV = shutil.which("uv", path=Path(sys.executable).parent)
ROW = {"prompt": "Capital of Norway?", "response": "Oslo", "samples": ["Oslo", "It is Bergen."]}


def run(*command, **options):
    env = os.environ | {"PYTHONPATH": ""}
    return subprocess.run(command, check=True, env=env, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture(params=["wheel", "git"])
def requirements(request, tmp_path):
    """The client's and the full package's. A wheel is built from its sdist; the URL names the last commit."""
    if request.param == "git":
        url = f"git+{ROOT.as_uri()}@{run('git', '-C', ROOT, 'rev-parse', 'HEAD').strip()}"
        return f"bsdetector-client @ {url}#subdirectory=client", f"bsdetector @ {url}"
    for project in ROOT / "client", ROOT:
        run(UV, "build", "--python", sys.executable, "--out-dir", tmp_path / "dist", project)
    return [next((tmp_path / "dist").glob(f"{name}-*.whl")) for name in ("bsdetector_client", "bsdetector")]


async def test_each_works_alone_and_beside_the_other(requirements, cluster, nli_folder, tmp_path):
    client, full = requirements
    venv = tmp_path / "venv"
    python = venv / "bin/python"
    run(UV, "venv", "--python", sys.executable, venv)
    run(UV, "pip", "install", "--python", python, "--compile-bytecode", client)
    files = [file for file in (venv / "lib").glob("**/*") if file.is_file()]
    size = sum(file.stat().st_size for file in files)
    print(f"the client takes {size / 1e6:.1f} MB in {len(list(venv.glob('lib/*/*/*.dist-info')))} packages")
    assert size < 30e6
    await run_application(python, cluster, nli_folder)
    await asyncio.to_thread(check_the_full_package, full, venv, nli_folder, tmp_path)


def check_the_full_package(full, venv, nli_folder, tmp_path):
    python = venv / "bin/python"
    run(UV, "pip", "install", "--python", python, full)
    run(
        python,
        "-c",
        "import bsdetector_client, bsdetector.client; from bsdetector.kafka.producer import Producer",
    )
    run(UV, "pip", "uninstall", "--python", python, "bsdetector-client")
    run(python, "-c", "import bsdetector.client, bsdetector.http.server")
    options = ["--samples", "2", "--reflections", "0", "--nli-model", nli_folder, "--output", "out.jsonl"]
    run(venv / "bin/bsdetector", "score", "-", *options, input=json.dumps(ROW))
    result = json.loads((tmp_path / "out.jsonl").read_text())
    assert (result["status"], [sample["match"] for sample in result["samples"]]) == ("scored", [True, False])
