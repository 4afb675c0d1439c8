"""What the commands that work with labels share."""

from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table
from rich.text import Text
from typer import Argument, Option

from bsdetector.cli.display import note, one_line, out
from bsdetector.errors import BsdetectorError, missing_extra
from bsdetector_schemas import Usage

Results = Annotated[
    list[Path] | None,
    Argument(help="Results of `score` or `evaluate`. With none, the topics are read.", metavar="[FILE]..."),
]
Sampled = Annotated[
    bool, Option("--sampled", help="Use only the labels of the random samples that `report` lists.")
]
Since = Annotated[
    str | None, Option("--since", metavar="TIME", help="Keep results from then on: 7d, 12h or 2026-03-01.")
]
Until = Annotated[str | None, Option("--until", metavar="TIME", help="Keep results from before then.")]
AppLabel = Annotated[
    str | None,
    Option("--app-label", metavar="NAME", help="The label that names the application; app by default."),
]
Labels = Annotated[
    list[Path] | None,
    Option("--labels", metavar="FILE", help="Rows of `id` with `correct` or `gold`. It can be repeated."),
]
LabelsEncoding = Annotated[
    str | None,
    Option("--encoding", metavar="NAME", help="The encoding of --labels; by default it is detected."),
]
Only = Annotated[
    list[str] | None,
    Option("--only", metavar="SELECTOR", help="Keep results with model=NAME or labels.KEY=VALUE."),
]
AsJson = Annotated[bool, Option("--json", help="Print the figures as JSON.")]

_MOST_COMPLAINTS = 20
_START_BYTES = 4096


class Complaints:
    """Says what is wrong with rows that are left out, and makes the command fail at its end."""

    def __init__(self) -> None:
        self._count = 0

    def __call__(self, problem: str) -> None:
        self._count += 1
        if self._count <= _MOST_COMPLAINTS:
            note(problem)

    def exit_if_any(self) -> None:
        """End the command with status 1 if there was one."""
        if self._count > _MOST_COMPLAINTS:
            note(f"and {self._count - _MOST_COMPLAINTS:,} more problems")
        if self._count:
            raise typer.Exit(1)


def need_extra(command: str) -> None:
    """Raises the error with the install command, unless the `evaluate` extra is there."""
    if not all(map(find_spec, ("sklearn", "scipy", "duckdb"))):
        raise missing_extra("evaluate", f"`bsdetector {command}`")


def check_output(flag: str, output: Path | None, others: Iterable[Path | None]) -> None:
    """Raises `BsdetectorError` if writing the output would fail, or would replace one of the others."""
    if output is None:
        return
    if any(other and other.resolve() == output.resolve() for other in others):
        raise BsdetectorError(f"{flag} names {output}, which this command already uses; choose another")
    if output.is_dir() or not output.parent.is_dir():
        why = "it is a folder" if output.is_dir() else "its folder does not exist"
        raise BsdetectorError(f"cannot write {output}: {why}")


def check_replaceable(output: Path, sign: bytes, what: str) -> None:
    """Raises `BsdetectorError` if the file is there, and its start lacks the sign of an earlier output."""
    if output.is_file():
        with output.open("rb") as file:
            start = file.read(_START_BYTES)
        if start and sign not in start:
            raise BsdetectorError(f"{output} holds something other than {what}; choose another or remove it")


def say(text: str = "", style: str = "") -> None:
    """One line of figures on standard output."""
    out.print(Text(one_line(text), style), soft_wrap=True)


def show_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Names in the first column and figures in the rest. No figure is ever cut short."""
    table = Table(box=None, pad_edge=False)
    for position, header in enumerate(headers):
        table.add_column(Text(header), justify="right" if position else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(one_line(cell)) for cell in row))
    out.print(table)


def percent(share: float | None) -> str:
    """A dash for a share of nothing."""
    return "-" if share is None else f"{share:.1%}"


def decimal(value: float | None) -> str:
    """Three decimals, or a dash for None."""
    return "-" if value is None else f"{value:.3f}"


def spending(usage: Usage) -> str:
    """Such as "3 calls, 1,200 tokens, cost 0.004"."""
    cost = "" if usage.cost is None else f", cost {usage.cost:.4g}"
    return f"{usage.calls:,} calls, {usage.prompt_tokens + usage.completion_tokens:,} tokens{cost}"
