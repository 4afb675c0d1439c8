"""The old place of `bsdetector.inputs.sdk`."""
