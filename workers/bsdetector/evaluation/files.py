"""Reading the rows of the files that a command is given, and writing a whole file at once."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from bsdetector.errors import BsdetectorError
from bsdetector.inputs import FormatError, Row, read_rows

Complain = Callable[[str], None]
"""A function that is told what is wrong with a row that is left out."""


def encoding_of(path: Path, named: str | None) -> str | None:
    """The encoding that `--encoding` names, or None for a file that is plain UTF-8 throughout.

    One command reads several files, such as its own results beside labels that a spreadsheet saved.
    """
    if named and path.is_file():
        with suppress(UnicodeDecodeError), path.open(encoding="utf-8") as lines:
            if not any("\0" in line or "\x1b" in line for line in lines):  # As in UTF-16 and ISO 2022.
                return None
    return named


def rows_of(path: Path, encoding: str | None, field_map: Mapping[str, str] | None = None) -> Iterator[Row]:
    """The rows of one of a command's files."""
    return read_rows(path, field_map, encoding=encoding_of(path, encoding))


@contextmanager
def skipping_bad(path: Path, row: Row, complain: Complain) -> Iterator[None]:
    """A block whose `FormatError` becomes a complaint that names the row's line."""
    try:
        yield
    except FormatError as error:
        complain(f"{'standard input' if str(path) == '-' else path}, line {row.line}: {error}")


def write_whole(path: Path, text: str) -> None:
    """Writes a file so that a reader sees the old one or the new one. Raises `BsdetectorError`."""
    content, target = text.encode(errors="replace"), path.resolve()
    try:
        if path.exists() and not path.is_file():  # Such as /dev/stdout.
            path.write_bytes(content)
            return
        draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
        try:
            draft.write_bytes(content)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise BsdetectorError(f"cannot write {path}: {error.strerror}") from None
