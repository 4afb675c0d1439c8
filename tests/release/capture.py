"""Writes the fixtures of release 0.1.0. Run it from a checkout of commit f0d3671, with that one's Python:

    PYTHONPATH=. .venv/bin/python TODAYS_CHECKOUT/tests/release/capture.py

The files that it wrote stand for what users have stored, so they are never edited.
"""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from bsdetector.app import open_pipeline
from bsdetector.metrics import Metrics
from surface import surface

from bsdetector import Settings
from bsdetector.kafka.offsets import Offsets
from bsdetector.pipeline.notifier import Notifier
from bsdetector.topology import ROUTES
from bsdetector_schemas import AlertEvent, ResponseEvent
from nli_onnx import resolve_model
from tests.support.fake_llm import FakeLlm
from tests.support.webhook import Webhook

RELEASE = Path.cwd()
FIXTURES = Path(__file__).parent / "v0_1_0"
NLI_MODEL = "cross-encoder/nli-deberta-v3-xsmall"
ASKED = {"model": "m", "prompt": "What is the capital of Norway?", "timestamp": "2026-01-01T00:00:00Z"}
CALLS = [{"name": "weather", "arguments": {"city": "Oslo"}}, {"name": "clock", "arguments": {"zone": "CET"}}]
ROWS = [
    ASKED | {"id": "right", "response": "Oslo", "correct": True, "labels": {"app": "atlas"}},
    ASKED | {"id": "007", "response": 'Tromsø, "the Paris\nof the North"', "correct": False},
    ASKED | {"id": "=formula", "response": "Bergen", "gold": "Oslo", "correct": False},
    ASKED | {"id": "calls", "response": "One moment.", "tool_calls": CALLS, "correct": False},
    ASKED | {"id": "refusal", "response": "I'm sorry, but I can't help with that.", "correct": False},
]


def reply(call):
    if call.kind != "reflection" and "Grade the submission" in call.text:
        return "Final answer: " + ("correct" if "\nOslo\n" in call.text else "incorrect")
    return "Verdict: A" if call.kind == "reflection" else "It is well known.\nFinal answer: Oslo"


def run(*arguments):
    command = [sys.executable, "-m", "bsdetector", *map(str, arguments)]
    return subprocess.run(command, cwd=FIXTURES, check=True, stdout=subprocess.PIPE, text=True).stdout


def write_lines(path, lines):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def copy_contract():
    shutil.copytree(RELEASE / "schemas/json", FIXTURES / "schemas", copy_function=shutil.copyfile)
    for source in (RELEASE / "schemas/bsdetector_schemas").glob("*.py"):
        code = source.read_text().replace("from bsdetector_schemas.", "from .")
        write_lines(FIXTURES / "models" / source.name, code.splitlines())
    write_lines(FIXTURES / "surface.txt", sorted(surface(Metrics().registry)))
    model = resolve_model(NLI_MODEL, cache_dir=Settings().models_dir, precision="int8", device="cpu")
    shutil.copyfile(model / "manifest.json", FIXTURES / "manifest.json")


def capture_files():
    write_lines(FIXTURES / "responses.jsonl", map(json.dumps, ROWS))
    run("score", "responses.jsonl", "-o", "results.jsonl")
    run("score", "responses.jsonl", "-o", "results.csv")
    run("evaluate", "responses.jsonl", "--evidence", "evaluate_replies.jsonl", "-o", "evaluated.jsonl")
    run("judge", "responses.jsonl", "--evidence", "judge_replies.jsonl", "-o", "grades.jsonl")
    with tempfile.TemporaryDirectory() as folder:
        results = [json.loads(line) for line in (FIXTURES / "evaluated.jsonl").read_text().splitlines()]
        many = (json.dumps(row | {"id": f"{row['id']}-{n}"}) for n in range(40) for row in results)
        write_lines(Path(folder, "many.jsonl"), many)
        run("calibrate", Path(folder, "many.jsonl"), "--max-error", 0.2, "-o", "calibration.json")


async def capture_events():
    events = []
    for method in ("plus", "paper"):
        async with open_pipeline(Settings(method=method, samples=2)) as pipeline:
            for row in ROWS:
                response = ResponseEvent(**row | {"id": f"{row['id']}-{method}"})
                events += [response, *await pipeline.run(response)]
    for route in ROUTES.values():
        stored = (RELEASE / f"tests/schemas/v1/{route.kind}.json").read_text().strip()
        made = (event.model_dump_json() for event in events if type(event) is route.event)
        write_lines(FIXTURES / "events" / f"{route.kind}.jsonl", [stored, *made])
    alerts = [event for event in events if isinstance(event, AlertEvent)]
    async with Webhook() as webhook:
        for batch in (alerts[:1], alerts[:2]):
            async with Notifier(Settings(webhook_url=webhook.url, webhook_burst=1), Metrics()) as notify:
                await asyncio.gather(*map(notify, batch))
    write_lines(FIXTURES / "webhook.jsonl", (post.body.decode() for post in webhook.accepted))


def capture_commit():
    offsets, finished = Offsets(), [100, 102, 103, 107]
    for offset in range(100, 110):
        offsets.take(offset)
    for offset in finished:
        offsets.finish(offset)
    commit = dict(zip(("offset", "metadata"), offsets.checkpoint(), strict=True))
    write_lines(FIXTURES / "commit.json", [json.dumps(commit | {"finished": finished})])


if __name__ == "__main__":
    FIXTURES.mkdir()
    copy_contract()
    capture_commit()
    with FakeLlm(reply) as llm:
        os.environ.update(
            OPENAI_BASE_URL=llm.url,
            BSDETECTOR_DEFAULT_MODEL="m",
            BSDETECTOR_NLI_MODEL=NLI_MODEL,
            BSDETECTOR_NLI_DEVICE="cpu",
        )
        capture_files()
        asyncio.run(capture_events())
