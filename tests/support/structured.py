"""Scoring JSON, tool calls, SQL and code from the replies that a response brings."""

import json
from functools import cache

from bsdetector import Settings
from bsdetector.pipeline.combiner import Combiner
from bsdetector.pipeline.sampler import Sampler
from bsdetector_schemas import ConfidenceEvent, ResponseEvent
from tests.support.scoring import nli_stage


class NoNli:
    async def predict(self, pairs):
        raise AssertionError(f"the NLI model was asked about {pairs}")


async def score(response="", samples=(), *, settings=None, nli=None, prompt="Do it.", **fields):
    """The confidence event. Unless `nli` is given, a pair for the NLI model fails the test."""
    counts = {"samples": len(samples), "reflections": len(fields.get("reflections", ()))}
    chosen = _settings(json.dumps(counts | (settings or {})))
    event = ResponseEvent(id="r", prompt=prompt, response=response, samples=list(samples), **fields)
    (evidence,) = await Sampler(None, chosen, can_park=False)(event)
    if isinstance(evidence, ConfidenceEvent):
        return evidence
    (scored,) = await nli_stage(nli or NoNli(), "test", chosen)(evidence)
    return (await Combiner(chosen)(scored))[0]


@cache
def _settings(options):
    """Building settings takes far longer than scoring these responses does."""
    return Settings(**json.loads(options))


def doubted(result):
    """The paths of the fields that are under the threshold."""
    return {part.path for part in result.parts if part.confidence < result.threshold}


def resolve(result, path):
    """The value at a JSON Pointer in the result's own response."""
    value = json.loads(result.response)
    for step in path.split("/")[1:]:
        value = value[int(step) if isinstance(value, list) else step.replace("~1", "/").replace("~0", "~")]
    return value
