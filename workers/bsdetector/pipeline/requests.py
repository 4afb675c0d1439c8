"""The former home of a name that is now in `prompts`."""

from bsdetector.pipeline.prompts import Requests

__all__ = ["Requests"]
