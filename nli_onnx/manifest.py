"""The files of an exported model, and the manifest that describes them."""

import json
import os
import zlib
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from nli_onnx.errors import NliError, explained

FORMAT_VERSION = 1

Task = Literal["nli", "checker"]
NAMES: dict[Task, str] = {"nli": "NLI model", "checker": "checker"}

CHECKER_FOLDER = "checker"
"""Where `bsdetector export -o` puts the checker, within the NLI model's folder."""

POSITION_BLOCKS = 4
"""A checker's graph takes batches whose length is a multiple of this."""

MANIFEST_FILE = "manifest.json"
CHECKSUMS_FILE = "checksums.json"
GRAPH_FILE = "model.onnx"
WEIGHTS_FILE = "model.weights"
TOKENIZER_FILE = "tokenizer.json"
FILES = (GRAPH_FILE, WEIGHTS_FILE, TOKENIZER_FILE)


class KnownPair(BaseModel):
    """A pair and the original model's probabilities, which the engine must reproduce when it starts."""

    premise: str
    hypothesis: str
    probabilities: list[float]


class Manifest(BaseModel):
    """Where an exported model came from, and what is needed to run and check it."""

    format_version: int
    model: str
    revision: str | None
    precision: Literal["fp32", "int8", "fp16"]
    max_tokens: int
    cls_id: int
    sep_id: int
    known_pairs: list[KnownPair] = Field(min_length=1)
    file_sizes: dict[str, int]
    task: Task = "nli"

    def write(self, folder: Path) -> None:
        """Writes the manifest, and the checksums of the files that are in the folder."""
        checksums = {name: checksum(folder / name) for name in FILES}
        content = self.model_dump(exclude_defaults=True)
        for name, data in ((CHECKSUMS_FILE, checksums), (MANIFEST_FILE, content)):
            (folder / name).write_text(json.dumps(data, indent=2) + "\n", encoding="utf-8")

    def verify(self, folder: Path) -> None:
        """Reads every file, and raises `NliError` if one has changed. Version 0.1 wrote no checksums."""
        with reading(folder):
            has_checksums = os.path.lexists(folder / CHECKSUMS_FILE)
            checksums = json.loads((folder / CHECKSUMS_FILE).read_bytes()) if has_checksums else {}
            for name in FILES:
                if (size := (folder / name).stat().st_size) != self.file_sizes[name]:
                    raise ValueError(f"{name} has {size} bytes, not {self.file_sizes[name]}")
                if has_checksums and checksum(folder / name) != checksums[name]:
                    raise ValueError(f"{name} does not match its checksum")


def is_exported(folder: Path) -> bool:
    return os.path.isfile(folder / MANIFEST_FILE)  # unlike Path.is_file, never raises


def read_manifest(folder: Path, task: Task = "nli") -> Manifest:
    """Raises `NliError` unless the folder holds a model for the task, in a known format."""
    advice = "make one with `bsdetector export -o DIR`"
    if not is_exported(folder):
        raise NliError(f"{folder} is not an exported {NAMES[task]}: {advice}.")
    with reading(folder):
        content = json.loads((folder / MANIFEST_FILE).read_bytes())
        if (version := content["format_version"]) > FORMAT_VERSION:
            raise NliError(
                f"{folder} has model format {version}, and this version reads up to {FORMAT_VERSION}: "
                "upgrade bsdetector, or export the model again."
            )
        manifest = Manifest(**content)
    if manifest.task != task:
        raise NliError(f"{folder} holds no {NAMES[task]}: {advice}.")
    return manifest


def reading(folder: Path) -> AbstractContextManager[None]:
    """Reports any error within it as damage to the model in the folder."""
    return explained(f"The model in {folder} is damaged", "delete it and export again")


def checksum(path: Path) -> str:
    """The file's CRC-32. It is meant to find damage, not tampering, and is faster than a secure hash."""
    value = 0
    with path.open("rb") as file:
        while chunk := file.read(1 << 18):
            value = zlib.crc32(chunk, value)
    return f"{value:08x}"
