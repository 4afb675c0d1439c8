"""One scoring process: the handle that the parent holds, and the program that answers its calls.

It is a plain subprocess. The pools of `multiprocessing` and AnyIO import the caller's script again, or fork
a parent that has threads and holds the models, and neither can stop a call by its CPU time or its memory.
"""

import faulthandler
import os
import pickle
import secrets
import signal
import subprocess
import sys
import threading
import time
import traceback
from contextlib import suppress

import psutil

_PROGRAM = "from bsdetector.isolation.process import serve; serve()"
_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "PYTHONHASHSEED": str(secrets.randbits(32))}
"""With one seed, a record that is read twice gives the same pairs in whichever process reads it."""
_LAST_RESORT = 30
"""A call that lets no thread see its parent's death ends after this many times its limit, by the clock."""


class ScoringProcess:
    """One thread makes its calls, and any other may watch it or kill it."""

    def __init__(self) -> None:
        self._process = psutil.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | _ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        )

    def call(self, call: bytes, seconds: float) -> bytes | None:
        """Blocks until the pickled call has its pickled outcome. It gives None if the process ends first."""
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            pickle.dump((seconds, call), self._process.stdin)
            self._process.stdin.flush()
            return bytes(pickle.load(self._process.stdout))
        return None

    def usage(self) -> tuple[float, int]:
        """Its CPU seconds so far and its resident bytes, or zeros once it has ended."""
        try:
            return sum(self._process.cpu_times()[:2]), self._process.memory_info().rss
        except psutil.Error:
            return 0, 0

    def kill(self) -> None:
        """Ends it at once."""
        with suppress(psutil.Error):
            self._process.kill()

    def close(self) -> None:
        """Kills it, and frees its pipes."""
        self.kill()
        for pipe in (self._process.stdin, self._process.stdout):
            with suppress(OSError):
                pipe.close()
        self._process.wait()


def serve() -> None:
    """Answers calls until the pipe closes. Only the parent stops it, so that a drain can finish."""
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
        frames = "".join(traceback.format_tb(error.__traceback__))
        try:
            pickle.loads(pickle.dumps(error))
        except Exception:
            error = RuntimeError(type(error).__name__)
        error.add_note(f"In the scoring process:\n{frames}")
        return pickle.dumps((None, error))
