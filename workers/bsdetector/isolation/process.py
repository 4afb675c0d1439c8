"""One scoring process.

It is a plain subprocess. The pools of `multiprocessing` and AnyIO import the caller's script again, or fork
a parent that has threads and holds the models, and neither can stop a call by its CPU time or its memory.
"""

import os
import pickle
import secrets
import subprocess
import sys
from contextlib import suppress

import psutil

_PROGRAM = "from bsdetector.isolation.child import main; main()"
_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "PYTHONHASHSEED": str(secrets.randbits(32))}
"""With one seed, a record that is read twice gives the same pairs in whichever process reads it."""


class ProcessEnded(Exception):
    """The process was killed, or crashed."""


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

    def call(self, call: bytes, seconds: float) -> bytes:
        """Blocks until the pickled call has its pickled outcome. Raises `ProcessEnded`."""
        try:
            pickle.dump((seconds, call), self._process.stdin)
            self._process.stdin.flush()
            outcome: bytes = pickle.load(self._process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise ProcessEnded from None
        return outcome

    def usage(self) -> tuple[float, int]:
        """Its CPU seconds so far and its resident bytes, or zeros once it has ended."""
        try:
            return sum(self._process.cpu_times()[:2]), self._process.memory_info().rss
        except psutil.Error:
            return 0, 0

    def kill(self) -> None:
        """Ends it at once. A call that waits for it raises `ProcessEnded`."""
        with suppress(psutil.Error):
            self._process.kill()

    def close(self) -> None:
        """Kills it, and frees its pipes."""
        self.kill()
        for pipe in (self._process.stdin, self._process.stdout):
            with suppress(OSError):
                pipe.close()
        self._process.wait()
