"""Showing things on a terminal. Users' text is never markup, and its control characters are never sent."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.padding import Padding
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    SpinnerColumn,
    TextColumn,
    TimeElapsedColumn,
)
from rich.table import Table
from rich.text import Text

from bsdetector.lines import flattened
from bsdetector.scoring.parts import worst_part
from bsdetector_schemas import AlertEvent, ConfidenceEvent

out = Console(highlight=False, markup=False, emoji=False)
err = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)

_VERDICTS = {1.0: "correct", 0.0: "incorrect"}


def one_line(text: str | None, width: int = 2000) -> str:
    """Text that is safe to print, on one line of at most `width` characters."""
    line = flattened(text or "")
    return line if len(line) <= width else f"{line[: width - 1]}…"


def note(text: str) -> None:
    """Say something on standard error."""
    err.print(one_line(text))


@contextmanager
def status() -> Iterator[Callable[[str], None]]:
    """A spinner for slow steps on a terminal; elsewhere, a line for each step."""
    if not err.is_terminal:
        yield note
        return
    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    with Progress(*columns, console=err, transient=True, redirect_stdout=False) as spinner:
        task = spinner.add_task("Starting")

        def say(text: str) -> None:
            """A model that a later row needs is loaded after the spinner has stopped."""
            if spinner.live.is_started:
                spinner.update(task, description=one_line(text))
            else:
                note(text)

        yield say


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """A progress bar on a terminal. Call what it gives once for each finished item."""
    columns = TextColumn(description), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(
        *columns,
        console=err,
        transient=True,
        disable=not err.is_terminal,
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task(description, total=total)
        yield lambda: bar.advance(task)


def results_table(*, header: bool) -> Table:
    """Columns have fixed shares of the width, so that tables printed one after another line up."""
    table = Table(box=None, show_header=header, expand=True, pad_edge=False)
    table.add_column("id", ratio=2, no_wrap=True)
    table.add_column("confidence", width=10, justify="right")
    table.add_column("", width=12, no_wrap=True)
    table.add_column("prompt", ratio=4, no_wrap=True)
    table.add_column("response", ratio=4, no_wrap=True)
    return table


def show_result(event: ConfidenceEvent, *, header: bool) -> None:
    """One row of the table of results."""
    style = "dim" if event.confidence is None else "red" if event.alert else "green"
    verdict = event.reason if event.confidence is None else "ALERT" if event.alert else "ok"
    table = results_table(header=header)
    table.add_row(
        Text(one_line(event.id)),
        Text("unscored" if event.confidence is None else f"{event.confidence:.2f}", style),
        Text(
            f"{verdict}, partial" if event.status == "partial" and not event.alert else one_line(verdict),
            style,
        ),
        Text(one_line(event.prompt)),
        Text(one_line(event.response)),
    )
    if event.best_answer and event.best_answer.changed:
        better = event.best_answer
        table.add_row(
            "", Text(f"{better.confidence:.2f}", "cyan"), Text("better", "cyan"), "", one_line(better.answer)
        )
    out.print(table)


def show_worst_part(event: ConfidenceEvent) -> None:
    """The claim or field that most likely caused a result's alert, with its marked words and evidence."""
    if event.alert:
        _show_details(_worst(event))


def _worst(event: AlertEvent | ConfidenceEvent) -> dict[str, str | None]:
    part = worst_part(event)
    if not part:
        return {}
    return {one_line(part.kind, 9): part.text, "doubted": " … ".join(part.marked), "evidence": part.evidence}


def show_alert(alert: AlertEvent) -> None:
    """An alert, with its reasons."""
    sample = alert.disagreeing_sample
    better = alert.best_answer.answer if alert.best_answer and alert.best_answer.changed else None
    details = {
        "prompt": alert.prompt,
        "response": alert.response,
        **_worst(alert),
        "a sample": sample.answer if sample else None,
        "disputed": None if alert.parts else alert.disputed_sentence,
        "verdicts": ", ".join(
            _VERDICTS.get(reflection.value, "not sure") for reflection in alert.reflections
        ),
        "better": better,
    }
    heading = Text.assemble((f"ALERT {one_line(alert.id, 60)}: ", "bold red"), one_line(alert.explanation))
    out.print(Padding.indent(heading, 2))
    _show_details(details)


def _show_details(details: dict[str, str | None]) -> None:
    for name, text in details.items():
        if text:
            out.print(Text.assemble((f"    {name:<10}", "dim"), one_line(text, max(20, out.width - 15))))
