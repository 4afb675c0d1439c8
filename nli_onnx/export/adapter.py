"""Merges the checker's adapter into its checkpoint. `training/` makes the adapter."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from nli_onnx.checker.windows import LONGEST_WINDOW
from nli_onnx.export.attention import BlockedAttention, position_buckets
from nli_onnx.export.checkpoint import Checkpoint
from nli_onnx.export.lean import Deberta, Dense, FeedForward, exact_parts, query_scale, read_deberta


def read_checker(checkpoint: Checkpoint, adapter: Path, separator: int) -> Deberta:
    """The checker in fp32. Each token that it reads gets the logits of `LABELS`, and one for its mark.

    The keys and queries of relative positions stay the checkpoint's own, as they do in training.
    """
    weights = {name: value.astype(np.float32) for name, value in load_file(adapter).items()}
    model = read_deberta(checkpoint)
    scale = query_scale(checkpoint.config["hidden_size"], checkpoint.config["num_attention_heads"])
    for number, layer in enumerate(model.layers):
        layer.first_only = False
        if f"layers.{number}.q.a" in weights:
            q, k, v, *others = (
                (weights[f"layers.{number}.{name}.b"] @ weights[f"layers.{number}.{name}.a"]).T
                for name in ("q", "k", "v", "o", "up", "down")
            )
            for dense, change in zip(
                exact_parts(layer), [np.hstack([q * scale, k, v]), *others], strict=True
            ):
                dense.weight = dense.weight + change

    classifier, hidden, mark = (
        Dense(weights[f"{name}.weight"].T, weights[f"{name}.bias"])
        for name in ("classifier", "marks.0", "marks.2")
    )
    pooler, (order, _) = model.head.up, checkpoint.label_map()
    both = np.zeros((len(pooler.bias) + len(hidden.bias), 4), np.float32)
    both[: len(pooler.bias), :3], both[len(pooler.bias) :, 3:] = classifier.weight @ order, mark.weight
    head = FeedForward(
        Dense(np.hstack([pooler.weight, hidden.weight]), np.hstack([pooler.bias, hidden.bias])),
        Dense(both, np.hstack([classifier.bias @ order, mark.bias])),
    )
    config = checkpoint.config
    buckets = position_buckets(LONGEST_WINDOW, config["position_buckets"], config["max_position_embeddings"])
    return replace(model, buckets=buckets, head=head, attention=BlockedAttention, separator=separator)
