"""Evidence for the two scoring stages, and models with a fixed view, for sums done by hand."""

from bsdetector.pipeline.combiner import Combiner
from bsdetector.pipeline.nli import NliStage
from bsdetector.pipeline.sampler import Sampler
from bsdetector.runners.in_process import Pipeline
from bsdetector.scoring.replies.answers import final_answer
from bsdetector.settings import Settings
from bsdetector.settings.scoring import ScoringSettings
from bsdetector_schemas import AlertEvent, ConfidenceEvent, EvidenceEvent, Reflection, Reply, ResponseEvent
from nli_onnx import Check, Finding, Judgement


class FixedNli:
    def __init__(self, contradiction=1.0, entailment=0.0, **flags):
        self.judgement = Judgement(contradiction, entailment, 1 - contradiction - entailment, **flags)
        self.calls = []

    async def predict(self, pairs):
        self.calls.append(list(pairs))
        finding = Finding(
            self.judgement.contradiction,
            self.judgement.entailment,
            self.judgement.neutral,
            extent=1 - self.judgement.entailment,
        )
        return [[finding] * len(each.claims) if isinstance(each, Check) else self.judgement for each in pairs]


def evidence(prompt, response, samples, verdicts=(), **more):
    return EvidenceEvent(
        id="r-1",
        prompt=prompt,
        response=response,
        samples=[Reply(text=sample, answer=final_answer(sample)) for sample in samples],
        reflections=[Reflection(value=value, text=f"On {response}: {value}") for value in verdicts],
        prompt_version="1",
        **more,
    )


def nli_stage(nli, version, settings):
    async def models(task, name):
        return nli, version

    return NliStage(models, settings)


async def run_stages(event, nli, **options):
    """The combiner's events."""
    settings = ScoringSettings(**options)
    (scored,) = await nli_stage(nli, "test", settings)(event)
    return await Combiner(settings)(scored)


async def score_response(fields, nli, **options):
    """The confidence event and any alert for a response event's fields, through all the stages and no LLM."""
    settings = Settings(**options)
    stages = {
        "sampler": Sampler(None, settings, can_park=False),
        "nli": nli_stage(nli, "test", settings),
        "combiner": Combiner(settings),
    }
    events = await Pipeline(stages).run(ResponseEvent(id="r-1", **fields))
    return [event for event in events if isinstance(event, ConfidenceEvent | AlertEvent)]
