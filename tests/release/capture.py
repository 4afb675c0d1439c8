"""Writes the fixtures of a release. Run it from a checkout of that release, with that one's Python:

    PYTHONPATH=. .venv/bin/python TODAYS_CHECKOUT/tests/release/capture.py FOLDER

Its imports are those of the last release that was captured, commit 543e8f9. The files that it wrote stand
for what users have stored, so they are never edited.
"""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from surface import surface

from bsdetector import Settings
from bsdetector.outputs.metrics import Metrics
from bsdetector.runners.wiring import open_pipeline
from bsdetector.topology import ROUTES
from bsdetector_schemas import FeedbackEvent, ResponseEvent
from nli_onnx import resolve_model
from tests.support.fake_llm import FakeLlm

FIXTURES = Path(__file__).parent / sys.argv[1]
NLI_MODEL = "cross-encoder/nli-deberta-v3-xsmall"
ASKED = {"model": "m", "prompt": "What is the capital of Norway?", "timestamp": "2026-01-01T00:00:00Z"}
CALLS = [{"name": "weather", "arguments": {"city": "Oslo"}}, {"name": "clock", "arguments": {"zone": "CET"}}]
GROUNDED = {
    "response": "The capital of Norway is Oslo. The city has nine million people.",
    "context": ["Oslo is the capital of Norway. About 700,000 people live in the city."],
    "spans": [{"start": 44, "end": 56}],
    "group": "cities",
}
ROWS = [
    ASKED | {"id": "right", "response": "Oslo", "correct": True, "labels": {"app": "atlas"}},
    ASKED | {"id": "007", "response": 'Tromsø, "the Paris\nof the North"', "correct": False},
    ASKED | {"id": "=formula", "response": "Bergen", "gold": "Oslo", "correct": False},
    ASKED | {"id": "calls", "response": "One moment.", "tool_calls": CALLS, "correct": False},
    ASKED | {"id": "refusal", "response": "I'm sorry, but I can't help with that.", "correct": False},
    ASKED | {"id": "grounded", **GROUNDED, "correct": False},
]
FEEDBACK = [
    FeedbackEvent(id="right", correct=False, timestamp="2026-01-02T00:00:00Z", sampled=True),
    FeedbackEvent(id="007", correct=True),
]


def reply(call):
    if call.kind != "reflection" and "Grade the submission" in call.text:
        return "Final answer: " + ("correct" if "\nOslo\n" in call.text else "incorrect")
    return "Verdict: A" if call.kind == "reflection" else "It is well known.\nFinal answer: Oslo"


def run(*arguments):
    subprocess.run([sys.executable, "-m", "bsdetector", *map(str, arguments)], cwd=FIXTURES, check=True)


def write_lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def capture_surface():
    """The docs show only a few members of the engine and the producer, and `v0_1_0` already lists those."""
    names = surface(Metrics().registry)
    partly_shown = ("import nli_onnx.", "import bsdetector.kafka.")
    write_lines(FIXTURES / "surface.txt", sorted(name for name in names if not name.startswith(partly_shown)))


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
    model = resolve_model(NLI_MODEL, cache_dir=Settings().models_dir, precision="int8", device="cpu")
    shutil.copyfile(model / "manifest.json", FIXTURES / "manifest.json")


async def capture_events():
    events = [*FEEDBACK]
    for method in ("plus", "paper"):
        settings = Settings(method=method, samples=2, plans={"labels.app=atlas": {"threshold": 0.9}})
        async with open_pipeline(settings) as pipeline:
            for row in ROWS:
                response = ResponseEvent(**row | {"id": f"{row['id']}-{method}"})
                events += [response, *await pipeline.run(response)]
    for route in ROUTES.values():
        if lines := [event.model_dump_json() for event in events if type(event) is route.event]:
            write_lines(FIXTURES / "events" / f"{route.kind}.jsonl", lines)


if __name__ == "__main__":
    FIXTURES.mkdir()
    capture_surface()
    with FakeLlm(reply) as llm:
        os.environ.update(
            OPENAI_BASE_URL=llm.url,
            BSDETECTOR_DEFAULT_MODEL="m",
            BSDETECTOR_NLI_MODEL=NLI_MODEL,
            BSDETECTOR_NLI_DEVICE="cpu",
        )
        capture_files()
        asyncio.run(capture_events())
