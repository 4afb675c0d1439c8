import csv
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bsdetector.evaluation.fitting import fit_points
from bsdetector.scoring.calibration import Calibration, parse_calibration
from tests.support.rows import read_lines, result, write_rows


def overconfident(rows, **fields):
    """The chance of being right is the square of the confidence."""
    random = np.random.default_rng(0)
    scores = np.minimum(1, random.random(rows) * 1.4).round(2).tolist()
    return [result(n, s, correct=bool(random.random() < s**2), **fields) for n, s in enumerate(scores)]


def written():
    return parse_calibration(Path("calibration.json").read_bytes(), "it", "plus")


@settings(deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.floats(0, 1), st.booleans()), min_size=1))
def test_any_labels_give_a_map_that_the_combiner_accepts(rows):
    scores, correct = map(np.array, zip(*rows, strict=True))
    calibration = Calibration(method="plus", points=fit_points(scores, correct))
    assert all(0 < chance < 1 for _, chance in calibration.points)


def test_it_finds_the_true_probabilities(cli):
    quality = cli("calibrate", write_rows("r.jsonl", overconfident(3000)), "--json").json["cross_validated"]
    assert quality["calibration_error"] < 0.03 < 0.1 < quality["raw_calibration_error"]
    assert quality["brier"] < min(quality["raw_brier"], quality["base_rate_brier"])
    for score in (0.2, 0.5, 0.8, 1):
        assert written().probability(score) == pytest.approx(score**2, abs=0.07)
    assert 0.8 <= written().guarantee.threshold <= 0.95


def test_score_then_calibrate_then_score_with_it(cli, small_nli, monkeypatch):
    def row(n, agreeing, gold):
        samples = ["7"] * agreeing + ["8"] * (5 - agreeing)
        return {"id": n, "prompt": "How many?", "response": "7", "samples": samples, "gold": gold}

    rows = [row(n, 5, 7) for n in range(100)] + [row(n, 4, 7 + n % 2) for n in range(100, 160)]
    cli("score", write_rows("rows.jsonl", rows), "--reflections", 0, "-o", "results.csv")
    assert "Threshold 1: at most 5% of unflagged" in cli("calibrate", "results.csv").out

    monkeypatch.setenv("BSDETECTOR_CALIBRATION", "calibration.json")
    cli("score", "rows.jsonl", "--reflections", 0, "-o", "again.jsonl")
    sure, doubtful = read_lines("again.jsonl")[99:101]
    assert (sure["alert"], sure["probability"]) == (False, pytest.approx(100.5 / 101))
    assert (doubtful["alert"], doubtful["probability"]) == (True, 0.5)
    assert "made for method plus" in cli("score", "rows.jsonl", "--method", "paper", status=1).err


def test_events_from_the_topic_are_joined_to_labels_and_counted_once(cli):
    rows = overconfident(600, model="a")
    with open("labels.csv", "w", newline="") as file:
        csv.writer(file).writerows([("ID", "Correct"), *((row["id"], row.pop("correct")) for row in rows)])
    others = [result(n, 1.0, model="b") for n in range(600)]
    write_rows("topic.jsonl", [*rows, *rows[:50], *others, result("x", None, model="a")])
    cli("calibrate", "topic.jsonl", "--labels", "labels.csv", "--only", "model=a")
    assert written().examples == 600


@pytest.mark.parametrize(
    ("rows", "flags", "message"),
    [
        (
            overconfident(40),
            [],
            "40 labelled scores, and at most 5% wrong with 95% confidence needs at least 77",
        ),
        (overconfident(40), ["--no-guarantee"], "needs at least 50"),
        ([result(n, 1, correct=n >= 3) for n in range(100)], [], "it would take about"),
        ([result(n, 1, correct=n >= 20) for n in range(100)], [], "They support --max-error 0.3"),
        ([result(n, 1) for n in range(100)], [], "no scored result has a label"),
        ([result(n, 1, correct=True) for n in range(100)], [], "all are labelled right"),
        ([result(n, 0, correct=False) for n in range(100)], ["--no-guarantee"], "all are labelled wrong"),
        (overconfident(100), ["--sampled"], "no scored result has a label from a random sample"),
        (overconfident(100), ["--signals", "grounding"], "there are 100 of unnamed signals"),
        ([*overconfident(600), result("p", 1, correct=True, method="paper")], [], "both methods"),
        ([*overconfident(600), result("e", 1, correct=True, bounds=[0.6, 1])], [], "stopped early"),
        ([*overconfident(600), result("m", 1, correct="maybe")], [], "line 601: correct must be"),
        ([result(1, 1, schema_version=2)], [], "upgrade"),
        ([{"prompt": "Why?", "response": "So."}], [], "not a result"),
        (overconfident(600), ["--max-error", 5], "such as 0.05"),
        (overconfident(600), ["--only", "app"], "not a selector"),
        (overconfident(600), ["-o", "r.jsonl"], "already uses"),
    ],
)
def test_what_the_labels_cannot_support_is_refused(cli, rows, flags, message):
    assert message in cli("calibrate", write_rows("r.jsonl", rows), *flags, status=1).err
    assert not Path("calibration.json").exists()


def test_it_fits_the_commonest_signals_of_the_newest_revision_and_records_them(cli):
    def rows(name, count, revision, **fields):
        return [
            row | {"id": name + row["id"]}
            for row in overconfident(count, versions={"scoring": revision}, **fields)
        ]

    old = rows("old", 90, None, observed_consistency=1, self_reflection=1)
    new = rows("a", 70, 2, signals={"grounding": 1}) + rows("b", 60, 2, signals={"consistency": 1})
    write_rows("r.jsonl", old + new)
    assert "Using grounding, revision 2" in cli("calibrate", "r.jsonl", "--no-guarantee").err
    fitted = written()
    assert (fitted.examples, fitted.signals, fitted.revision, fitted.format_version) == (
        70,
        ["grounding"],
        2,
        2,
    )
    cli("calibrate", "r.jsonl", "--no-guarantee", "--signals", "reflection,consistency")
    assert (written().examples, written().revision, written().format_version) == (90, 1, 2)


def test_labels_that_follow_the_alerts_are_noticed_and_a_random_sample_is_used_alone(cli):
    rows = overconfident(900)
    labels = [
        {"id": row["id"], "correct": row.pop("correct"), "sampled": n < 200} for n, row in enumerate(rows)
    ]
    write_rows(
        "labels.jsonl",
        [label for label, row in zip(labels, rows, strict=True) if row["alert"] or label["sampled"]],
    )
    arguments = "calibrate", write_rows("r.jsonl", rows), "--labels", "labels.jsonl", "--no-guarantee"
    assert "the labels are lopsided" in cli(*arguments).err
    assert "lopsided" not in cli(*arguments, "--sampled").err
    assert written().examples == 200


def test_no_guarantee_fits_only_the_map(cli):
    cli("calibrate", write_rows("r.jsonl", overconfident(60)), "--no-guarantee")
    assert (written().guarantee, written().examples) == (None, 60)


@pytest.mark.parametrize("command", ["evaluate", "calibrate", "report"])
def test_a_missing_extra_is_named(cli, monkeypatch, command):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    assert "pip install '.[evaluate]'" in cli(command, "r.jsonl", status=1).err
