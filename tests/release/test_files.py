"""Files that users made with the release open whole, and what they paid for is not bought again."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from bsdetector import Settings
from bsdetector.cli.main import app
from bsdetector.kafka.offsets import Offsets
from bsdetector.pipeline.combiner import Combiner
from bsdetector_schemas import ConfidenceEvent, ScoredEvent
from nli_onnx import Engine
from tests.release.fixtures import FIRST, SECOND, each_release, holds, lines_of

CARRIED = ("correct", "gold", "spans", "group")
"""The fields of a result that come from its input row, and are no part of the event."""


@pytest.fixture
def bsdetector(release, llm, nli_folder, monkeypatch):
    """Runs a command in this process, among copies of the release's files."""
    for path in release.glob("*.*"):
        shutil.copyfile(path, path.name)
    monkeypatch.setenv("OPENAI_BASE_URL", llm.url)
    monkeypatch.setenv("BSDETECTOR_DEFAULT_MODEL", "m")
    monkeypatch.setenv("BSDETECTOR_NLI_MODEL", str(nli_folder))
    monkeypatch.setenv("BSDETECTOR_NLI_DEVICE", "cpu")

    def run(command):
        result = CliRunner().invoke(app, command, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


def rows_of(path):
    if path.suffix != ".csv":
        return lines_of(path)
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, strict=True))


@each_release
def test_results_open_whole(release):
    for row in lines_of(release / "results.jsonl"):
        event = {name: value for name, value in row.items() if name not in CARRIED}
        assert holds(ConfidenceEvent(**row).model_dump(mode="json"), event)


@each_release
@pytest.mark.parametrize("name", ["results.jsonl", "results.csv"])
def test_a_released_result_file_is_resumed(release, bsdetector, llm, name):
    with open("responses.jsonl", "a") as file:
        print(
            json.dumps({"id": "new", "prompt": "Where is the Munch museum?", "response": "Oslo"}), file=file
        )
    bsdetector(f"score responses.jsonl -o {name} --resume")
    *kept, added = rows_of(Path(name))
    assert holds(kept, rows_of(release / name))
    assert (added["id"], added["status"], float(added["confidence"])) == ("new", "scored", 1)
    assert None not in added, "the row has more cells than the header"
    assert llm.calls and all("Munch" in call.text for call in llm.calls)


@each_release
@pytest.mark.parametrize("name", ["results.jsonl", "results.csv", "evaluated.jsonl"])
def test_released_results_are_reported(bsdetector, name):
    bsdetector(f"report {name} -o page.html")
    assert "Tromsø" in Path("page.html").read_text("utf-8")


@each_release
def test_evaluate_uses_saved_replies_and_makes_no_call(release, bsdetector, llm):
    bsdetector("evaluate responses.jsonl --evidence evaluate_replies.jsonl -o again.jsonl")
    assert not llm.calls
    fields = ("id", "status", "alert", "correct", "reflections")
    expected = [{name: row[name] for name in fields} for row in lines_of(release / "evaluated.jsonl")]
    assert holds(lines_of(Path("again.jsonl")), expected)


@each_release
def test_judge_uses_saved_replies_and_makes_no_call(release, bsdetector, llm):
    bsdetector("judge responses.jsonl --evidence judge_replies.jsonl -o again.jsonl")
    assert not llm.calls
    assert holds(lines_of(Path("again.jsonl")), lines_of(release / "grades.jsonl"))


async def test_a_calibration_of_format_1_gives_its_probability_and_threshold():
    saved = json.loads((FIRST / "calibration.json").read_text())
    scored = ScoredEvent(**lines_of(FIRST / "events" / "scored.jsonl")[0])
    result, _ = await Combiner(Settings(calibration=FIRST / "calibration.json"))(scored)
    lowest, probability = saved["points"][0]
    assert result.confidence < lowest
    assert (result.probability, result.threshold) == (probability, saved["guarantee"]["threshold"])


async def test_a_calibration_of_format_2_gives_its_probability_and_threshold():
    saved = json.loads((SECOND / "calibration.json").read_text())
    scored = ScoredEvent(**lines_of(SECOND / "events" / "scored.jsonl")[1])
    result, _ = await Combiner(Settings(calibration=SECOND / "calibration.json"))(scored)
    assert saved["format_version"] == 2
    assert result.probability == pytest.approx(saved["points"][0][1], abs=0.001)
    assert result.threshold == saved["guarantee"]["threshold"]


@pytest.mark.parametrize("release", [SECOND])
def test_released_feedback_labels_the_results(bsdetector, release):
    """It says the opposite of the labels in the results, by which the one alert was right."""
    rows = [row for row in lines_of(release / "results.jsonl") if row["id"] in ("right", "007")]
    Path("two.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    shutil.copyfile(release / "events" / "feedback.jsonl", "feedback.jsonl")
    figures = json.loads(bsdetector("evaluate two.jsonl --labels feedback.jsonl --json"))
    assert (figures["alerts"]["precision"], figures["alerts"]["recall"]) == (0, 0)


@each_release
def test_a_model_with_a_released_manifest_loads(release, nli_folder, tmp_path):
    """The weights are too large to keep, so today's stand in for them, with their sizes."""
    manifest = json.loads((release / "manifest.json").read_text())
    for name in manifest["file_sizes"]:
        shutil.copyfile(nli_folder / name, tmp_path / name)
        manifest["file_sizes"][name] = (tmp_path / name).stat().st_size
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    engine = Engine(tmp_path, device="cpu", threads=1)
    assert engine.version == "cross-encoder/nli-deberta-v3-xsmall:int8"
    assert engine.predict([("Blue whale", "African elephant")])[0].contradiction > 0.9


def test_a_released_commit_still_says_which_records_are_finished():
    commit = json.loads((FIRST / "commit.json").read_text())
    offsets = Offsets(commit["offset"], commit["metadata"])
    later = range(commit["offset"], 110)
    assert [offset for offset in later if not offsets.take(offset)] == commit["finished"][1:]
