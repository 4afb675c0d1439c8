"""Collecting evidence for one response after another, without paying twice for the same."""

import asyncio
import hashlib
from weakref import WeakValueDictionary

from cachetools import TTLCache

from bsdetector.pipeline.collection import Collection, Replies
from bsdetector.pipeline.protocols import Llm
from bsdetector.pipeline.requests import Requests
from bsdetector.pipeline.rounds import Rounds
from bsdetector.settings import Settings
from bsdetector_schemas import ResponseEvent

_REUSED_BYTES = 64 * 2**20
_BYTES_PER_ENTRY = 4000
_NOT_SENT = {"id", "labels", "timestamp", "traceparent"}


class Collector:
    """Remembers whole evidence for `reuse_seconds`, and what early stopping has saved for each model."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._rounds = Rounds(settings)
        self._recent: TTLCache[bytes, Replies] = TTLCache(
            _REUSED_BYTES, settings.reuse_seconds, getsizeof=_size
        )
        self._collecting: WeakValueDictionary[bytes, asyncio.Lock] = WeakValueDictionary()

    async def collect(
        self,
        llm: Llm,
        event: ResponseEvent,
        collection: Collection,
        threshold: float | None,
        expires_at: float | None,
    ) -> None:
        """Completes the collection, from `llm` or from an identical response. `event` is what `llm` is sent.

        Raises `Rejected` or `NoEndpoint` if no call can be made. Calls that fail add to its `failures`.
        """
        requests = Requests(event, collection.evidence.response, llm.resolve(event.model), self._settings)

        async def ask() -> None:
            async with llm.session(event.id, collection.planned(requests), expires_at) as session:
                await collection.run(session, requests, threshold, self._rounds)

        if not self._settings.reuse_seconds:
            return await ask()
        identity = (requests.model, collection.plan, threshold, event.model_dump(exclude=_NOT_SENT))
        key = hashlib.sha256(ascii(identity).encode()).digest()
        if first := self._collecting.get(key):
            async with first:  # If it fails, those that waited for it all ask at once.
                pass
        if replies := self._recent.get(key):
            return collection.reuse(replies)
        async with asyncio.Lock() if first else self._collecting.setdefault(key, asyncio.Lock()):
            await ask()
            if (replies := collection.whole_replies()) and _size(replies) <= _REUSED_BYTES:
                self._recent[key] = replies
        return None


def _size(replies: Replies) -> int:
    return _BYTES_PER_ENTRY + len(ascii(replies))
