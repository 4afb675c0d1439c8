"""The one error that this package raises on purpose."""

from collections.abc import Iterator
from contextlib import contextmanager


class NliError(Exception):
    """A model cannot be exported, loaded or run. The message is one line and says what to do."""


@contextmanager
def explained(problem: str, advice: str, kind: type[Exception] = Exception) -> Iterator[None]:
    """Raises a library's error as an `NliError`. Those of ONNX Runtime share no narrower base."""
    try:
        yield
    except NliError:
        raise
    except kind as error:
        raise NliError(f"{problem} ({first_line(error)}): {advice}.") from error


def first_line(error: BaseException) -> str:
    """A library's error, short enough to quote inside an `NliError`."""
    lines = str(error).strip().splitlines()
    return lines[0][:300].rstrip(". ") if lines else type(error).__name__
