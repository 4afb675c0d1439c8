"""Running a command's coroutine, so that Ctrl-C and SIGTERM let it clean up."""

import asyncio
import os
import signal
from collections.abc import Coroutine
from types import FrameType
from typing import Any, TypeVar

T = TypeVar("T")

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Stopped(SystemExit):
    """The exit after a signal has cancelled the work, and the work has cleaned up."""


def run(work: Coroutine[Any, Any, T]) -> T:
    """Returns the result of `work`, or raises `Stopped` after a signal. A second Ctrl-C exits at once."""
    received: list[int] = []

    async def main() -> T:
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        assert task is not None

        def on_signal(number: int, _: FrameType | None) -> None:
            if not received:
                received.append(number)
                loop.call_soon_threadsafe(task.cancel)
            elif number == signal.SIGINT:
                os._exit(128 + number)

        previous = [signal.signal(number, on_signal) for number in _SIGNALS]
        try:
            return await work
        finally:
            for number, handler in zip(_SIGNALS, previous, strict=True):
                signal.signal(number, handler)

    try:
        return asyncio.run(main())
    except asyncio.CancelledError:
        if received:
            raise Stopped(128 + received[0]) from None
        raise
    except BaseExceptionGroup as group:
        error: BaseException = group
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        raise error from None
