"""Runs an export in a process of its own, which gives back its memory when it ends.

The child writes one JSON message a line, and exits when its stdin closes: it cannot outlive its parent.
"""

import json
import os
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from subprocess import PIPE, Popen
from typing import NamedTuple

from nli_onnx.errors import NliError, explained
from nli_onnx.manifest import Task

Progress = Callable[[str], None]


class ExportJob(NamedTuple):
    """What to export. The `source` is a hub name, or the absolute path of a model's folder or an adapter."""

    task: Task
    source: str
    precision: str
    or_fp32: bool = False
    """Only DeBERTa-v3 has the precisions int8 and fp16. With this, another model takes fp32 instead."""
    thorough: bool = False
    """Compare with optimum's export, if it is installed, even where logits were recorded."""


def run_export(job: ExportJob, folder: Path, report: Progress) -> None:
    """Fills an empty folder, and leaves scratch files in its parent. Raises `NliError` if that fails."""
    command = [sys.executable, "-P", "-m", __name__, json.dumps(job), str(folder)]
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    # The threads of numpy and torch spin while they wait for each other: very slow when cores are shared.
    env |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    with (
        tempfile.TemporaryFile() as log,
        Popen(command, stdin=PIPE, stdout=PIPE, stderr=log, env=env) as child,
    ):
        try:
            for message in map(json.loads, child.stdout or ()):
                if "error" in message:
                    raise NliError(message["error"])
                report(message["step"])
            status = child.wait()
        finally:
            child.kill()
        log.seek(0)
        last_words = log.read().decode(errors="replace").strip().rpartition("\n")[2]
    if status < 0:
        raise NliError(f"Exporting {job.source} was stopped by signal {-status}: it needs 4 GB of memory.")
    if status > 0:
        raise NliError(f"Exporting {job.source} failed: {last_words[:300]}")


def _child(job: ExportJob, folder: Path) -> None:
    # Whatever libraries print goes to stderr, which the parent keeps to itself.
    messages = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        with (
            explained(f"Exporting {job.source} failed", "check the model's files, and the free disk space"),
            explained("Exporting needs other packages", "pip install '.[export]'", ImportError),
        ):
            from nli_onnx.export.pipeline import ModelExport

            ModelExport(job, folder, lambda step: print(json.dumps({"step": step}), file=messages)).run()
    except NliError as error:
        print(json.dumps({"error": str(error)}), file=messages)


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    _child(ExportJob(*json.loads(sys.argv[1])), Path(sys.argv[2]))
