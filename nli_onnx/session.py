"""ONNX Runtime sessions, on the device that was asked for and no other."""

import contextlib
import ctypes
import functools
import io
import os
import sys
from pathlib import Path
from typing import Any

from nli_onnx.errors import NliError, explained, first_line
from nli_onnx.manifest import GRAPH_FILE, reading

# Read when ONNX Runtime is first imported. Otherwise it keeps a device id and reports on its use.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

DEVICES = ("auto", "cpu", "cuda")
PRECISIONS = ("auto", "fp32", "int8", "fp16")
_CPU = "CPUExecutionProvider"
_CUDA = "CUDAExecutionProvider"
_FATAL_ONLY = 4
_SLOWER_FUSIONS = ["BiasGeluFusion", "SkipLayerNormFusion"]
"""On a CPU, these operators take longer than the ones that they replace."""

# An ONNX model (IR 8, opset 17) of one node, y = Relu(x), that shows whether CUDA really starts.
_PROBE_MODEL = bytes.fromhex(
    "08083a330a0c0a0178120179220452656c751201705a0f0a0178120a0a080801"
    "12040a020801620f0a0179120a0a08080112040a02080142040a001011"
)


def choose_device(device: str, precision: str) -> str:
    """Returns "cpu" or "cuda". Raises `NliError` if CUDA is asked for and cannot run the model."""
    if device not in DEVICES:
        raise NliError(f"Unknown NLI device {device!r}: use one of {', '.join(DEVICES)}.")
    if device == "cuda" and precision == "int8":
        raise NliError("CUDA was asked for, but int8 runs on the CPU only: use the precision fp16.")
    if device == "cpu" or precision == "int8":
        return "cpu"
    problem = _cuda_problem()
    if problem and device == "cuda":
        raise _no_cuda(problem)
    return "cpu" if problem else "cuda"


def choose_precision(precision: str, device: str) -> str:
    """The precision itself, or for `auto` the one that suits the device."""
    if precision not in PRECISIONS:
        raise NliError(f"Unknown NLI precision {precision!r}: use one of {', '.join(PRECISIONS)}.")
    suitable = "fp16" if choose_device(device, precision) == "cuda" else "int8"
    return suitable if precision == "auto" else precision


def open_session(folder: Path, device: str, precision: str) -> Any:
    """A session on "cpu" or "cuda". A run uses its caller's thread only, and runs may overlap."""
    advice = "free some GPU memory, or use the device cpu"
    on_cuda = explained(f"The NLI model in {folder} did not load on CUDA", advice)
    with on_cuda if device == "cuda" else reading(folder):
        session = _session(str(folder / GRAPH_FILE), device, exact=precision == "fp32")
    if device == "cuda" and _CUDA not in session.get_providers():
        raise _no_cuda("ONNX Runtime fell back to the CPU")
    return session


def _session(model: str | bytes, device: str, *, exact: bool = True) -> Any:
    import onnxruntime

    onnxruntime.set_default_logger_severity(_FATAL_ONLY)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    options.intra_op_num_threads = 1
    # A memory plan is kept for every shape seen, and shapes seldom repeat.
    options.enable_mem_pattern = False
    providers = [(_CUDA, {"use_tf32": "0" if exact else "1"}), _CPU] if device == "cuda" else [_CPU]
    return onnxruntime.InferenceSession(
        model, options, providers=providers, enable_fallback=False, disabled_optimizers=_SLOWER_FUSIONS
    )


@functools.cache
def _cuda_problem() -> str | None:
    """Why CUDA cannot be used, or None. ONNX Runtime lists it as available even without a GPU."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return "no NVIDIA driver was found"

    import onnxruntime

    if _CUDA not in onnxruntime.get_available_providers():
        return "this build of ONNX Runtime has no CUDA"
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            onnxruntime.preload_dlls()  # finds the libraries that the `gpu` extra installs
            providers = _session(_PROBE_MODEL, "cuda").get_providers()
    except Exception as error:
        return first_line(error)
    return None if _CUDA in providers else "the CUDA libraries did not load"


def _no_cuda(problem: str) -> NliError:
    return NliError(
        f"CUDA was asked for, but {problem}: on a machine with an NVIDIA GPU, "
        "pip install '.[gpu]' in a checkout; or use the device cpu."
    )
