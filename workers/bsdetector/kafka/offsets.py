"""Which offsets of a partition may be committed. Pure: it knows no broker."""

import base64
import zlib

MAX_SPAN = 16_384
"""Offsets past the oldest unfinished one. Their bitmap fits Kafka's 4 KB of commit metadata."""

_FORMAT = "bsdetector1"


class Offsets:
    """One partition's records, for as long as one assignment lasts. They finish in any order.

    A commit names the oldest unfinished record. Its metadata lists the later ones that have finished, so
    that the partition's next owner does not pay for them again.
    """

    def __init__(self, committed: int | None = None, metadata: str = "") -> None:
        self.next = committed
        """The offset after the last record taken; None until that is known."""
        self._open: dict[int, None] = {}
        self._known_from = committed or 0
        self._known = _decode(metadata, committed)

    def __len__(self) -> int:
        return len(self._open)

    @property
    def has_room(self) -> bool:
        """False while one slow record lies too far behind."""
        return not self._open or (self.next or 0) - next(iter(self._open)) < MAX_SPAN

    def take(self, offset: int) -> bool:
        """Notes the next record. Returns False if an earlier owner finished it."""
        if self.next is not None and offset < self.next:
            # The log was cut back or made anew, so what was known of its offsets is void.
            self._known = 0
            self._open = dict.fromkeys(sorted({*self._open, offset}))
        self.next = offset + 1
        if self._known and self._known >> (offset - self._known_from) & 1:
            return False
        self._open[offset] = None
        return True

    def finish(self, offset: int) -> None:
        """Notes that the broker has everything that came of a record."""
        self._open.pop(offset, None)

    def checkpoint(self) -> tuple[int, str] | None:
        """Returns the offset and metadata to commit."""
        if self.next is None:
            return None
        first = min(self.next, min(self._open, default=self.next))
        finished = (1 << min(self.next - first, MAX_SPAN)) - 1
        if self._known:
            finished |= self._known >> (first - self._known_from)
        for offset in self._open:
            if offset - first < MAX_SPAN:
                finished &= ~(1 << (offset - first))
        return first, _encode(finished, first)


def _encode(finished: int, first: int) -> str:
    if not finished:
        return ""
    bitmap = zlib.compress(finished.to_bytes(MAX_SPAN // 8, "little"))
    return f"{_FORMAT}:{first}:{base64.b64encode(bitmap).decode()}"


def _decode(metadata: str, committed: int | None) -> int:
    """Metadata that another tool wrote, or that belongs to another offset, marks nothing as finished."""
    prefix = f"{_FORMAT}:{committed}:"
    if not metadata.startswith(prefix):
        return 0
    try:
        return int.from_bytes(zlib.decompress(base64.b64decode(metadata.removeprefix(prefix))), "little")
    except (ValueError, zlib.error):
        return 0
