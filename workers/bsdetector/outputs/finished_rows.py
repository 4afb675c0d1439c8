"""The rows that a resumed file already has."""

import re
from array import array
from bisect import bisect_right, insort
from collections import defaultdict
from hashlib import blake2b

_ROW_NUMBER = re.compile(r"\Arow-[0-9]+(?=-[0-9a-f]{8}(?:-[0-9]+)?\Z)")


class FinishedRows:
    """A multiset of rows in 8 bytes each, as sorted hashes: 64 bits kept, and 12 that choose the bucket."""

    def __init__(self) -> None:
        self._buckets: defaultdict[int, array[int]] = defaultdict(lambda: array("Q"))

    def add(self, id: str, method: str, model: str | None) -> None:
        """Counts the row once more."""
        insort(*self._locate(id, method, model))

    def take(self, id: str, method: str, model: str | None) -> bool:
        """Counts the row once less. False if its count is already zero."""
        bucket, digest = self._locate(id, method, model)
        last = bisect_right(bucket, digest) - 1
        if found := last >= 0 and bucket[last] == digest:
            del bucket[last]
        return found

    def _locate(self, id: str, method: str, model: str | None) -> tuple["array[int]", int]:
        # A row with no id of its own is known by its text and its model, as its place may have changed.
        unplaced, is_default = _ROW_NUMBER.subn("", id)
        key = f"{method} {model or ''} {unplaced}" if is_default else f"{method}:{id}"
        hashed = blake2b(key.encode("utf-8", "surrogatepass"), digest_size=10).digest()
        return self._buckets[int.from_bytes(hashed[:2]) >> 4], int.from_bytes(hashed[2:])
