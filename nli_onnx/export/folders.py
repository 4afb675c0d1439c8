"""Puts an export in its folder: whole or not at all, and one process at a time."""

import shutil
import tempfile
from pathlib import Path

from filelock import FileLock, Timeout

from nli_onnx.errors import NliError, explained
from nli_onnx.export.process import ExportJob, Progress, run_export
from nli_onnx.manifest import CHECKER_FOLDER, CHECKSUMS_FILE, FILES, MANIFEST_FILE, NAMES, is_exported


def export_to(out: Path, job: ExportJob, progress: Progress | None, *, replace: bool = False) -> Path:
    """Blocks until `out` holds an export. With `replace`, it replaces an earlier one, and nothing else."""
    folder, report = out.expanduser().resolve(), progress or (lambda _: None)
    with explained(f"Cannot export to {folder}", "choose another folder", OSError):
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder.with_name(f".{folder.name}.lock"))
        try:
            held = lock.acquire(blocking=False)
        except Timeout:
            report(f"Waiting for another process to export the {NAMES[job.task]}")
            held = lock.acquire()
        with held:
            if replace or not is_exported(folder):
                _build_and_swap(folder, job, report)
    return out.expanduser()


def _build_and_swap(folder: Path, job: ExportJob, report: Progress) -> None:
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
        run_export(job, built, report)
        if job.task == "nli" and CHECKER_FOLDER in present:  # It is replaced by an export of its own.
            (folder / CHECKER_FOLDER).rename(built / CHECKER_FOLDER)
        if folder.exists():
            folder.rename(Path(scratch, "old"))
        built.rename(folder)
