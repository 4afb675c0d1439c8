"""`bsdetector report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from bsdetector.cli import labelled, options
from bsdetector.cli.display import note
from bsdetector.settings import load_settings


def report(
    files: labelled.Results = None,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The page.")] = Path("report.html"),
    labels: labelled.Labels = None,
    only: labelled.Only = None,
    since: labelled.Since = None,
    until: labelled.Until = None,
    compare: Annotated[
        str | None,
        Option(
            metavar="WHAT",
            help="Before and after a time, such as 7d, or two values of a label: labels.prompt=v1,v2. "
            "By default, the two halves of the period.",
        ),
    ] = None,
    app_label: labelled.AppLabel = None,
    rows: Annotated[int, Option(metavar="N", min=0, help="How many of the least confident to list.")] = 500,
    sample: Annotated[int, Option(metavar="N", min=0, help="How many to draw at random for review.")] = 100,
    title: Annotated[str, Option(metavar="TEXT", help="The page's heading.")] = "Confidence report",
    encoding: labelled.LabelsEncoding = None,
    bootstrap: options.Bootstrap = None,
) -> None:
    """Make one self-contained HTML page to review results, and to mark them right or wrong."""
    labelled.need_extra("report")
    from bsdetector.cli.sources import Sources
    from bsdetector.evaluation.files import write_whole
    from bsdetector.evaluation.report import Comparison, render

    settings = load_settings(encoding=encoding, kafka_bootstrap=bootstrap)
    comparison = Comparison.parse(compare)
    labelled.check_output("-o", output, [*(files or ()), *(labels or ())])
    labelled.check_replaceable(output, b'name="generator" content="bsdetector', "a report")
    complaints = labelled.Complaints()
    sources = Sources(files or [], labels or [], only or [], since, until, app_label)
    with sources.open(settings, complaints, comparison.label) as store:
        write_whole(output, render(store, title, comparison, rows=rows, sample=sample))
        known = store.count("correct IS NOT NULL")
        note(f"Wrote {output}, from {store.count():,} results, {known:,} of them labelled")
    complaints.exit_if_any()
