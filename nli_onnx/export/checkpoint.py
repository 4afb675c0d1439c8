"""A Hugging Face model's files, from the hub or from a folder, read with no PyTorch."""

import json
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import snapshot_download
from safetensors import safe_open

from nli_onnx.datatypes import LABELS
from nli_onnx.errors import NliError, explained
from nli_onnx.export.graph import Array
from nli_onnx.manifest import TOKENIZER_FILE, checksum

_CONFIG_FILE = "config.json"
_TENSORS_FILE = "model.safetensors"
_FILES = (_CONFIG_FILE, TOKENIZER_FILE, _TENSORS_FILE)

_DEBERTA_V3 = {
    "model_type": "deberta-v2",
    "relative_attention": True,
    "share_att_key": True,
    "position_biased_input": False,
    "type_vocab_size": 0,
    "hidden_act": "gelu",
    "pooler_hidden_act": "gelu",
    "norm_rel_ebd": "layer_norm",
}
"""What the lean graph takes for granted. Every size of DeBERTa-v3 has these."""

_NEVER = -1e4
"""The logit of a label that the model does not have."""


@dataclass(frozen=True)
class Checkpoint:
    """A model's folder and configuration. `name` is a hub name or an absolute path."""

    name: str
    folder: Path
    config: dict[str, Any]
    revision: str | None

    @property
    def is_deberta_v3(self) -> bool:
        config = self.config
        return (
            all(config.get(key) == value for key, value in _DEBERTA_V3.items())
            and set(config.get("pos_att_type") or ()) == {"c2p", "p2c"}
            and config.get("position_buckets", 0) > 0
            and config.get("conv_kernel_size", 0) == 0
            and config.get("embedding_size", config["hidden_size"]) == config["hidden_size"]
        )

    @property
    def is_multilingual(self) -> bool:
        """English vocabularies have up to 128,100 pieces; those of mDeBERTa and XLM-R have 250,000."""
        return bool(self.config.get("vocab_size", 0) > 200_000)

    @property
    def is_readable(self) -> bool:
        """Whether it has one safetensors file and a `tokenizer.json`. Other formats need transformers."""
        return all((self.folder / name).is_file() for name in _FILES)

    def fingerprint(self) -> str:
        """Changes when the configuration, the tokenizer or the weights do."""
        return "-".join(checksum(self.folder / name) for name in _FILES)

    def tensor(self, name: str) -> Array:
        """The weights of that name, as float32. Raises `NliError` if the model has none."""
        with safe_open(self.folder / _TENSORS_FILE, framework="numpy") as file:
            if name not in file.keys():  # noqa: SIM118 (it is not a mapping)
                raise NliError(f"{self.name} lacks the weights {name}: use a model trained for NLI.")
            return np.asarray(file.get_tensor(name), dtype=np.float32)

    def label_map(self) -> tuple[Array, Array]:
        """A matrix and a bias that turn the model's logits into those of `LABELS`.

        A model with two labels is never neutral: whatever is not entailment counts as contradiction,
        or the reverse. Raises `NliError` for labels that name neither.
        """
        names = {int(index): str(name).lower() for index, name in self.config.get("id2label", {}).items()}
        labels = [names[index] for index in sorted(names)]
        if len(labels) == 2:
            for known, other in (("entailment", "contradiction"), ("contradiction", "entailment")):
                if known in labels:
                    labels = [known if label == known else other for label in labels]
        if sorted(labels) not in (list(LABELS), list(LABELS[:2])):
            raise NliError(
                f"{self.name} has the labels {', '.join(names.values()) or 'unnamed'}: use a model whose "
                f"id2label has {', '.join(LABELS)}, or two labels of which one is entailment."
            )
        matrix = np.array([[label == each for each in LABELS] for label in labels], dtype=np.float32)
        return matrix, (1 - matrix.sum(axis=0)) * _NEVER


def fetch(name: str, revision: str | None = None) -> Checkpoint:
    """Downloads what the lean graph needs of a hub model, or reads a folder. Raises `NliError`."""
    with loading(name):
        checkpoint = _read(name, revision, [_CONFIG_FILE])
        checkpoint.label_map()
        return _read(name, revision, list(_FILES)) if checkpoint.is_deberta_v3 else checkpoint


def loading(name: str) -> AbstractContextManager[None]:
    """Reports any error within it as a failure to load that model."""
    return explained(f"Cannot load the NLI model {name}", "check its name, files and network")


def _read(name: str, revision: str | None, files: list[str]) -> Checkpoint:
    is_local = Path(name).is_absolute()
    folder = Path(name if is_local else snapshot_download(name, revision=revision, allow_patterns=files))
    config = json.loads((folder / _CONFIG_FILE).read_bytes())
    return Checkpoint(name, folder, config, revision=None if is_local else folder.name)
