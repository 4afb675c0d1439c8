"""Natural language inference on ONNX Runtime: an NLI model for pairs of texts, and the checker for claims.

Nothing here needs PyTorch but `nli_onnx.export.source`. An export runs in a process of its own.
"""

from nli_onnx.batcher import Batcher
from nli_onnx.checker.engine import Checker
from nli_onnx.checker.findings import Finding
from nli_onnx.checker.models import DEFAULT_CHECKER, export_checker, resolve_checker
from nli_onnx.checker.premises import Passage
from nli_onnx.checker.windows import Check
from nli_onnx.engine import Engine
from nli_onnx.errors import NliError
from nli_onnx.judgement import Judgement
from nli_onnx.models import DEFAULT_MODEL, export_model, resolve_model

__all__ = [
    "DEFAULT_CHECKER",
    "DEFAULT_MODEL",
    "Batcher",
    "Check",
    "Checker",
    "Engine",
    "Finding",
    "Judgement",
    "NliError",
    "Passage",
    "export_checker",
    "export_model",
    "resolve_checker",
    "resolve_model",
]
