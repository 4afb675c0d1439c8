"""The limits on one record, which really stop its work."""

import asyncio
import os
import re
import subprocess
import sys
import time

import psutil
import pytest

from bsdetector.isolation import OverLimit, isolated
from bsdetector.settings.scoring import ScoringSettings
from tests.support.waiting import until

LIMITS = ScoringSettings(record_seconds=1, record_megabytes=300)
ENDLESS_MATCH = (re.match, "(a*)*b", "a" * 100)


def hoard():
    kept = []
    while True:
        kept.append(os.urandom(2**20))


async def test_results_and_errors_come_back_from_another_process():
    assert await isolated(LIMITS, os.getpid) != os.getpid()
    assert await isolated(LIMITS, print, "This is no part of the outcome.") is None
    with pytest.raises(ZeroDivisionError):
        await isolated(LIMITS, divmod, 1, 0)


@pytest.mark.parametrize(
    ("call", "seconds", "reason"),
    [(ENDLESS_MATCH, 1, "time_limit"), ((hoard,), 100, "memory_limit"), ((os._exit, 1), 1, "crashed")],
)
async def test_a_call_is_stopped_and_the_others_go_on(call, seconds, reason):
    stopped = asyncio.create_task(isolated(LIMITS.model_copy(update={"record_seconds": seconds}), *call))
    assert await asyncio.gather(*(isolated(LIMITS, abs, -n) for n in range(50))) == list(range(50))
    with pytest.raises(OverLimit) as raised:
        await stopped
    assert raised.value.reason == reason


async def test_waiting_for_the_cpu_is_not_counted():
    assert await isolated(ScoringSettings(record_seconds=0.2), time.sleep, 0.6) is None


async def test_others_pass_a_slow_call_and_it_is_killed_when_its_caller_leaves():
    slow = asyncio.create_task(isolated(ScoringSettings(record_seconds=500), *ENDLESS_MATCH))
    await asyncio.sleep(0)
    before = await isolated(LIMITS, os.getpid), psutil.Process().children()
    assert not slow.done()
    slow.cancel()
    await until(lambda: not all(child.is_running() for child in before[1]))


async def test_a_process_that_died_while_idle_costs_no_record():
    psutil.Process(await isolated(LIMITS, os.getpid)).kill()
    assert await asyncio.gather(*(isolated(LIMITS, abs, -1) for _ in range(8))) == [1] * 8


def test_the_callers_script_is_not_run_again(tmp_path):
    script = "from bsdetector import *\nprint(score('Why?', '', settings=Settings(samples=0)).reason)"
    (tmp_path / "script.py").write_text(script)
    assert subprocess.run([sys.executable, "script.py"], capture_output=True, text=True).stdout == "empty\n"
