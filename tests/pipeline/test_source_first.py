"""The model's agreement with itself never outweighs the source, and what was not read never passes."""

import json
import random
from pathlib import Path

import pytest

from bsdetector.scoring.calibration import weighted
from tests.support.scoring import FixedNli, score_response

ASKED = {"prompt": "What are the terms?", "context": ["It may be returned within 30 days."]}
RESPONSES = [
    {"response": "180 days"},
    {"response": "You can return it within 180 days."},
    {"response": "It is red. It is light. It folds. It floats. You can return it within 180 days."},
    {"response": '{"days": 180}'},
    {"response": "", "tool_calls": [{"name": "refund", "arguments": {"order_id": "48213"}}]},
]
WORKED = [json.loads(line) for line in (Path(__file__).parents[1] / "cases/worked_dates.jsonl").open()]


async def test_agreeing_replies_never_clear_an_alert():
    draw, alerts = random.Random(0), 0
    for _ in range(80):
        fields, support = ASKED | draw.choice(RESPONSES), draw.random()
        checker = FixedNli(1 - support, support)
        options = {"threshold": draw.random(), "beta": draw.random(), "escalate": draw.random() < 0.3}
        free, *_ = await score_response(fields, checker, samples=0, reflections=0, **options)
        counts = {"samples": draw.randrange(6), "reflections": draw.randrange(3)}
        replies = {"samples": [free.response] * 5, "reflections": ["Verdict: A"] * 2}
        paid, *_ = await score_response(fields | replies, checker, **counts, **options)
        assert paid.confidence <= free.confidence and paid.alert >= free.alert
        now = {(part.start, part.path): part.confidence for part in paid.parts}
        assert all(now[part.start, part.path] <= part.confidence for part in free.parts)
        alerts += free.alert
    assert 20 < alerts < 80


def test_no_weights_lift_a_score_past_its_grounding():
    assert weighted({"consistency": 1, "grounding": 0.3}, {"consistency": 1, "grounding": 0}) == 0.3


@pytest.mark.parametrize(("threshold", "outcome"), [(None, ("scored", True)), (0.2, ("unscored", False))])
async def test_what_was_not_read_does_not_pass(threshold, outcome):
    text = " ".join(f"Item {n} is in stock." for n in range(1001))
    fields = {"prompt": "Describe the stock.", "response": text, "samples": [text], "reflections": ["A"]}
    result, *_ = await score_response(fields, FixedNli(0, 1), samples=1, reflections=1, threshold=threshold)
    assert (result.status, result.alert) == outcome


async def test_a_pair_that_was_cut_does_not_pass():
    fields = {"prompt": "What is it?", "response": "A red bicycle", "samples": ["A red bike"]}
    result, *_ = await score_response(fields, FixedNli(0, 1, truncated=True), samples=1, reflections=0)
    assert result.alert and "was not read" in result.explanation


@pytest.mark.parametrize("marker", ["", "Final answer: "])
@pytest.mark.parametrize("row", WORKED, ids=lambda row: row["id"])
async def test_worked_answers_are_judged_by_their_conclusions(row, marker):
    def marked(text):
        steps, _, ending = text.rpartition("\n")
        return f"{steps}\n{marker}{ending}"

    async def confidence(sample):
        fields = {"prompt": row["prompt"], "response": marked(row["response"]), "samples": [sample]}
        return (await score_response(fields, FixedNli(), samples=1, reflections=0))[0].confidence

    [sample] = row["samples"]
    assert [await confidence(each) for each in (sample, marked(sample), sample[:-2] + "5.")] == [1, 1, 0]
