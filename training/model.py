"""The checker in PyTorch: a DeBERTa-v3 checkpoint with low-rank changes, and a head that marks words.

It is written out here because this form of the relative attention needs no gather, and so trains quickly.
The keys and queries of relative positions stay the checkpoint's own.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from nli_onnx.checker.windows import LONGEST_WINDOW
from nli_onnx.export.attention import position_buckets

RANK = 16
FROZEN_LAYERS = 4
_DENSE = {
    "q": "attention.self.query_proj",
    "k": "attention.self.key_proj",
    "v": "attention.self.value_proj",
    "o": "attention.output.dense",
    "up": "intermediate.dense",
    "down": "output.dense",
}
_HEAD_SIZE = 64
_SCALE = (3 * _HEAD_SIZE) ** -0.5

Weights = Mapping[str, Tensor]


def _loaded(layer: nn.Module, weights: Weights, name: str) -> nn.Module:
    layer.load_state_dict({key: weights[f"{name}.{key}"].float() for key in ("weight", "bias")})
    return layer.requires_grad_(False)


def _band(scores: Tensor) -> Tensor:
    """(L, 2L) as (L, L), where row i keeps its columns from L - i on. Nothing is copied."""
    length = len(scores)
    return scores.as_strided((length, length), (2 * length - 1, 1), length)


class _Attention(torch.autograd.Function):
    """Takes (heads, tokens, size). One head at a time stays in a CPU's cache, and reuses one buffer."""

    @staticmethod
    def forward(ctx: Any, q: Tensor, k: Tensor, v: Tensor, position_k: Tensor, position_q: Tensor) -> Tensor:
        heads, length, _ = q.shape
        weights, wide = [], q.new_empty(length, 2 * length)
        for head in range(heads):
            scores = _band(torch.mm(k[head], position_q[head].T, out=wide)).contiguous().T.contiguous()
            scores += _band(torch.mm(q[head], position_k[head].T, out=wide))
            weights.append(scores.addmm_(q[head], k[head].T).softmax(-1))
        ctx.save_for_backward(q, k, v, position_k, position_q, *weights)
        return torch.stack([each @ v[head] for head, each in enumerate(weights)])

    @staticmethod
    def backward(ctx: Any, change: Tensor) -> tuple[Tensor | None, ...]:
        q, k, v, position_k, position_q, *weights = ctx.saved_tensors
        change, wide = change.contiguous(), q.new_zeros(q.shape[1], 2 * q.shape[1])
        of_q, of_k, of_v = (torch.empty_like(q) for _ in range(3))
        for head, each in enumerate(weights):
            of_v[head] = each.T @ change[head]
            scores = torch._softmax_backward_data(change[head] @ v[head].T, each, -1, each.dtype)
            _band(wide).copy_(scores)
            of_q[head] = (scores @ k[head]).addmm_(wide, position_k[head])
            _band(wide).copy_(scores := scores.T.contiguous())
            of_k[head] = (scores @ q[head]).addmm_(wide, position_q[head])
        return of_q, of_k, of_v, None, None


class _Dense(nn.Module):
    weight: Tensor
    bias: Tensor

    def __init__(self, weights: Weights, name: str, rank: int, dtype: torch.dtype) -> None:
        super().__init__()
        for key in ("weight", "bias"):
            self.register_buffer(key, weights[f"{name}.{key}"].to(dtype), persistent=False)
        rows, columns = self.weight.shape
        self.a = nn.Parameter(torch.randn(rank, columns) / columns**0.5) if rank else None
        self.b = nn.Parameter(torch.zeros(rows, rank)) if rank else None

    def forward(self, x: Tensor) -> Tensor:
        plain = functional.linear(x, self.weight, self.bias)
        if self.a is None or self.b is None:
            return plain
        return plain.addmm_(x @ self.a.to(x.dtype).T, self.b.to(x.dtype).T)


class _Layer(nn.Module):
    position_k: Tensor
    position_q: Tensor

    def __init__(self, weights: Weights, name: str, positions: Tensor, rank: int, dtype: torch.dtype) -> None:
        super().__init__()
        for short, long in _DENSE.items():
            setattr(self, short, _Dense(weights, f"{name}.{long}", rank, dtype))
        self.norm1, self.norm2 = (
            _loaded(nn.LayerNorm(positions.shape[1], 1e-7), weights, f"{name}.{part}.LayerNorm")
            for part in ("attention.output", "output")
        )
        for short, rows, scale in (("k", positions.flip(0), 1.0), ("q", positions, _SCALE)):
            weight, bias = (weights[f"{name}.{_DENSE[short]}.{key}"].float() for key in ("weight", "bias"))
            table = _by_head(functional.linear(rows, weight, bias) * scale).to(dtype)
            self.register_buffer(f"position_{short}", table, persistent=False)

    def forward(self, x: Tensor, lengths: list[int]) -> Tensor:
        """`x` has the tokens of several windows one after another, with no padding."""
        dtype = self.position_k.dtype
        rounded = x.to(dtype)
        mixed = []
        for q, k, v in zip(
            *(dense(rounded).split(lengths) for dense in (self.q, self.k, self.v)), strict=True
        ):
            near = slice(LONGEST_WINDOW - len(q), LONGEST_WINDOW + len(q))
            heads = _Attention.apply(
                *map(_by_head, (q * _SCALE, k, v)), self.position_k[:, near], self.position_q[:, near]
            )
            mixed.append(heads.transpose(0, 1).flatten(1))
        x = self.norm1(x + self.o(torch.cat(mixed)))
        return self.norm2(x + self.down(functional.gelu(self.up(x.to(dtype)))))


def _by_head(rows: Tensor) -> Tensor:
    return rows.unflatten(1, (-1, _HEAD_SIZE)).transpose(0, 1).contiguous()


class Model(nn.Module):
    """`weights` are the checkpoint's, and `dtype` is that of the matrix products."""

    words: Tensor

    def __init__(self, weights: Weights, dtype: torch.dtype) -> None:
        super().__init__()
        weights = {name.removeprefix("deberta."): value for name, value in weights.items()}
        self.register_buffer("words", weights["embeddings.word_embeddings.weight"], persistent=False)
        width = self.words.shape[1]
        table = weights["encoder.rel_embeddings.weight"].float()
        table = _loaded(nn.LayerNorm(width, 1e-7), weights, "encoder.LayerNorm")(table)
        positions = table[torch.from_numpy(position_buckets(LONGEST_WINDOW, len(table) // 2, len(table)))]
        self.norm = _loaded(nn.LayerNorm(width, 1e-7), weights, "embeddings.LayerNorm")
        self.layers = nn.ModuleList(
            _Layer(weights, f"encoder.layer.{at}", positions, RANK * (at >= FROZEN_LAYERS), dtype)
            for at in range(sum(name.endswith("intermediate.dense.bias") for name in weights))
        )
        self.pooler = _loaded(nn.Linear(width, width), weights, "pooler.dense")
        self.classifier = _loaded(nn.Linear(width, 3), weights, "classifier").requires_grad_()
        self.marks = nn.Sequential(nn.Linear(width, 128), nn.GELU(), nn.Linear(128, 1))

    def forward(self, windows: Sequence[Sequence[int]], read: list[int]) -> tuple[Tensor, Tensor]:
        """For the last `read` tokens of each window in turn: the checkpoint's three logits, and a mark's."""
        x = self.norm(self.words[[token for window in windows for token in window]].float())
        lengths = [len(window) for window in windows]
        for layer in self.layers[:-1]:
            x = layer(x, lengths)
        x = torch.cat([rows[-count:] for rows, count in zip(x.split(lengths), read, strict=True)])
        x = self.layers[-1](x, read)
        return self.classifier(functional.gelu(self.pooler(x))), self.marks(x)[:, 0]

    def trained(self) -> dict[str, Tensor]:
        """The adapter's weights, by name."""
        return {name: value for name, value in self.named_parameters() if value.requires_grad}
