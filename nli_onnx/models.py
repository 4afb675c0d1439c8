"""Finds an exported NLI model, or has one made."""

import hashlib
import os
from pathlib import Path

from nli_onnx.errors import NliError
from nli_onnx.export.folders import export_to
from nli_onnx.export.process import ExportJob
from nli_onnx.export.process import Progress as Progress
from nli_onnx.manifest import Task, is_exported, read_manifest
from nli_onnx.session import choose_precision

DEFAULT_MODEL = "cross-encoder/nli-deberta-v3-base"

RECIPE = 3
"""Part of a cached model's name. Raise it when an export's numbers or speed change."""


def resolve_model(
    model: str,
    *,
    cache_dir: Path,
    precision: str = "auto",
    device: str = "auto",
    progress: Progress | None = None,
) -> Path:
    """The folder to give to `Engine`. Blocks for a minute or two if the model must be exported first.

    An exported folder is used as it is, with no network or writes. A hub name or a Hugging Face
    folder is exported into `cache_dir` once, however many processes ask at the same time.
    """
    wanted = choose_precision(precision, device)
    folder = Path(os.path.expanduser(model))
    if not is_exported(folder):
        folder = cache_dir.expanduser() / f"{_cache_name(model)}-{wanted}-r{RECIPE}"
    if not is_exported(folder):
        export_to(folder, ExportJob("nli", _source(model), wanted, or_fp32=precision == "auto"), progress)
    return require_precision(folder, precision, "nli")


def export_model(model: str, out: Path, precision: str, progress: Progress | None = None) -> Path:
    """Exports a hub name or a Hugging Face folder to `out`, and compares it with the original."""
    wanted = choose_precision(precision, "auto")
    job = ExportJob("nli", _source(model), wanted, or_fp32=precision == "auto", thorough=True)
    return export_to(out, job, progress, replace=True)


def require_precision(folder: Path, precision: str, task: Task) -> Path:
    """The folder. Raises `NliError` unless its export has that precision, or it is `auto`."""
    if precision != "auto" and (found := read_manifest(folder, task).precision) != precision:
        raise NliError(f"{folder} was exported as {found}, not {precision}: use the precision auto.")
    return folder


def _source(model: str) -> str:
    """A hub name, or the absolute path of a Hugging Face folder."""
    from huggingface_hub.utils import validate_repo_id

    if folder := _local(model):
        return str(folder)
    if is_exported(Path(os.path.expanduser(model))):
        raise NliError(f"{model} is already exported: to export again, name the original model.")
    try:
        validate_repo_id(model)
    except ValueError:
        raise NliError(
            f"The NLI model {model!r} is not a folder with a model, nor a hub name such as {DEFAULT_MODEL}."
        ) from None
    return model


def _local(model: str) -> Path | None:
    folder = Path(os.path.expanduser(model))
    return folder.resolve() if model and os.path.isfile(folder / "config.json") else None


def _cache_name(model: str) -> str:
    """A folder's name there changes with its files, so that it is exported again after more training."""
    if not (folder := _local(model)):
        return model.replace("/", "--")
    files = sorted(path for path in folder.iterdir() if path.is_file())
    state = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return f"{folder.name}-{hashlib.sha256(ascii(state).encode()).hexdigest()[:12]}"
