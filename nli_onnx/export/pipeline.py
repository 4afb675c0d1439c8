"""The steps of an export: fetch the model, get answers to match, write the graph, compare."""

import importlib.util
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from tokenizers import Tokenizer as FastTokenizer

from nli_onnx.engine import Engine, padded
from nli_onnx.errors import NliError
from nli_onnx.export import parity, texts
from nli_onnx.export.checkpoint import Checkpoint, fetch
from nli_onnx.export.fp16 import to_fp16
from nli_onnx.export.graph import Array
from nli_onnx.export.int8 import to_int8
from nli_onnx.export.lean import read_deberta
from nli_onnx.manifest import FILES, TOKENIZER_FILE, Manifest
from nli_onnx.models import Progress
from nli_onnx.tokenizer import Tokenizer

if TYPE_CHECKING:
    from nli_onnx.export.source import Source

_EXTRA = ("torch", "transformers", "optimum")
_MAX_TOKENS = 512
"""For other architectures. Some, such as RoBERTa, have more positions than tokens."""


def build(
    name: str,
    folder: Path,
    precision: str,
    report: Progress,
    *,
    or_fp32: bool = False,
    thorough: bool = False,
) -> None:
    """Fills an empty folder with the export of a hub name or an absolute path.

    Only DeBERTa-v3 has the precisions int8 and fp16; with `or_fp32`, another model takes fp32 in their place.
    `thorough` compares with optimum's export, if it is installed, even where logits were recorded.
    Raises `NliError` if the model does not suit, or the result drifts.
    """
    report(f"Loading {name}")
    checkpoint = fetch(name)
    pairs = texts.check_pairs(multilingual=checkpoint.is_multilingual)
    if checkpoint.is_deberta_v3:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            reference, logits = _write_lean(checkpoint, folder, Path(scratch), precision, report, thorough)
    elif precision == "fp32" or or_fp32:
        precision, reference, logits = "fp32", "PyTorch", _write_stock(checkpoint, folder, report)
    else:
        raise NliError(f"{name} is not a DeBERTa-v3 model, so it has no {precision}: use the precision fp32.")

    answers = parity.as_answers(pairs, logits)
    template = Tokenizer(folder / TOKENIZER_FILE).template
    positions = checkpoint.config.get("max_position_embeddings", _MAX_TOKENS)
    Manifest(
        model=Path(name).name if Path(name).is_absolute() else name,
        revision=checkpoint.revision,
        precision=precision,
        max_tokens=positions if checkpoint.is_deberta_v3 else min(positions, _MAX_TOKENS),
        cls_id=(*template.start, *template.end)[0],
        sep_id=template.end[-1],
        known_pairs=parity.for_self_check(answers),
        file_sizes={file: (folder / file).stat().st_size for file in FILES},
    ).write(folder)
    report(f"Comparing with {reference}")
    drift = parity.check_parity(Engine(folder), precision, answers)
    report(f"Matches {reference}: probabilities differ by {drift:.4f} on average")


def _write_lean(
    checkpoint: Checkpoint, folder: Path, scratch: Path, precision: str, report: Progress, thorough: bool
) -> tuple[str, Array]:
    """Writes our own graph. Returns what it must match: a name, and the logits of the check pairs."""
    if not checkpoint.is_readable:
        _load_source(checkpoint, "has no model.safetensors or no tokenizer.json").save(scratch / "converted")
        checkpoint = replace(checkpoint, folder=scratch / "converted")
    FastTokenizer.from_file(str(checkpoint.folder / TOKENIZER_FILE)).save(
        str(folder / TOKENIZER_FILE), pretty=False
    )
    tokenizer = Tokenizer(folder / TOKENIZER_FILE)
    pairs = texts.check_pairs(multilingual=checkpoint.is_multilingual)
    reference, logits = "PyTorch", parity.recorded_logits(checkpoint)
    if _has_extra() and (thorough or logits is None):
        report("Exporting with optimum, to compare")
        source = _load_source(checkpoint)
        source.export(scratch / "stock")
        reference, logits = "optimum's export", parity.graph_logits(scratch / "stock", source.batches(pairs))
        del source

    model = read_deberta(checkpoint)
    if logits is None:
        model.write(scratch)
        reference, logits = "its own fp32 graph", parity.graph_logits(scratch, batches_of(tokenizer, pairs))
    if precision == "int8":
        calibration = texts.calibration_pairs(multilingual=checkpoint.is_multilingual)
        model = to_int8(model, batches_of(tokenizer, calibration), scratch, report)
    elif precision == "fp16":
        model = to_fp16(model)
    report("Writing the ONNX graph")
    model.write(folder)
    return reference, logits


def _write_stock(checkpoint: Checkpoint, folder: Path, report: Progress) -> Array:
    """Writes optimum's graph. Returns PyTorch's logits of the check pairs."""
    source = _load_source(checkpoint, "is not a DeBERTa-v3 model")
    pairs = texts.check_pairs(multilingual=checkpoint.is_multilingual)
    logits = np.concatenate([source.logits(batch) for batch in source.batches(pairs)])
    report("Exporting with optimum")
    source.export(folder)
    source.tokenizer.backend_tokenizer.save(str(folder / TOKENIZER_FILE), pretty=False)
    return logits


def _has_extra() -> bool:
    return all(importlib.util.find_spec(name) for name in _EXTRA)


def _load_source(checkpoint: Checkpoint, reason: str = "") -> "Source":
    if not _has_extra():
        raise NliError(
            f"{checkpoint.name} {reason}, so exporting it needs more packages: pip install '.[export]' "
            "in a checkout, or name a folder that `bsdetector export` made."
        )
    from nli_onnx.export.source import load_source

    return load_source(checkpoint)


def batches_of(
    tokenizer: Tokenizer, pairs: Sequence[texts.Pair], multiple: int = 1
) -> list[dict[str, Array]]:
    """The pairs as a model's inputs."""
    return [
        padded([tokenizer.template.window(*map(tokenizer.encode, pair)) for pair in batch], multiple)
        for batch in texts.in_batches(pairs)
    ]
