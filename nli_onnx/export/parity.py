"""Compares an exported folder with the answers of the model that it came from."""

import json
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from nli_onnx.checker.engine import one_claim, plan_check
from nli_onnx.engine import BaseEngine, padded
from nli_onnx.errors import NliError
from nli_onnx.export.checkpoint import Checkpoint
from nli_onnx.export.graph import Array
from nli_onnx.export.texts import Pair
from nli_onnx.manifest import POSITION_BLOCKS, KnownPair
from nli_onnx.session import open_session
from nli_onnx.tokenizer import Tokenizer

RECORDED_FILE = "logits.json"
"""PyTorch's logits of the check pairs, for the models that the docs name, by `scripts.record_logits`."""

_TOLERANCE = {"fp32": (1e-4, 1e-3), "fp16": (0.002, 0.02), "int8": (0.025, 0.4)}
"""Of a pair's largest change in probability: the mean over all pairs, and the worst."""

_KNOWN_PAIRS_PER_LABEL = 3
_KNOWN_PAIR_CHARS = 300
_SURE_MARGIN = 0.02


def recorded_logits(checkpoint: Checkpoint) -> Array | None:
    """The logits of the check pairs, if they were recorded for exactly these files."""
    fingerprint = checkpoint.fingerprint()
    for entry in json.loads(files(__package__).joinpath(RECORDED_FILE).read_bytes()).values():
        if entry["fingerprint"] == fingerprint:
            return np.array(entry["logits"])
    return None


def graph_logits(folder: Path, batches: Sequence[dict[str, Array]]) -> Array:
    """The logits that the fp32 graph in the folder gives for tokenized batches."""
    session = open_session(folder, "cpu", "fp32")
    names = [each.name for each in session.get_inputs()]
    return np.concatenate([session.run(None, {name: batch[name] for name in names})[0] for batch in batches])


def checker_probabilities(
    folder: Path, tokenizer: Tokenizer, pairs: Sequence[Pair], max_tokens: int
) -> Array:
    """What the checker's fp32 graph in the folder says of each pair."""
    session, rows = open_session(folder, "cpu", "fp32"), []
    for plan in (plan_check(one_claim(*pair), tokenizer, max_tokens) for pair in pairs):
        (found,) = plan.judge([session.run(None, padded([ids], POSITION_BLOCKS))[0] for ids in plan.windows])
        rows.append(found.probabilities)
    return np.array(rows)


def known_pairs(pairs: Sequence[Pair], expected: Array) -> list[KnownPair]:
    """The surest answers of each label: rounding hardly moves them, and a broken model cannot guess them."""
    short = np.flatnonzero([len("".join(pair)) <= _KNOWN_PAIR_CHARS for pair in pairs])
    best = short[np.unique(np.argsort(-expected[short], axis=0)[:_KNOWN_PAIRS_PER_LABEL])]
    return [
        KnownPair(premise=pairs[at][0], hypothesis=pairs[at][1], probabilities=expected[at].tolist())
        for at in best
        if expected[at].max() >= expected[short].max() - _SURE_MARGIN
    ]


def check_parity(
    engine: BaseEngine[Any, Any, Any], precision: str, pairs: Sequence[Pair], expected: Array
) -> float:
    """Returns the mean drift on this machine. Raises `NliError` if it is more than the precision allows."""
    drift = engine.drift(pairs, expected)
    mean_limit, worst_limit = _TOLERANCE[precision]
    if drift.mean() > mean_limit or drift.max() > worst_limit:
        advice = "report it as a bug" if precision == "fp32" else "use the precision fp32"
        raise NliError(
            f"{engine.version} drifts from the original by {drift.mean():.4f} on average and "
            f"{drift.max():.4f} at most, and the limits are {mean_limit} and {worst_limit}: {advice}."
        )
    return float(drift.mean())
