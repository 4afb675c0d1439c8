"""The old name of `bsdetector.inputs.sdk`, which the producer still imports."""

from bsdetector.inputs.sdk import logged_call as logged_call
