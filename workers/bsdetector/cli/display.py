"""Showing things on a terminal. Users' text is never markup, and its control characters are never sent."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from bsdetector.lines import flattened
from bsdetector.scoring.parts import worst_part
from bsdetector_schemas import AlertEvent, ConfidenceEvent, Usage

out = Console(highlight=False, markup=False, emoji=False)
err = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)

_VERDICTS = {1.0: "correct", 0.0: "incorrect"}


def one_line(text: str | None, width: int = 2000) -> str:
    """Text that is safe to print, on one line of at most `width` characters."""
    line = flattened(text or "")
    return line if len(line) <= width else f"{line[: width - 1]}…"


def note(text: str) -> None:
    """Says something on standard error."""
    err.print(one_line(text))


def say(text: str = "", style: str = "") -> None:
    """Prints one line of figures on standard output."""
    out.print(Text(one_line(text), style), soft_wrap=True)


def show_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Prints names in the first column and figures in the rest. No figure is ever cut short."""
    table = Table(box=None, pad_edge=False)
    for position, header in enumerate(headers):
        table.add_column(Text(header), justify="right" if position else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(one_line(cell)) for cell in row))
    out.print(table)


def percent(share: float | None) -> str:
    """A percentage, or a dash for a share of nothing."""
    return "-" if share is None else f"{share:.1%}"


def decimal(value: float | None) -> str:
    """Three decimals, or a dash for None."""
    return "-" if value is None else f"{value:.3f}"


def tokens(usage: Usage) -> str:
    """The tokens and their cost in words, such as "1,200 tokens, cost 0.004"."""
    cost = "" if usage.cost is None else f", cost {usage.cost:.4g}"
    return f"{usage.prompt_tokens + usage.completion_tokens:,} tokens{cost}"


@contextmanager
def status() -> Iterator[Callable[[str], None]]:
    """A spinner for slow steps on a terminal. Elsewhere, and after the block, each step gets a line."""
    if not err.is_terminal:
        yield note
        return
    step = bars.TextColumn("{task.description}", markup=False)
    columns = bars.SpinnerColumn(), step, bars.TimeElapsedColumn()
    with bars.Progress(*columns, console=err, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Starting")
        yield lambda text: bar.update(task, description=one_line(text)) if bar.live.is_started else note(text)


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """A progress bar on a terminal. Call what it gives once for each finished item."""
    columns = description, bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeElapsedColumn()
    hidden, on_screen = not err.is_terminal, sys.stdout.isatty()
    with bars.Progress(
        *columns, console=err, transient=True, disable=hidden, redirect_stdout=on_screen
    ) as bar:
        task = bar.add_task(description, total=total)
        yield lambda: bar.advance(task)


def show_result(event: ConfidenceEvent, *, header: bool) -> None:
    """Prints one result as a table. Columns have fixed shares of the width, so that such tables line up."""
    table = Table(box=None, show_header=header, expand=True, pad_edge=False)
    table.add_column("id", ratio=2, no_wrap=True)
    table.add_column("confidence", width=10, justify="right")
    table.add_column("", width=12, no_wrap=True)
    table.add_column("prompt", ratio=4, no_wrap=True)
    table.add_column("response", ratio=4, no_wrap=True)

    def add(name: str, score: str, verdict: str | None, style: str, *texts: str | None) -> None:
        styled = Text(score, style), Text(one_line(verdict), style)
        table.add_row(one_line(name), *styled, *map(one_line, texts))

    if event.confidence is None:
        add(event.id, "unscored", event.reason, "dim", event.prompt, event.response)
    else:
        passed = "ok, partial" if event.status == "partial" else "ok"
        verdict = ("ALERT", "red") if event.alert else (passed, "green")
        add(event.id, f"{event.confidence:.2f}", *verdict, event.prompt, event.response)
    if (better := event.best_answer) and better.changed:
        add("", f"{better.confidence:.2f}", "better", "cyan", "", better.answer)
    out.print(table)


def show_worst_part(event: ConfidenceEvent) -> None:
    """Prints the claim or field that most likely caused an alert, with its marked words and evidence."""
    if event.alert:
        _show_details(_worst(event))


def _worst(event: AlertEvent | ConfidenceEvent) -> dict[str, str | None]:
    part = worst_part(event)
    if not part:
        return {}
    details = {one_line(part.kind, 9): part.text, "cause": part.cause, "doubted": " … ".join(part.marked)}
    return details | {"evidence": part.evidence, "reason": part.reason}


def show_alert(alert: AlertEvent) -> None:
    """Prints an alert, with its reasons."""
    sample, better = alert.disagreeing_sample, alert.best_answer
    details = {
        "prompt": alert.prompt,
        "response": alert.response,
        **_worst(alert),
        "a sample": sample.answer if sample else None,
        "disputed": None if alert.parts else alert.disputed_sentence,
        "verdicts": ", ".join(_VERDICTS.get(each.value, "not sure") for each in alert.reflections),
        "better": better.answer if better and better.changed else None,
    }
    heading = Text.assemble((f"ALERT {one_line(alert.id, 60)}: ", "bold red"), one_line(alert.explanation))
    out.print(Padding.indent(heading, 2))
    _show_details(details)


def _show_details(details: dict[str, str | None]) -> None:
    for name, text in details.items():
        if text:
            out.print(Text.assemble((f"    {name:<10}", "dim"), one_line(text, max(20, out.width - 15))))
