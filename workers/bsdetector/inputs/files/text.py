"""The text of a file, in numbered pieces of bounded size."""

import codecs
import gzip
import io
import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain

from bsdetector.inputs.errors import FormatError
from bsdetector.inputs.json_values import MAX_RECORD_BYTES

Piece = tuple[int, str]
"""A line's number, and the line with its `\\n`, or a stretch of it if it is long."""

PIECE_SIZE = 1 << 16

# Unicode, and the code pages in which Windows saves CSV. More candidates make short files ambiguous.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp932", "cp949", "gb18030"),
)
_BINARY = {
    b"PK\x03\x04": "an Excel workbook or a zip archive; save the sheet as CSV, or unpack it",
    b"\xd0\xcf\x11\xe0": "an Excel workbook; save the sheet as CSV",
    b"PAR1": "Parquet; export it as JSON Lines or CSV",
    b"ARROW1": "Arrow; export it as JSON Lines or CSV",
    b"SQLite f": "a database; export it as JSON Lines or CSV",
    b"%PDF": "a PDF; give JSON Lines or CSV",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it",
    b"\xfd7zXZ": "compressed with xz; unpack it",
    b"BZh9": "compressed with bzip2; unpack it",
    b"\x1f\x8b": "compressed twice; unpack it",
}
_FENCE = re.compile(r"```[A-Za-z]{0,12}\s*")
_UNDECODED = re.compile("[\udc80-\udcff]")


def read_pieces(stream: io.BufferedReader, encoding: str | None, name: str) -> Iterator[Piece]:
    """The lines of a file, gzipped or not. Bytes that do not fit the encoding stay for `check_decoded`.

    Raises `FormatError` for a binary format. Warns, with the file's `name`, if it guesses a code page.
    """
    source = gzip.GzipFile(fileobj=stream) if stream.peek(2).startswith(b"\x1f\x8b") else stream
    for magic, advice in _BINARY.items():
        if source.peek(8).startswith(magic):
            raise FormatError("unsupported_format", f"the file is {advice}")
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    number, rest = 1, ""
    for text in _decoded(source, encoding, name):
        *lines, rest = (rest + line_ends.decode(text)).split("\n")
        for line in lines:
            yield number, line.removeprefix("\ufeff") + "\n"  # files joined by `cat` have a mark each
            number += 1
        if len(rest) >= PIECE_SIZE:
            yield number, rest.removeprefix("\ufeff")
            rest = ""
    if rest:
        yield number, rest.removeprefix("\ufeff")


def whole_lines(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """Joins the pieces of long lines. A line over the limit is cut, but is still over it."""
    held: list[str] = []
    number = size = 0
    for number, piece in pieces:
        if size <= MAX_RECORD_BYTES:
            held.append(piece)
            size += len(piece)
        if piece.endswith("\n"):
            yield number, "".join(held)
            held, size = [], 0
    if held:
        yield number, "".join(held)


def is_filler(line: str) -> bool:
    """Whether a line is blank, or the fence around a block that was copied from Markdown."""
    return not line.strip(" \t\n\x00\x1a\xa0") or _FENCE.fullmatch(line) is not None


def check_decoded(text: str) -> None:
    """Raises `FormatError` for text with bytes that do not fit the file's encoding."""
    if not text.isascii() and _UNDECODED.search(text):
        raise FormatError("invalid_utf8", "some bytes do not fit the file's encoding; see --encoding")


def _decoded(stream: io.BufferedIOBase, encoding: str | None, name: str) -> Iterator[str]:
    """ASCII tells nothing of the encoding, so detection waits for the first block that has more."""
    blocks = iter(lambda: stream.read1(PIECE_SIZE), b"")
    for block in blocks:
        if not encoding and block.isascii() and 0 not in block[:2]:
            yield block.decode()
            continue
        if not encoding:
            block += next(blocks, b"") if block[-1] > 127 else b""  # the rest of a character
            encoding = _detect(block, name)
        wide = codecs.lookup(encoding).name.startswith(("utf-16", "utf-32"))
        yield from codecs.iterdecode(
            chain([block], blocks), encoding, "replace" if wide else "surrogateescape"
        )


def _detect(sample: bytes, name: str) -> str:
    import chardet

    found = chardet.detect(sample, include_encodings=_ENCODINGS, compat_names=False)["encoding"] or "utf-8"
    if not found.startswith("utf"):
        advice = "if letters come out wrong, name its encoding with --encoding"
        warnings.warn(
            f"{name} is not Unicode, and is read as {found}; {advice}", UnicodeWarning, stacklevel=1
        )
    return found
