"""Finds an exported checker, or has one made from an adapter and the checkpoint that it changes."""

import os
from pathlib import Path

from nli_onnx.errors import NliError
from nli_onnx.export.folders import export_to
from nli_onnx.export.process import ExportJob, Progress
from nli_onnx.manifest import CHECKER_FOLDER, checksum, is_exported
from nli_onnx.models import RECIPE, require_precision
from nli_onnx.session import choose_precision

DEFAULT_CHECKER = "bsdetector-checker"
ADAPTER = Path(__file__).with_name(f"{DEFAULT_CHECKER}.safetensors")
CHECKPOINT = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
REVISION = "6f5cf0a2b59cabb106aca4c287eed12e357e90eb"
"""An adapter fits only the weights that it was trained on."""


def find_checker(model: str, *, cache_dir: Path, precision: str = "auto", device: str = "auto") -> Path:
    """Where the checker's export is, or will be. It reads no network, and writes nothing.

    `model` is `DEFAULT_CHECKER`, an adapter's file, or a folder from `bsdetector export`.
    """
    folder = Path(os.path.expanduser(model))
    for each in (folder / CHECKER_FOLDER, folder):
        if is_exported(each):
            return each
    wanted = choose_precision(precision, device)
    return cache_dir.expanduser() / f"{name_of(_adapter(model))}-{wanted}-r{RECIPE}"


def resolve_checker(
    model: str,
    *,
    cache_dir: Path,
    precision: str = "auto",
    device: str = "auto",
    progress: Progress | None = None,
) -> Path:
    """The folder to give to `Checker`. Blocks for a minute or two if it must be exported first."""
    folder = find_checker(model, cache_dir=cache_dir, precision=precision, device=device)
    if not is_exported(folder):
        job = ExportJob("checker", str(_adapter(model)), choose_precision(precision, device))
        try:
            export_to(folder, job, progress)
        except NliError as error:
            raise NliError(
                "The checker is not on this machine, and cannot be made here: run `bsdetector export -o DIR` "
                f"where there is a network, and set BSDETECTOR_CHECKER_MODEL to that folder. {error}"
            ) from error
    return require_precision(folder, precision, "checker")


def export_checker(model: str, out: Path, precision: str, progress: Progress | None = None) -> Path:
    """Exports `DEFAULT_CHECKER` or an adapter's file to `out`, which appears whole or not at all."""
    job = ExportJob("checker", str(_adapter(model)), choose_precision(precision, "auto"))
    return export_to(out, job, progress, replace=True)


def name_of(adapter: Path) -> str:
    """Such as `bsdetector-checker-1a2b3c4d`. It changes when the adapter is trained again."""
    return f"{adapter.stem}-{checksum(adapter)}"


def _adapter(model: str) -> Path:
    file = ADAPTER if model == DEFAULT_CHECKER else Path(os.path.expanduser(model)).resolve()
    if file.suffix != ".safetensors" or not os.path.isfile(file):
        raise NliError(
            f"The checker {model!r} is not {DEFAULT_CHECKER}, an adapter's file, or a folder from "
            "`bsdetector export`."
        )
    return file
