"""How many cores this process may keep busy."""

from loky import cpu_count

from nli_onnx.errors import NliError


def thread_count(requested: int | None) -> int:
    """The requested number; else the cores of the affinity mask, capped by the container's CPU quota."""
    if requested is not None and requested < 1:
        raise NliError(f"The number of NLI threads must be at least 1, not {requested}.")
    return requested or int(cpu_count())
