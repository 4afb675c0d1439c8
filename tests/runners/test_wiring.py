import asyncio
import threading

import pytest

from bsdetector.outputs.metrics import Metrics
from bsdetector.runners import wiring
from bsdetector.settings import Settings
from tests.support.scoring import evidence


async def test_callers_that_give_up_on_a_slow_load_do_not_start_more(checker, monkeypatch):
    loaded, may_finish = [], threading.Event()

    def load_engine(task, *_):
        loaded.append(task)
        may_finish.wait(60)
        return checker

    monkeypatch.setattr(wiring, "load_engine", load_engine)
    event = evidence("How long?", "It takes six days.", [], context=["It takes two days."])
    async with wiring.open_nli(Settings(samples=0), Metrics(), print) as stage:
        for _ in range(3):
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(stage(event), 0.05)
        may_finish.set()
        (scored,) = await stage(event)
    assert (loaded, scored.checker_version) == (["checker"], checker.version)
