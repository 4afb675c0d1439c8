"""The errors that every layer may raise."""


class BsdetectorError(Exception):
    """Its message is one line that names the cause and says what to do. It never holds a secret."""


class Unscorable(BsdetectorError):
    """One response cannot be scored. Its result is `unscored`, with this reason and message."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class InvalidEvent(ValueError):
    """An event contradicts itself, and becomes a dead letter. The message quotes nothing from it."""


def missing_extra(extra: str, purpose: str) -> BsdetectorError:
    """The error for a feature whose optional packages are not installed."""
    return BsdetectorError(f"{purpose} needs the {extra} extra: in a checkout, run pip install '.[{extra}]'")
