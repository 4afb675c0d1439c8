"""Settings of the NLI model and the checker."""

import os
from pathlib import Path
from typing import Literal

from pydantic import Field

from bsdetector.settings.group import Group


def _user_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "bsdetector"


class NliSettings(Group):
    """NLI model"""

    nli_model: str = "cross-encoder/nli-deberta-v3-base"
    """For short answers: a Hugging Face name, exported on first use, or a `bsdetector export` folder."""
    checker_model: str = "bsdetector-checker"
    """For claims: this name, exported on first use, an adapter's file, or a `bsdetector export` folder."""
    nli_precision: Literal["auto", "int8", "fp16", "fp32"] = "auto"
    """`int8`, `fp16` or `fp32`; `auto` is int8 on the CPU and fp16 on CUDA."""
    nli_device: Literal["auto", "cpu", "cuda"] = "auto"
    """`cpu`, `cuda`, or `auto` for CUDA where it works."""
    nli_threads: int | None = Field(default=None, ge=1)
    """Cores to use. Unset, it follows the container's CPU quota."""
    cache_dir: Path = Field(default_factory=_user_cache)
    """For exported models and Kafka's jars: `bsdetector` under `XDG_CACHE_HOME` or `~/.cache`."""

    @property
    def models_dir(self) -> Path:
        """The cache of exported models."""
        return self.cache_dir.expanduser() / "models"
