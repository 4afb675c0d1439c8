"""What the guard makes of models that fail in each way. Whole outages on Kafka are in tests/kafka."""

import asyncio
import math
from contextlib import aclosing

import pytest

from bsdetector.errors import BsdetectorError
from bsdetector.pipeline.nli import NliStage
from bsdetector.pipeline.protocols import Down
from bsdetector.settings import Settings
from bsdetector_schemas import EvidenceEvent, ScoredEvent
from nli_onnx import Judgement
from tests.support.waiting import until


class Model:
    """`answer` gives the contradiction for a pair's texts, or raises."""

    def __init__(self, answer):
        self.answer = answer

    async def predict(self, pairs):
        return [Judgement(self.answer(" ".join(pair)), 0, 0) for pair in pairs]

    async def load(self, task, name):
        return self, "v"


def guard(load, wait=False):
    return aclosing(NliStage(load, Settings(method="paper"), wait_out_outages=wait))


def evidence(sample="It is shut."):
    samples = [{"text": "", "answer": sample}]
    return EvidenceEvent(id="r", prompt="?", response="It is open.", samples=samples, prompt_version="1")


async def test_a_model_that_gives_nan_is_down_and_recovers_with_no_traffic():
    model = Model(lambda text: math.nan)
    async with guard(model.load) as stage:
        with pytest.raises(Down, match="fails on a test call"):
            await stage(evidence())
        assert stage.problem()
        model.answer = lambda text: 0.9
        await until(lambda: stage.problem() is None)
        assert isinstance((await stage(evidence()))[0], ScoredEvent)


async def test_a_model_that_cannot_be_loaded_is_down_with_its_cause():
    async def load(task, name):
        raise BsdetectorError("there is no model named typo")

    async with guard(load) as stage:
        with pytest.raises(Down, match="no model named typo"):
            await stage(evidence())


async def test_a_passing_failure_costs_no_record():
    faults = iter([0, 1, 0])
    async with guard(Model(lambda text: 0.9 / next(faults, 1)).load) as stage:
        assert isinstance((await stage(evidence()))[0], ScoredEvent)
        assert stage.problem() is None


async def test_a_model_that_passes_only_test_calls_does_not_empty_the_topic():
    async with guard(Model(lambda text: 0.9 / ("shut" not in text)).load, wait=True) as stage:
        calls = [asyncio.create_task(stage(evidence())) for _ in range(50)]
        await until(stage.problem)
        assert "fails on every record" in stage.problem()
        assert [call.result()[0].reason for call in calls if call.done()] == ["nli_failed"] * 20
        await stage(evidence("It is closed."))
        assert stage.problem() is None
        for call in calls:
            call.cancel()
