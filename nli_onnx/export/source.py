"""The original model in PyTorch, and optimum's export of it. Needs the `export` extra."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
import torch
from onnx import helper, numpy_helper
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from nli_onnx.errors import NliError
from nli_onnx.export.checkpoint import Checkpoint, loading
from nli_onnx.export.graph import Array
from nli_onnx.export.texts import Pair, in_batches
from nli_onnx.manifest import GRAPH_FILE, WEIGHTS_FILE


@dataclass(frozen=True)
class TorchModel:
    """A sequence classifier, its tokenizer, and the checkpoint's `label_map`."""

    model: Any
    tokenizer: Any
    label_map: tuple[Array, Array]

    def batches(self, pairs: Sequence[Pair]) -> list[dict[str, Array]]:
        """The pairs as transformers tokenizes and pads them, in order."""
        return [dict(self.tokenizer(batch, padding=True, return_tensors="np")) for batch in in_batches(pairs)]

    def logits(self, batch: dict[str, Array]) -> Array:
        """PyTorch's logits, in the order of `LABELS`."""
        output = self.model(**{name: torch.from_numpy(ids) for name, ids in batch.items()})
        matrix, bias = self.label_map
        logits: Array = output.logits.numpy() @ matrix + bias
        return logits

    def export(self, folder: Path) -> None:
        """Writes optimum's fp32 graph into an empty folder, with its logits in the order of `LABELS`."""
        from optimum.exporters.onnx import onnx_export_from_model

        onnx_export_from_model(self.model, folder, task="text-classification", do_validation=False)
        model = onnx.load(folder / GRAPH_FILE)
        for file in folder.iterdir():
            file.unlink()
        graph = model.graph
        graph.initializer.extend(map(numpy_helper.from_array, self.label_map, ("label_matrix", "label_bias")))
        graph.node.append(helper.make_node("Gemm", ["logits", "label_matrix", "label_bias"], ["nli_logits"]))
        del graph.output[:]
        graph.output.append(helper.make_tensor_value_info("nli_logits", onnx.TensorProto.FLOAT, ["batch", 3]))
        onnx.save(model, folder / GRAPH_FILE, save_as_external_data=True, location=WEIGHTS_FILE)
        (folder / WEIGHTS_FILE).chmod((folder / GRAPH_FILE).stat().st_mode)

    def save(self, folder: Path) -> None:
        """Writes the model as one safetensors file, with a `tokenizer.json`."""
        self.model.save_pretrained(folder, max_shard_size="100GB")
        self.tokenizer.save_pretrained(folder)


def load_source(checkpoint: Checkpoint) -> TorchModel:
    """Raises `NliError` if transformers cannot load the checkpoint, or it has no trained classifier."""
    allow_deberta_import()
    name = checkpoint.name
    options = {"revision": checkpoint.revision, "trust_remote_code": False}
    with loading(name):
        tokenizer = AutoTokenizer.from_pretrained(name, padding_side="right", **options)
        model, notes = AutoModelForSequenceClassification.from_pretrained(
            name, dtype=torch.float32, output_loading_info=True, **options
        )
    if notes["missing_keys"]:
        raise NliError(f"{name} lacks the weights {notes['missing_keys'][0]}: use a model trained for NLI.")
    return TorchModel(model.eval().requires_grad_(False), tokenizer, checkpoint.label_map())


def allow_deberta_import() -> None:
    """Transformers 4 decorates DeBERTa's helpers with `torch.jit.script`, which torch 2.16 removed."""
    if not hasattr(torch.jit, "script"):
        torch.jit.script = lambda function: function
