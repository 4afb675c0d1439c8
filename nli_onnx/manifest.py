"""The files of an exported model, and the manifest that describes them."""

import json
import os
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from nli_onnx.errors import NliError, first_line

FORMAT_VERSION = 1
PRECISIONS = ("fp32", "int8", "fp16")

Task = Literal["nli", "checker"]
NAMES: dict[Task, str] = {"nli": "NLI model", "checker": "checker"}

CHECKER_FOLDER = "checker"
"""Where `bsdetector export -o` puts the checker, within the NLI model's folder."""

POSITION_BLOCKS = 4
"""A checker's graph takes batches whose length is a multiple of this."""

MANIFEST_FILE = "manifest.json"
GRAPH_FILE = "model.onnx"
WEIGHTS_FILE = "model.weights"
TOKENIZER_FILE = "tokenizer.json"
FILES = (GRAPH_FILE, WEIGHTS_FILE, TOKENIZER_FILE)

CHECKSUMS_FILE = "checksums.json"
"""The digest of each of `FILES`. Version 0.1 would refuse a manifest with a new key."""

_CHUNK_BYTES = 1 << 18


@dataclass(frozen=True)
class KnownPair:
    """A pair and the original model's probabilities, which the engine must reproduce when it starts."""

    premise: str
    hypothesis: str
    probabilities: list[float]


@dataclass(frozen=True)
class Manifest:
    """Where an exported model came from, and what is needed to run and check it."""

    model: str
    revision: str | None
    precision: str
    max_tokens: int
    cls_id: int
    sep_id: int
    known_pairs: list[KnownPair]
    file_sizes: dict[str, int]
    task: Task = "nli"
    """It is written for a checker only, so that an NLI model's folder has the keys of its format."""

    def write(self, folder: Path) -> None:
        """Writes the manifest, and the checksums of the files that are in the folder."""
        checksums = {name: checksum(folder / name) for name in FILES}
        (folder / CHECKSUMS_FILE).write_text(json.dumps(checksums, indent=2) + "\n", encoding="utf-8")
        content = {"format_version": FORMAT_VERSION, **asdict(self)}
        if self.task == "nli":
            del content["task"]
        (folder / MANIFEST_FILE).write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


def is_exported(folder: Path) -> bool:
    return os.path.isfile(folder / MANIFEST_FILE)  # unlike Path.is_file, never raises


def read_manifest(folder: Path, task: Task = "nli") -> Manifest:
    """Raises `NliError` unless the folder holds a whole model for the task, in a known format."""
    if not is_exported(folder):
        raise NliError(
            f"{folder} is not an exported {NAMES[task]}: make one with `bsdetector export -o DIR`."
        )
    try:
        content = json.loads((folder / MANIFEST_FILE).read_text(encoding="utf-8"))
        version = content.pop("format_version")
        if version > FORMAT_VERSION:
            raise NliError(
                f"{folder} has model format {version}, and this version reads up to {FORMAT_VERSION}: "
                "upgrade bsdetector, or export the model again."
            )
        content["known_pairs"] = [KnownPair(**pair) for pair in content["known_pairs"]]
        manifest = Manifest(**content)
        _check_content(manifest, folder)
    except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise damaged(folder, error) from error
    if manifest.task != task:
        raise NliError(f"{folder} holds no {NAMES[task]}: make one with `bsdetector export -o DIR`.")
    return manifest


def verify_checksums(folder: Path) -> None:
    """Reads every file, and raises `NliError` if one has changed. Version 0.1 wrote no checksums."""
    if not os.path.lexists(folder / CHECKSUMS_FILE):
        return
    try:
        expected = json.loads((folder / CHECKSUMS_FILE).read_bytes())
        for name in FILES:
            if checksum(folder / name) != expected[name]:
                raise ValueError(f"{name} does not match its checksum")
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise damaged(folder, error) from error


def checksum(path: Path) -> str:
    """The file's CRC-32. It is meant to find damage, not tampering, and is faster than a secure hash."""
    value = 0
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            value = zlib.crc32(chunk, value)
    return f"{value:08x}"


def damaged(folder: Path, cause: BaseException) -> NliError:
    return NliError(f"The model in {folder} is damaged ({first_line(cause)}): delete it and export again.")


def _check_content(manifest: Manifest, folder: Path) -> None:
    if manifest.precision not in PRECISIONS:
        raise ValueError(f"unknown precision {manifest.precision!r}")
    if not manifest.known_pairs:
        raise ValueError("no pairs to check it with")
    for name in FILES:
        size = (folder / name).stat().st_size
        if size != manifest.file_sizes[name]:
            raise ValueError(f"{name} has {size} bytes, not {manifest.file_sizes[name]}")
