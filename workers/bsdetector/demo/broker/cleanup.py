"""A program that cleans up after a process that could not: `python cleanup.py FOLDER`.

Each line on stdin is the id of the running JVM, or empty when there is none. The pipe closes however
the parent ends, even by SIGKILL. This program then kills that JVM and removes the folder.
"""

import contextlib
import os
import shutil
import signal
import sys
import time


def main(folder: str) -> None:
    jvm = ""
    for line in sys.stdin:
        jvm = line.strip()
    if jvm:
        with contextlib.suppress(OSError):
            os.kill(int(jvm), getattr(signal, "SIGKILL", signal.SIGTERM))
        time.sleep(0.5)  # It is not our child, so we cannot wait for it to let go of its files.
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main(sys.argv[1])
