"""The former home of names that are now in `protocols`."""

from bsdetector.pipeline.protocols import Down, Failed, LlmError, NoEndpoint, Rejected

__all__ = ["Down", "Failed", "LlmError", "NoEndpoint", "Rejected"]
