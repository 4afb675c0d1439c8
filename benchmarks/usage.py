"""What a process uses together with its scoring processes."""

from contextlib import suppress

import psutil


def cpu_seconds(pid: int | None = None) -> float:
    """The CPU time so far."""
    return _total(pid, lambda process: sum(process.cpu_times()[:4]))


def resident_mb(pid: int | None = None) -> int:
    """The resident memory now."""
    return int(_total(pid, lambda process: process.memory_info().rss)) >> 20


def _total(pid, measure) -> float:
    parent, total = psutil.Process(pid), 0
    for process in (parent, *parent.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += measure(process)
    return total
