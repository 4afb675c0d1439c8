"""The fp16 precision, for CUDA: half floats, scaled so that no input can overflow a dense layer."""

import math
from dataclasses import replace
from typing import TypeVar

import numpy as np

from nli_onnx.errors import NliError
from nli_onnx.export.attention import Attention, Positions
from nli_onnx.export.graph import Array
from nli_onnx.export.lean import Deberta, Dense, FeedForward, Layer, Norm, exact_parts

_LIMIT = float(np.finfo(np.float16).max) / 2
"""Half the range: room for rounding."""

_Weights = TypeVar("_Weights", Dense, Norm, Positions)


def to_fp16(model: Deberta) -> Deberta:
    """Converts all but the classifier. Raises `NliError` if the weights are too large for half floats."""
    norms = [model.embedding_norm, *(layer.output_norm for layer in model.layers)]
    return replace(
        model,
        attention=Attention,  # A GPU wants few large operations.
        embeddings=model.embeddings.astype(np.float16),
        embedding_norm=_half(model.embedding_norm),
        layers=[_convert(layer, norm) for layer, norm in zip(model.layers, norms, strict=False)],
    )


def scaled_to_fit(dense: Dense, input_bound: Array, norm: Norm) -> tuple[Dense, Norm]:
    """A dense layer and the normalisation after it, in half floats, given a bound on each input channel.

    Normalisation ignores scale, so the layer's output and the residual shrink by a power of two together.
    """
    largest = float((input_bound @ np.abs(dense.weight) + np.abs(dense.bias)).max())
    scale = 2.0 ** -math.ceil(math.log2(max(largest / _LIMIT, 1)))
    norm = replace(norm, residual_scale=scale, epsilon=norm.epsilon * scale**2)
    return _half(Dense(dense.weight * scale, dense.bias * scale)), _half(norm)


def _convert(layer: Layer, norm_before: Norm) -> Layer:
    qkv, out, up, down = exact_parts(layer)
    # Attention averages values, and GELU shrinks, so neither raises a bound.
    value_bound = np.split(_output_bound(norm_before, qkv), 3)[2]
    out, attention_norm = scaled_to_fit(out, value_bound, layer.attention_norm)
    down, output_norm = scaled_to_fit(down, _output_bound(layer.attention_norm, up), layer.output_norm)
    return replace(
        layer,
        qkv=_half(qkv),
        positions=_half(layer.positions),
        out=out,
        attention_norm=attention_norm,
        feed_forward=FeedForward(_half(up), down),
        output_norm=output_norm,
    )


def _output_bound(norm: Norm, dense: Dense) -> Array:
    """Of each channel of dense(norm(x)): a normalised vector's length is the square root of its width."""
    spread = math.sqrt(len(norm.weight)) * np.linalg.norm(norm.weight[:, None] * dense.weight, axis=0)
    bound: Array = spread + np.abs(norm.bias @ dense.weight) + np.abs(dense.bias)
    if bound.max() > _LIMIT:
        raise NliError("The model's weights could overflow half floats: use the precision fp32.")
    return bound


def _half(part: _Weights) -> _Weights:
    arrays = [name for name, value in vars(part).items() if isinstance(value, np.ndarray)]
    return replace(part, **{name: getattr(part, name).astype(np.float16) for name in arrays})
