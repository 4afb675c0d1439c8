"""DeBERTa-v3's arithmetic as an ONNX graph, rearranged to do less work for the same logits.

- Dense layers see no padding: see `attention`.
- The keys and queries of relative positions do not depend on the text, so they are computed here, once.
- Only the first token is classified, so the last layer computes no other. A checker's last layer
  leaves out the premise.

Each part holds its weights, and adds its operators to a graph when it is called.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nli_onnx.export.attention import Attention, Positions, position_buckets
from nli_onnx.export.checkpoint import Checkpoint
from nli_onnx.export.graph import Array, Graph, Value, element_type

Part = Callable[[Graph, Value], Value]

_IDS, _MASK = "input_ids", "attention_mask"


@dataclass
class Dense:
    """rows @ weight + bias."""

    weight: Array
    bias: Array

    def __call__(self, g: Graph, rows: Value) -> Value:
        return g.Add(g.MatMul(rows, self.weight), self.bias)


@dataclass
class Norm:
    """Layer normalisation. A residual is multiplied by `residual_scale` and added first."""

    weight: Array
    bias: Array
    epsilon: float
    residual_scale: float = 1.0

    def __call__(self, g: Graph, rows: Value, residual: Value | None = None) -> Value:
        if residual is not None:
            if self.residual_scale != 1:
                residual = g.Mul(residual, np.array(self.residual_scale, self.weight.dtype))
            rows = g.Add(rows, residual)
        return g.LayerNormalization(rows, self.weight, self.bias, epsilon=self.epsilon)


@dataclass
class FeedForward:
    """down(gelu(up(rows)))."""

    up: Dense
    down: Dense

    def __call__(self, g: Graph, rows: Value) -> Value:
        return self.down(g, g.Gelu(self.up(g, rows)))


@dataclass
class Layer:
    """One encoder layer. It gives one row for each token, or with `first_only` one for each pair."""

    qkv: Part
    positions: Positions
    out: Part
    attention_norm: Norm
    feed_forward: Part
    output_norm: Norm
    first_only: bool

    def __call__(self, g: Graph, hidden: Value, attention: Attention) -> Value:
        if self.first_only:
            context = attention.from_first_tokens(self.qkv(g, hidden), self.positions)
            hidden = g.Gather(hidden, attention.first_tokens)
        else:
            context = attention.from_every_token(self.qkv(g, hidden), self.positions)
        hidden = self.attention_norm(g, self.out(g, context), hidden)
        return self.output_norm(g, self.feed_forward(g, hidden), hidden)


@dataclass
class Deberta:
    """The whole classifier. Its logits are in the order of `LABELS`."""

    embeddings: Array
    embedding_norm: Norm
    buckets: Array
    layers: list[Layer]
    head: FeedForward
    attention: type[Attention] = Attention
    separator: int | None = None
    """If given, the last layer sees only the tokens from the first with this id on, and each gets logits."""

    def write(self, folder: Path) -> None:
        """Writes the graph and its weights."""
        g = Graph(folder)
        hidden, attention = self.embed(g)
        for layer in self.layers:
            hidden = layer(g, *self.seen_by(layer, g, hidden, attention))
        g.save({"logits": self.head(g, g.Cast(hidden, to=element_type(np.float32)))})

    def embed(self, g: Graph) -> tuple[Value, Attention]:
        """Adds the model's inputs to the graph, and returns those of the first layer."""
        attention = self.attend(g)
        rows = g.Gather(self.embeddings, g.Gather(g.Reshape(_IDS, [-1]), attention.real_tokens))
        rows = g.Cast(rows, to=element_type(self.embedding_norm.weight.dtype))
        return self.embedding_norm(g, rows), attention

    def attend(self, g: Graph) -> Attention:
        """Adds the token ids and the attention mask to the graph's inputs."""
        for name in (_IDS, _MASK):
            g.input(name, np.int64, ["batch", "length"])
        return self.attention(g, _MASK, self.buckets, self.layers[0].positions)

    def seen_by(self, layer: Layer, g: Graph, hidden: Value, attention: Attention) -> tuple[Value, Attention]:
        """The rows that a layer reads, of those that the one before gives, and the attention among them."""
        if self.separator is None or layer is not self.layers[-1]:
            return hidden, attention
        integer = element_type(np.int64)
        separators = g.CumSum(g.Cast(g.Equal(_IDS, self.separator), to=integer), 1)
        is_read = g.Mul(g.Cast(g.Greater(separators, 0), to=integer), _MASK)
        rows = g.Reshape(g.NonZero(g.Gather(g.Reshape(is_read, [-1]), attention.real_tokens)), [-1])
        counts = g.ReduceSum(is_read, [1])
        mask = g.Cast(g.Less(g.Range(0, g.ReduceMax(counts, keepdims=0), 1), counts), to=integer)
        return g.Gather(hidden, rows), Attention(g, mask, self.buckets, layer.positions)


def read_deberta(checkpoint: Checkpoint) -> Deberta:
    """The model in fp32, from a readable DeBERTa-v3 checkpoint."""
    config = checkpoint.config
    reach, span = config["max_position_embeddings"], config["position_buckets"]
    longest = config.get("max_relative_positions", -1)

    norm = _norm(checkpoint, "deberta.encoder")
    positions = checkpoint.tensor("deberta.encoder.rel_embeddings.weight")
    positions = positions - positions.mean(axis=1, keepdims=True)
    positions = positions / np.sqrt(positions.var(axis=1, keepdims=True) + norm.epsilon)
    positions = positions * norm.weight + norm.bias

    classifier = _dense(checkpoint, "classifier")
    matrix, bias = checkpoint.label_map()
    classifier = Dense(classifier.weight @ matrix, classifier.bias @ matrix + bias)
    return Deberta(
        embeddings=checkpoint.tensor("deberta.embeddings.word_embeddings.weight"),
        embedding_norm=_norm(checkpoint, "deberta.embeddings"),
        buckets=position_buckets(reach, span, longest if longest > 0 else reach),
        layers=[_layer(checkpoint, number, positions) for number in range(config["num_hidden_layers"])],
        head=FeedForward(_dense(checkpoint, "pooler.dense"), classifier),
    )


def _layer(checkpoint: Checkpoint, number: int, positions: Array) -> Layer:
    name = f"deberta.encoder.layer.{number}"
    heads = checkpoint.config["num_attention_heads"]
    query, key, value = (
        _dense(checkpoint, f"{name}.attention.self.{part}_proj") for part in ("query", "key", "value")
    )
    scale = query_scale(len(query.bias), heads)
    query = Dense(query.weight * scale, query.bias * scale)

    def by_head(dense: Dense) -> Array:
        rows: Array = positions @ dense.weight + dense.bias
        return rows.reshape(len(positions), heads, -1).transpose(1, 0, 2)

    parts = (query, key, value)
    return Layer(
        qkv=Dense(np.hstack([part.weight for part in parts]), np.hstack([part.bias for part in parts])),
        positions=Positions(by_head(key), by_head(query)),
        out=_dense(checkpoint, f"{name}.attention.output.dense"),
        attention_norm=_norm(checkpoint, f"{name}.attention.output"),
        feed_forward=FeedForward(
            _dense(checkpoint, f"{name}.intermediate.dense"), _dense(checkpoint, f"{name}.output.dense")
        ),
        output_norm=_norm(checkpoint, f"{name}.output"),
        first_only=number == checkpoint.config["num_hidden_layers"] - 1,
    )


def query_scale(width: int, heads: int) -> float:
    """What the queries are multiplied by, once and for all. A score has three terms."""
    return 1 / math.sqrt(3 * width / heads)


def _dense(checkpoint: Checkpoint, name: str) -> Dense:
    return Dense(checkpoint.tensor(f"{name}.weight").T, checkpoint.tensor(f"{name}.bias"))


def _norm(checkpoint: Checkpoint, name: str) -> Norm:
    weight, bias = (checkpoint.tensor(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
    return Norm(weight, bias, checkpoint.config.get("layer_norm_eps", 1e-7))


def exact_parts(layer: Layer) -> tuple[Dense, Dense, Dense, Dense]:
    """The qkv, out, up and down of a layer that has not been converted to another precision."""
    qkv, out, feed_forward = layer.qkv, layer.out, layer.feed_forward
    assert isinstance(qkv, Dense) and isinstance(out, Dense) and isinstance(feed_forward, FeedForward)
    return qkv, out, feed_forward.up, feed_forward.down
