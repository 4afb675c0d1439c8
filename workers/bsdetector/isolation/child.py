"""The program that a scoring process runs. It reads pickled calls, and writes their outcomes."""

import faulthandler
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from typing import Any

_LAST_RESORT = 30
"""A call that lets no thread see its parent's death ends after this many times its limit, by the clock."""


def main() -> None:
    """Serves until the parent closes the pipe. Only the parent stops it, so that a drain can finish."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=(os.getppid(),), daemon=True).start()
    outcomes = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    while True:
        try:
            seconds, call = pickle.load(sys.stdin.buffer)
            faulthandler.dump_traceback_later(_LAST_RESORT * seconds, exit=True, file=1)
            outcome = _outcome(call)
            faulthandler.cancel_dump_traceback_later()
            pickle.dump(outcome, outcomes)
            outcomes.flush()
        except (EOFError, OSError, pickle.UnpicklingError):
            os._exit(0)


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(0)


def _outcome(call: bytes) -> bytes:
    """The pickle of the result and None, or of None and the exception."""
    try:
        function, arguments = pickle.loads(call)
        return pickle.dumps((function(*arguments), None))
    except Exception as error:
        raised: Any = error
        try:
            pickle.loads(pickle.dumps(error))
        except Exception:
            raised = RuntimeError(type(error).__name__)
        raised.add_note("In the scoring process:\n" + "".join(traceback.format_tb(error.__traceback__)))
        return pickle.dumps((None, raised))
