"""Working through the rows of `evaluate` or `judge`, with a progress bar."""

from collections import Counter
from collections.abc import Callable, Coroutine, Sequence
from typing import Any, TypeVar

from bsdetector.cli.display import note, progress
from bsdetector.evaluation.files import Complain
from bsdetector.evaluation.journal import Journal
from bsdetector.evaluation.sampling import MeteredLlm
from bsdetector.outputs.metrics import Metrics
from bsdetector.pipeline.protocols import NoEndpoint
from bsdetector.runners.in_process import map_in_order
from bsdetector.runners.wiring import open_llm
from bsdetector.settings import Settings
from bsdetector.threads import read_in_background
from bsdetector_schemas import Usage

T = TypeVar("T")
R = TypeVar("R")

_MOST_AT_ONCE = 64


async def map_rows(
    title: str, rows: Sequence[T], work: Callable[[T], Coroutine[Any, Any, R]], at_once: int = _MOST_AT_ONCE
) -> list[R]:
    """Returns the result of `work` for each row, in order. An error cancels the rest, and is raised."""
    results: list[R] = []
    with progress(title, len(rows)) as advance:

        def deliver(_: T, result: R) -> None:
            results.append(result)
            advance()

        await map_in_order(read_in_background(rows), work, deliver, min(at_once, _MOST_AT_ONCE))
    return results


async def ask_about(
    rows: Sequence[T],
    collect: Callable[[T, MeteredLlm], Coroutine[Any, Any, None]],
    journal: Journal,
    settings: Settings,
    complain: Complain,
) -> Usage:
    """Has `collect` ask the LLM about each row and save the replies in `journal`. Returns what that cost.

    Rows whose calls failed are reported to `complain`. Raises `NoEndpoint`, or `Down` in an outage.
    """
    if not rows:
        return Usage()
    if not settings.has_llm:
        raise NoEndpoint
    journal.check_writable()
    note(f"{len(rows):,} rows need LLM calls; replies are saved in {journal.path}")
    try:
        async with open_llm(settings, Metrics(), note, wait_out_outages=False) as llm:
            work = [(row, MeteredLlm(llm)) for row in rows]
            await map_rows("Asking", work, lambda each: collect(*each), settings.responses_at_once)
    except BaseException:
        if journal.added:
            note(f"{journal.added:,} rows were saved; run the same command again to go on from there")
        raise
    for cause, count in Counter(str(meter.failures[0]) for _, meter in work if meter.failures).items():
        complain(f"{count:,} rows lack replies, and the next run asks again: {cause}")
    return sum((meter.usage for _, meter in work), Usage())
