"""Finding, exporting and loading the NLI model and the checker that the settings name."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from bsdetector.errors import BsdetectorError
from bsdetector.settings import Settings
from nli_onnx import (
    DEFAULT_CHECKER,
    Checker,
    Engine,
    NliError,
    export_checker,
    export_model,
    resolve_checker,
    resolve_model,
)
from nli_onnx.checker.models import find_checker
from nli_onnx.engine import BaseEngine
from nli_onnx.manifest import CHECKER_FOLDER, Task, is_exported
from nli_onnx.models import Progress


def model_name(settings: Settings, task: Task) -> str:
    """The settings' model. Unless a checker is named, the one that was exported with the NLI model serves."""
    if task == "nli":
        return settings.nli_model
    beside = Path(os.path.expanduser(settings.nli_model)) / CHECKER_FOLDER
    is_beside = settings.checker_model == DEFAULT_CHECKER and is_exported(beside)
    return str(beside) if is_beside else settings.checker_model


def has_checker(settings: Settings) -> bool:
    """Whether the settings' checker can be loaded with no export. Raises for a name that is no checker."""
    with _nli_errors():
        return is_exported(find_checker(model_name(settings, "checker"), **_where(settings)))


def load_engine(task: Task, name: str, settings: Settings, status: Progress) -> BaseEngine[Any, Any, Any]:
    """Blocks. The last two engines are kept, so that calls of `score` share them."""
    folder = exported(task, name, settings, status)
    with _nli_errors():
        return _engine(task, folder, settings.nli_device, settings.nli_threads)


def exported(task: Task, name: str, settings: Settings, status: Progress, into: Path | None = None) -> Path:
    """A model's folder: `into`, the one named, or else one in the cache, exported if need be. Blocks."""
    export, resolve = (export_model, resolve_model) if task == "nli" else (export_checker, resolve_checker)
    with _nli_errors():
        if into:
            return export(name, into, settings.nli_precision, status)
        return resolve(name, progress=status, **_where(settings))


def _where(settings: Settings) -> dict[str, Any]:
    return {
        "cache_dir": settings.models_dir,
        "precision": settings.nli_precision,
        "device": settings.nli_device,
    }


@contextmanager
def _nli_errors() -> Iterator[None]:
    try:
        yield
    except NliError as error:
        raise BsdetectorError(str(error)) from None


@lru_cache(maxsize=2)
def _engine(task: Task, folder: Path, device: str, threads: int | None) -> BaseEngine[Any, Any, Any]:
    return (Engine if task == "nli" else Checker)(folder, device=device, threads=threads)
