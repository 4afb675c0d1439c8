"""`bsdetector evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bsdetector.cli import labelled, options
from bsdetector.cli.inputs import Encoding
from bsdetector.cli.running import run
from bsdetector.errors import BsdetectorError
from bsdetector.outputs.results import ResultWriter
from bsdetector.settings import load_settings
from bsdetector_schemas import Usage

_EVIDENCE = Path("bsdetector-evidence.jsonl")
_DEFAULT_OTHER_K = 3


def evaluate(
    files: Annotated[
        list[Path] | None,
        Argument(
            help="Responses with `correct` or `gold`, questions with `gold`, or results. "
            "With none, the topics' results and feedback are read.",
            metavar="[FILE]...",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Write the results, for `report` and `calibrate`."),
    ] = None,
    evidence: Annotated[
        Path | None,
        Option(metavar="FILE", help=f"Where LLM replies are saved and found again; {_EVIDENCE} by default."),
    ] = None,
    as_json: labelled.AsJson = False,
    baselines: Annotated[
        bool | None,
        Option(
            "--baselines/--no-baselines",
            help="Ask for K samples without chain of thought, for two baselines. "
            "By default, only for rows that bring no samples.",
            show_default=False,
        ),
    ] = None,
    other_k: Annotated[
        list[int] | None,
        Option("--other-k", metavar="K", min=1, max=100, help="Also score with K samples; 3 by default."),
    ] = None,
    short_answers: Annotated[
        bool, Option("--short-answers", help="Ask for the answer alone where there is no chain of thought.")
    ] = False,
    method: options.Method = None,
    samples: options.Samples = None,
    reflections: options.Reflections = None,
    threshold: options.Threshold = None,
    nli_model: options.NliModel = None,
    checker_model: options.CheckerModel = None,
    model: options.Model = None,
    embedded: options.Embedded = False,
    best_answer: options.BestAnswer = False,
    escalate: options.Escalate = False,
    encoding: Encoding = None,
    labels: labelled.Labels = None,
    sampled: labelled.Sampled = False,
    only: labelled.Only = None,
    since: labelled.Since = None,
    until: labelled.Until = None,
    app_label: labelled.AppLabel = None,
    bootstrap: options.Bootstrap = None,
) -> None:
    """Measure how well confidence finds wrong answers, on your labels.

    LLM replies are saved as they come. Run the same command again to resume, or to score again at no cost.
    Results are measured as they were scored, with no model.
    """
    labelled.need_extra("evaluate")
    from bsdetector.cli.evaluate_runs import are_results, score_cases, stored_outcomes
    from bsdetector.cli.evaluate_tables import show_figures
    from bsdetector.cli.sources import Sources
    from bsdetector.evaluation.cases import KIND, read_cases
    from bsdetector.evaluation.collect import Collector
    from bsdetector.evaluation.detectors import METHODS, detectors
    from bsdetector.evaluation.figures import summarise
    from bsdetector.evaluation.journal import Journal
    from bsdetector.evaluation.results import read_labels
    from bsdetector.evaluation.sampling import for_every_row

    settings = load_settings(
        method=method,
        samples=samples,
        reflections=reflections,
        threshold=threshold,
        nli_model=nli_model,
        checker_model=checker_model,
        default_model=model,
        embedded=embedded or None,
        best_answer=best_answer or None,
        escalate=escalate or None,
        encoding=encoding,
        kafka_bootstrap=bootstrap,
    )
    files, labels = files or [], labels or []
    labelled.check_output("-o", output, [*files, *labels, evidence or _EVIDENCE])
    if output:
        labelled.check_replaceable(output, b"status", "results")
    complaints = labelled.Complaints()
    names: dict[str, str | None]
    if are_results(files, settings):
        rescoring = (
            method,
            samples,
            reflections,
            threshold,
            nli_model,
            checker_model,
            model,
            other_k,
            evidence,
            baselines,
        )
        switches = (embedded, best_answer, escalate, short_answers)
        if any(flag is not None for flag in rescoring) or any(switches):
            raise BsdetectorError(
                "results are measured as they were scored; to score anew, give the responses"
            )
        sources = Sources(files, labels, only or [], since, until, app_label)
        outcomes = stored_outcomes(sources, settings, complaints, sampled=sampled, text=bool(output))
        names, spent = dict.fromkeys(METHODS), Usage()
    else:
        if sampled or only or since or until or app_label:
            raise BsdetectorError("--sampled, --only, --since, --until and --app-label are for results")
        ks = sorted(set(other_k or [min(_DEFAULT_OTHER_K, settings.samples)]) - {settings.samples})
        collector = Collector(for_every_row(settings), Journal(evidence or _EVIDENCE, KIND), ks, baselines)
        joined = {each.id: each.truth for each in read_labels(labels, settings.encoding, complaints)}
        cases = read_cases(files, settings, joined, complaints, short_answers=short_answers)
        outcomes, spent = run(score_cases(cases, collector, complaints, save_all=evidence is not None))
        names = detectors(ks)
    if not outcomes:
        complaints.exit_if_any()
        raise BsdetectorError("there is no row to evaluate")

    figures = summarise(outcomes, names, settings, spent)
    if as_json:
        print(figures.model_dump_json(indent=2))
    else:
        show_figures(figures, best_answer=settings.best_answer)
    if output:
        with ResultWriter(output) as writer:
            for outcome in outcomes:
                writer.write(outcome.event, outcome.truth.fields())
    complaints.exit_if_any()
