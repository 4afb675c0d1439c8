"""A file of LLM replies that were paid for. It is only ever added to, a line at a time."""

import hashlib
import json
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from bsdetector.errors import BsdetectorError

FORMAT_VERSION = 1
_START = b'{"kind":'

Entry = dict[str, Any]


class Journal:
    """JSON Lines of one `kind`, in UTF-8. Of the entries with one `key` and `asked_model`, the last counts.

    Opening raises `BsdetectorError` if the file holds anything else. The first `add` creates it.
    """

    def __init__(self, path: Path, kind: str) -> None:
        self.path = path
        self.added = 0
        self._kind = kind
        self._entries: dict[tuple[str, str | None], Entry] = {}
        self._torn_at: int | None = None
        with suppress(FileNotFoundError), path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if not line.endswith(b"\n") and _START.startswith(line[: len(_START)]):
                    self._torn_at = file.tell() - len(line)
                elif line.strip():
                    self._index(self._parse(line, number))

    def find(self, key: str, asked_model: str | None) -> Entry | None:
        """The last entry with this key from this model, or from any model if none is named."""
        return self._entries.get((key, asked_model))

    def check_writable(self) -> None:
        """Raises `BsdetectorError` now, before there is anything to lose."""
        existed = self.path.exists()
        self._append("")
        if not existed:
            self.path.unlink()

    def add(self, entry: Entry) -> None:
        """Writes the entry through to the operating system. It needs `key` and `asked_model`."""
        entry = {"kind": self._kind, "format_version": FORMAT_VERSION, **entry}
        self._append(json.dumps(entry, ensure_ascii=False, separators=(",", ":")) + "\n")
        self._index(entry)
        self.added += 1

    def _index(self, entry: Entry) -> None:
        self._entries[entry["key"], str(entry.get("asked_model"))] = self._entries[entry["key"], None] = entry

    def _append(self, text: str) -> None:
        try:
            with self.path.open("ab") as file:
                if self._torn_at is not None:
                    file.truncate(self._torn_at)
                    self._torn_at = None
                file.write(text.encode(errors="replace"))
        except OSError as error:
            raise BsdetectorError(f"cannot write {self.path}: {error.strerror}") from None

    def _parse(self, line: bytes, number: int) -> Entry:
        with suppress(ValueError, RecursionError):
            entry = json.loads(line.decode("utf-8-sig"))
            if isinstance(entry, dict) and is_entry(entry, self._kind, self.path):
                return entry
        raise BsdetectorError(
            f"{self.path}, line {number}: this is not evidence that this command saved, in UTF-8; "
            "name another file with --evidence"
        )


def is_entry(record: Entry, kind: str, path: Path) -> bool:
    """Whether a record is a journal's. Raises `BsdetectorError` if a newer release wrote it."""
    version = record.get("format_version")
    if record.get("kind") != kind or not isinstance(version, int):
        return False
    if version > FORMAT_VERSION:
        versions = f"format version {version}, and this release reads {FORMAT_VERSION}"
        raise BsdetectorError(f"{path} has {versions}; upgrade bsdetector")
    return isinstance(record.get("key"), str)


class RowKeys(Counter[str]):
    """Names rows by their content, and counts them, so that a row that comes twice gets two keys."""

    def of(self, *content: Any) -> str:
        """The next row's key. It begins with a letter, so that no spreadsheet takes it for a number."""
        key = f"k{digest(*content)}"
        self[key] += 1
        return key if self[key] == 1 else f"{key}x{self[key]}"


def digest(*content: Any) -> str:
    """A short hash of JSON values."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:20]
