"""A small chat model in this process, for trying things out with no endpoint."""

from bsdetector.demo.embedded.model import EmbeddedModel

__all__ = ["EmbeddedModel"]
