"""What commands check before they start, and the complaints that make them fail at the end."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import typer
from pydantic import TypeAdapter, ValidationError

from bsdetector.cli.display import note
from bsdetector.errors import BsdetectorError, missing_extra
from bsdetector.settings.selectors import Selector

_START_BYTES = 4096


@dataclass
class Complaints:
    """Says what is wrong with rows that are left out, up to `most` of them."""

    most: float = 20
    count: int = 0

    def __call__(self, problem: str) -> None:
        self.count += 1
        if self.count <= self.most:
            note(problem)

    def exit_if_any(self) -> None:
        """Ends the command with status 1 if there was one."""
        if self.count > self.most:
            note(f"and {self.count - self.most:,} more problems")
        if self.count:
            raise typer.Exit(1)


def need_extra(command: str) -> None:
    """Raises the error with the install command, unless the `evaluate` extra is there."""
    if not all(map(find_spec, ("sklearn", "scipy", "duckdb"))):
        raise missing_extra("evaluate", f"`bsdetector {command}`")


def check_selectors(selectors: list[str] | None) -> list[str]:
    """The selectors. Raises `BsdetectorError` for one that is malformed."""
    try:
        return TypeAdapter(list[Selector]).validate_python(selectors or [])
    except ValidationError as error:
        raise BsdetectorError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None


def check_output(
    output: Path | None, others: Iterable[Path | None], what: str = "", sign: bytes = b""
) -> None:
    """Raises `BsdetectorError` if the output cannot be written, or is one of the others.

    An existing file is replaced only if its start has the `sign` of an earlier output, which is `what`.
    """
    if output is None:
        return
    if any(other and other.resolve() == output.resolve() for other in others):
        raise BsdetectorError(f"cannot write {output}, which this command already uses; choose another")
    if output.is_dir() or not output.parent.is_dir():
        why = "it is a folder" if output.is_dir() else "its folder does not exist"
        raise BsdetectorError(f"cannot write {output}: {why}")
    if output.is_file():
        with output.open("rb") as file:
            start = file.read(_START_BYTES)
        if start and sign not in start:
            raise BsdetectorError(f"{output} holds something other than {what}; choose another or remove it")
