"""Accuracy and CPU time on labelled tool calls, JSON, SQL and code: `python -m benchmarks.agents FILE...`.

Each line of a file is a response event with `samples`, `correct` and `group`. No LLM is called. For tool
calls it also fits the confidence of each kind of support, and cross-validates that fit by `group`.
"""

import asyncio
import json
import sys
import zlib
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from sklearn.metrics import roc_auc_score

from benchmarks import usage
from bsdetector import Settings
from bsdetector.runners.wiring import open_pipeline
from bsdetector.scoring.fields.mentions import Mentions, Support
from bsdetector.scoring.plan import Plan
from bsdetector.scoring.response import ParsedResponse
from bsdetector.scoring.signals.fields import CONFIDENCES, supports
from bsdetector.scoring.text.conversation import render_tool_calls
from bsdetector_schemas import ConfidenceEvent, ResponseEvent

FOLDS = 10


async def score(events, samples):
    """The evidence, the confidence events, and the CPU seconds that a row took on average."""
    async with open_pipeline(Settings(samples=samples, reflections=0)) as pipeline:
        started = usage.cpu_seconds()
        runs = [await pipeline.run(event) for event in events]
        seconds = (usage.cpu_seconds() - started) / len(events)
    results = [event for run in runs for event in run if isinstance(event, ConfidenceEvent)]
    return [run[0] for run in runs], results, seconds


def show(name, confidences, right, note=""):
    confidences = np.array(confidences)
    alerts = confidences < 0.55
    print(
        f"  {name:16} AUROC {roc_auc_score(right, confidences):.3f}, alerts on {alerts[right].mean():4.0%}"
        f" of right and {alerts[~right].mean():4.0%} of wrong{note}"
    )


def equal_text(event):
    text = render_tool_calls(event.tool_calls) if event.tool_calls else event.response
    return np.mean([sample.strip() == text.strip() for sample in event.samples])


def fit(occurs, right):
    """The confidences under which the labels are likeliest, if a call is right with their product."""

    def loss(logarithms):
        chances = np.exp(occurs @ logarithms)
        return -np.log(np.where(right, chances, 1 - chances)).sum()

    return minimize(loss, np.full(len(Support), -0.2), bounds=[(-3, -0.02)] * len(Support)).x


def fit_supports(evidence, results, right, groups):
    """Prints the fitted confidences, and the accuracy on each fold of those fitted on the others."""
    plan = Plan.of(Settings())
    found = [
        set(supports(ParsedResponse(each, plan), Mentions(each.passages, each.prompt)).values())
        for each in evidence
    ]
    occurs = np.array([[support in each for support in Support] for each in found], float)
    for support, fitted, rows in zip(Support, np.exp(fit(occurs, right)), occurs.sum(0), strict=True):
        print(f"    {support:12} in {rows:3.0f} rows: fitted {fitted:.2f}, in use {CONFIDENCES[support]:.2f}")
    folds = np.array([zlib.crc32(group.encode()) % FOLDS for group in groups])
    held_out = np.ones(len(results))
    for fold in range(FOLDS):
        held_out[folds == fold] = np.exp(
            occurs[folds == fold] @ fit(occurs[folds != fold], right[folds != fold])
        )
    consistency = np.array([result.signals["consistency"] for result in results])
    show("cross-validated", np.sqrt(held_out * consistency), right)


async def main(paths):
    for path in paths:
        rows = [json.loads(line) for line in path.read_bytes().splitlines()]
        events = [ResponseEvent(**row) for row in rows]
        right = np.array([row["correct"] for row in rows])
        print(f"{path.stem}: {len(rows)} rows, {right.sum()} right")
        show("equal text", [equal_text(event) for event in events], right)
        for samples in (5, 0):
            evidence, results, seconds = await score(events, samples)
            if any(result.confidence is not None for result in results):
                confidences = [1 if result.confidence is None else result.confidence for result in results]
                show(f"{samples} samples", confidences, right, f"; {seconds * 1000:.1f} ms of CPU a row")
            if samples and any(event.tool_calls for event in events):
                fit_supports(evidence, results, right, [str(row["group"]) for row in rows])


if __name__ == "__main__":
    asyncio.run(main([Path(name) for name in sys.argv[1:]]))
