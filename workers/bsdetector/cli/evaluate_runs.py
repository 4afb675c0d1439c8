"""The two ways in which `bsdetector evaluate` gets outcomes: by scoring responses, or from stored results."""

from collections.abc import Sequence
from contextlib import AsyncExitStack
from pathlib import Path

from bsdetector.cli.batch import ask_about, map_rows
from bsdetector.cli.display import note, status
from bsdetector.cli.labelled import Complaints
from bsdetector.cli.sources import Sources
from bsdetector.errors import BsdetectorError
from bsdetector.evaluation.cases import Case, dataset_names, restore
from bsdetector.evaluation.collect import Collector
from bsdetector.evaluation.detectors import Scoring
from bsdetector.evaluation.outcomes import Outcome
from bsdetector.evaluation.results import holds_results
from bsdetector.evaluation.sampling import plan_of
from bsdetector.outputs.metrics import Metrics
from bsdetector.pipeline.combiner import Combiner
from bsdetector.pipeline.privacy import without_text
from bsdetector.runners.in_process import Pipeline
from bsdetector.runners.wiring import check_llm, open_nli
from bsdetector.settings import Settings
from bsdetector_schemas import Usage


async def score_cases(
    cases: Sequence[Case], collector: Collector, complaints: Complaints, *, save_all: bool
) -> tuple[list[Outcome], Usage]:
    """Collects the evidence that the cases lack and scores them. Returns the outcomes and the LLM's cost."""
    settings = collector.settings
    combiner = Combiner(settings)  # A bad calibration file should fail before any call is paid for.
    async with AsyncExitStack() as stack:

        async def open_scoring() -> Scoring:
            with status() as say:
                nli = await stack.enter_async_context(open_nli(settings, Metrics(), say))
            return Scoring(Pipeline({"nli": nli, "combiner": combiner}), settings, collector.other_k)

        scoring = None
        if tiered := [case for case in cases if case.answered and plan_of(case.event, settings).escalate]:
            scoring = await open_scoring()
            await map_rows("Scoring with no LLM", tiered, scoring.try_free_signals)
        cases = [restore(case, collector.journal) for case in cases]
        spent = await _collect(cases, collector, complaints, save_all)
        answered = [case for case in cases if case.answered]
        outcomes = await map_rows("Scoring", answered, scoring or await open_scoring()) if answered else []
    return outcomes, spent


async def _collect(
    cases: Sequence[Case], collector: Collector, complaints: Complaints, save_all: bool
) -> Usage:
    settings, journal = collector.settings, collector.journal
    waiting = [case for case in cases if collector.steps(case)]
    if not settings.has_llm and all(case.answered for case in waiting):
        for case in waiting:
            if not (case.event.samples or case.extras.asked):
                await check_llm(settings, case.event)
        waiting = []
    if (waiting and settings.has_llm) or save_all:  # The file then stands for the whole evaluation.
        keys = {case.key for case in waiting}
        for case in cases:
            if not case.saved and case.key not in keys:
                journal.add(case.entry())
    return await ask_about(waiting, collector.collect, journal, settings, complaints)


def are_results(files: Sequence[Path], settings: Settings) -> bool:
    """Whether the files hold results, as the topics do. Raises `BsdetectorError` if only some do."""
    results = [path for path in files if holds_results(path, settings)]
    if 0 < len(results) < len(files):
        raise BsdetectorError(f"{results[0]} holds results and another file responses; evaluate them apart")
    return len(results) == len(files)


def stored_outcomes(
    sources: Sources, settings: Settings, complaints: Complaints, *, sampled: bool, text: bool
) -> list[Outcome]:
    """The labelled results as they were scored. Each application is a data set, and so is each file.

    Without `text`, their texts are dropped to save memory. Raises `BsdetectorError` if none has a label.
    """
    outcomes = []
    labelled, label = "correct IS NOT NULL", "a label"
    if sampled:
        labelled, label = f"{labelled} AND sampled", "a label from a random sample"
    names = dataset_names(sources.files)
    with sources.open(settings, complaints) as store:
        for number, name in enumerate(names or [settings.topic_confidence]):
            for result in store.results(f"WHERE {labelled} AND source = {number} ORDER BY place"):
                app = result.event.labels.get(store.app_label)
                kept = result if text else result._replace(event=without_text(result.event))
                dataset = name if app is None else f"{name} ({app})" if names[1:] else app
                usage = {"scoring": result.event.usage} if result.event.usage.calls else {}
                outcomes.append(Outcome.of(dataset, kept, usage))
        if not outcomes:
            raise BsdetectorError(
                f"none of the {store.count():,} results has {label}; send feedback, or add --labels"
            )
        note(f"{len(outcomes):,} of {store.count():,} results have {label}")
        for warning in store.lopsided_labels("confidence IS NOT NULL", labelled):
            note(f"warning: {warning}, so these figures may not hold for all traffic")
    return outcomes
