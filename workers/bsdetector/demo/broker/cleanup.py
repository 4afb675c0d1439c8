"""A program that cleans up after the local Kafka: `python cleanup.py FOLDER`.

Each line on stdin is the id of the running JVM, or empty when there is none. The pipe closes however
the parent ends, even by SIGKILL. This program then kills that JVM and removes the folder.
"""

import contextlib
import os
import shutil
import signal
import sys
import time

if __name__ == "__main__":
    if jvm := ["", *sys.stdin][-1].strip():
        with contextlib.suppress(OSError):
            os.kill(int(jvm), getattr(signal, "SIGKILL", signal.SIGTERM))
        time.sleep(0.5)  # It is not our child, so we cannot wait for it to let go of its files.
    shutil.rmtree(sys.argv[1], ignore_errors=True)
