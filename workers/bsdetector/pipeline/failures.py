"""The ways in which asking an LLM can end without a reply."""

from bsdetector.errors import BsdetectorError


class LlmError(BsdetectorError):
    """Its message never holds the endpoint's own words, which can quote a key or a prompt."""


class Rejected(LlmError):
    """Asking again would not help. The response is `unscored`, with this reason."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class Failed(LlmError):
    """This call or its model keeps failing. The response is parked, so that others can pass."""

    def __init__(self, message: str, others_answered_at: float | None) -> None:
        super().__init__(message)
        self.others_answered_at = others_answered_at
        """The Unix time at which the endpoint last answered, if that speaks against this request."""


class Down(LlmError):
    """The endpoint serves nobody, and the caller chose not to wait for it."""


class NoEndpoint(LlmError):
    """A call is needed, and there is nowhere to send it."""

    def __init__(self) -> None:
        super().__init__(
            "no LLM is configured: set OPENAI_API_KEY, or OPENAI_BASE_URL for another server "
            "(to try things out, --embedded runs a small local model)"
        )
