"""`bsdetector report`."""

from pathlib import Path
from typing import Annotated

from bsdetector.cli.checks import Complaints, check_output, need_extra
from bsdetector.cli.display import note
from bsdetector.cli.options import Sources, flag, output_flag, with_settings
from bsdetector.settings import Settings


@with_settings("encoding", "kafka_bootstrap")
def report(
    settings: Settings,
    sources: Sources,
    output: Annotated[Path, output_flag("The page.")] = Path("report.html"),
    compare: Annotated[str | None, flag("WHAT", "A time such as 7d, or labels.prompt=v1,v2.")] = None,
    rows: Annotated[int, flag("N", "How many of the least confident to list.", min=0)] = 500,
    sample: Annotated[int, flag("N", "How many to draw at random for review.", min=0)] = 100,
    title: Annotated[str, flag("TEXT", "The page's heading.")] = "Confidence report",
) -> None:
    """Make one self-contained HTML page to review results, and to mark them right or wrong.

    It compares the two halves of the period, unless --compare splits the results in another way.
    """
    need_extra("report")
    from bsdetector.cli.sources import open_results
    from bsdetector.evaluation.files import write_whole
    from bsdetector.evaluation.report.page import render
    from bsdetector.evaluation.report.trends import Split

    split, complaints = Split.parse(compare), Complaints()
    check_output(output, sources.paths, "a report", b'name="generator" content="bsdetector')
    with open_results(sources, settings, complaints, split.label) as store:
        write_whole(output, render(store, title, split, rows=rows, sample=sample))
        labelled = store.count(of="correct")
        note(f"Wrote {output}, from {store.count():,} results, {labelled:,} of them labelled")
    complaints.exit_if_any()
