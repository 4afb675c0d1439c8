"""Confidence scores for LLM responses. The public API is what this module exports."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bsdetector.api import Scorer, ascore, score
    from bsdetector.errors import BsdetectorError
    from bsdetector.settings import Settings

__version__ = "0.2.0"
__all__ = ["BsdetectorError", "Scorer", "Settings", "__version__", "ascore", "score"]

_HOMES = {"BsdetectorError": "errors", "Settings": "settings"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `--help` and producers do not load ONNX Runtime."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'api')}"), name)
