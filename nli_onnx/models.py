"""Finds an exported model, or has one made by `nli_onnx.export` in a process of its own."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock, Timeout

from nli_onnx.errors import NliError, first_line
from nli_onnx.manifest import (
    CHECKER_FOLDER,
    CHECKSUMS_FILE,
    FILES,
    MANIFEST_FILE,
    NAMES,
    PRECISIONS,
    Task,
    is_exported,
    read_manifest,
)
from nli_onnx.session import choose_device

DEFAULT_MODEL = "cross-encoder/nli-deberta-v3-base"

RECIPE = 3
"""Part of a cached model's name. Raise it when an export's numbers or speed change."""

_HUB_NAME = re.compile(r"\w[\w.-]{0,95}(/\w[\w.-]{0,95})?", re.ASCII)

Progress = Callable[[str], None]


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
    folder is exported into `cache_dir` once, however many processes ask at the same time. If that
    fails, the export that an earlier version left there serves.
    """
    wanted = choose_precision(precision, device)
    folder = Path(os.path.expanduser(model))
    if not is_exported(folder):
        folder = _cached(model, cache_dir.expanduser(), wanted, progress, or_fp32=precision == "auto")
    require_precision(folder, precision, "nli")
    return folder


def export_model(model: str, out: Path, precision: str, progress: Progress | None = None) -> Path:
    """Exports a hub name or a Hugging Face folder to `out`, which appears whole or not at all.

    Replaces an earlier export, and nothing else. Raises `NliError` if the result drifts from the
    original, which is run through optimum if the `export` extra is installed.
    """
    folder = out.expanduser().resolve()
    wanted = choose_precision(precision, "auto")
    options = {"or_fp32": precision == "auto", "thorough": True}
    export_under_lock("nli", _source(model), folder, wanted, progress, replace=True, **options)
    return out.expanduser()


def _cached(model: str, cache_dir: Path, precision: str, progress: Progress | None, *, or_fp32: bool) -> Path:
    name = f"{_cache_name(_source(model))}-{precision}"
    folder, earlier = cache_dir / f"{name}-r{RECIPE}", cache_dir / f"{name}-r{RECIPE - 1}"
    try:
        if not is_exported(folder):
            export_under_lock(
                "nli", _source(model), folder, precision, progress, replace=False, or_fp32=or_fp32
            )
    except NliError:
        if is_exported(earlier):
            return earlier
        raise
    return folder


def require_precision(folder: Path, precision: str, task: Task) -> None:
    """Raises `NliError` unless the export in the folder has that precision, or it is `auto`."""
    if precision != "auto" and (found := read_manifest(folder, task).precision) != precision:
        raise NliError(f"{folder} was exported as {found}, not {precision}: use the precision auto.")


def choose_precision(precision: str, device: str) -> str:
    """The precision itself, or for `auto` the one that suits the device."""
    if precision not in ("auto", *PRECISIONS):
        raise NliError(f"Unknown NLI precision {precision!r}: use one of auto, {', '.join(PRECISIONS)}.")
    on_cuda = choose_device(device, precision) == "cuda"
    if precision == "auto":
        return "fp16" if on_cuda else "int8"
    return precision


def _source(model: str) -> str:
    """A hub name, or the absolute path of a Hugging Face folder."""
    local = Path(os.path.expanduser(model))
    if model and os.path.isfile(local / "config.json"):
        return str(local.resolve())
    if is_exported(local):
        raise NliError(f"{local} is already exported: to export again, name the original model.")
    if not _HUB_NAME.fullmatch(model):
        raise NliError(
            f"The NLI model {model!r} is not a folder with a model, nor a hub name such as {DEFAULT_MODEL}."
        )
    return model


def _cache_name(source: str) -> str:
    folder = Path(source)
    if not folder.is_absolute():
        return source.replace("/", "--")
    # A folder that is trained again must be exported again.
    files = sorted(path for path in folder.iterdir() if path.is_file())
    state = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return f"{folder.name}-{hashlib.sha256(ascii(state).encode()).hexdigest()[:12]}"


def export_under_lock(
    task: Task,
    source: str,
    folder: Path,
    precision: str,
    progress: Progress | None,
    *,
    replace: bool,
    **options: bool,
) -> None:
    """Exports in a process of its own. `options` are those of the task's `build` in `nli_onnx.export`."""
    report = progress or (lambda _: None)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder.with_name(f".{folder.name}.lock"))
        try:
            lock.acquire(blocking=False)
        except Timeout:
            report(f"Waiting for another process to export the {NAMES[task]}")
            lock.acquire()
        try:
            if replace or not is_exported(folder):
                _build_and_swap(task, source, folder, precision, report, **options)
        finally:
            lock.release()
    except OSError as error:
        raise NliError(f"Cannot export to {folder} ({first_line(error)}): choose another folder.") from error


def _build_and_swap(
    task: Task, source: str, folder: Path, precision: str, report: Progress, **options: bool
) -> None:
    present = {path.name for path in folder.iterdir()} if folder.exists() else set()
    if present and not {MANIFEST_FILE} <= present <= {MANIFEST_FILE, CHECKSUMS_FILE, CHECKER_FOLDER, *FILES}:
        raise NliError(f"{folder} holds other files than an exported model: choose an empty or new folder.")
    prefix = f".{folder.name}.partial-"
    for path in folder.parent.iterdir():
        if path.name.startswith(prefix):  # left by an export that was killed
            shutil.rmtree(path, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=prefix, dir=folder.parent) as scratch:
        built = Path(scratch, "new")
        built.mkdir()
        _run_exporter(task, source, built, precision, report, **options)
        if task == "nli" and CHECKER_FOLDER in present:  # It is replaced by an export of its own.
            (folder / CHECKER_FOLDER).rename(built / CHECKER_FOLDER)
        if folder.exists():
            folder.rename(Path(scratch, "old"))
        built.rename(folder)


def _run_exporter(
    task: Task, source: str, folder: Path, precision: str, report: Progress, **options: bool
) -> None:
    """The child writes one JSON message a line, and exits when its stdin closes: it cannot outlive us."""
    arguments = json.dumps([task, source, str(folder), precision, options])
    command = [sys.executable, "-P", "-m", "nli_onnx.export", arguments]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    # The threads of numpy and torch spin while they wait for each other: very slow when cores are shared.
    environment |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    error = None
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, env=environment
        ) as child,
    ):
        try:
            for line in child.stdout or ():
                message = json.loads(line)
                error = message.get("error")
                if error is None:
                    report(message["progress"])
            status = child.wait()
        finally:
            child.kill()
        if status == 0:
            return
        log.seek(0)
        last_words = log.read().decode(errors="replace").strip().rpartition("\n")[2]
    if error is None and status < 0:
        error = f"Exporting {source} was stopped by signal {-status}: check that 4 GB of memory are free."
    raise NliError(error or f"Exporting {source} failed: {last_words[:300]}")
