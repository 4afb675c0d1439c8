"""The calls for one response: as few as give the replies, and only replies that are what was asked for."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from bsdetector.llm.call import Call, Caller, Shared
from bsdetector.llm.models import Model
from bsdetector.llm.replies import Reply
from bsdetector.pipeline.prompts import in_text_messages
from bsdetector.pipeline.protocols import ChatRequest, Choice, Completion
from bsdetector_schemas import Usage

_DUPLICATES = frozenset({"duplicate_replies"})


class HttpSession:
    """Replies only ever come back to the request that asked for them."""

    def __init__(self, shared: Shared, caller: Caller) -> None:
        self._shared = shared
        self._caller = caller
        self._repeats: Counter[int] = Counter()
        self._seen: set[tuple[str, str]] = set()
        self._caching: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._cached: set[str] = set()

    async def ask(self, request: ChatRequest) -> Completion:
        """Gets `request.n` choices, and asks again once for copies, tool calls and those that lacked room."""
        model = self._shared.models.get(request.model)
        model.callers += 1
        try:
            async with model.dialect.first_goes_ahead(request):
                had_room = model.dialect.reasons
                first = await self._gather(model, model.dialect.for_cache(request))
            has_room = model.dialect.reasons and self._shared.settings.reasoning_tokens > 0
            lacked_room = has_room and not had_room
            kept = [c for c in first.choices if _is_wanted(c, request) and not (c.cut_off and lacked_room)]
            parts = [replace(first, choices=kept)]
            if len(kept) < request.n and not first.failure:
                again = model.dialect.for_cache(request)
                if not all(_is_wanted(choice, request) for choice in first.choices):
                    again = replace(again, messages=in_text_messages(again.messages), options=request.options)
                parts.append(await self._gather(model, replace(again, n=request.n - len(kept))))
        finally:
            model.callers -= 1
            model.called_at = time.monotonic()
        whole = _joined(parts)
        choices = [choice for choice in whole.choices if _is_wanted(choice, request)][: request.n]
        return replace(whole, choices=choices, flags=whole.flags | model.dialect.flags)

    async def _gather(self, model: Model, request: ChatRequest) -> Completion:
        """In one call where `n` works, and one by one for the rest."""
        parts = []
        if request.n > 1 and model.dialect.use_n:
            parts.append(await self._call_when_cached(model, request))
            if parts[0].failure:
                return parts[0]
        missing = request.n - sum(len(part.choices) for part in parts)
        singles = (self._call_when_cached(model, replace(request, n=1)) for _ in range(missing))
        return _joined([*parts, *await asyncio.gather(*singles)])

    async def _call_when_cached(self, model: Model, request: ChatRequest) -> Completion:
        """Calls that arrive together all miss a cache that lacks their prompt, so one goes first."""
        original, layout = request.original, request.options.get("response_format")
        if original is None or (original.cached and layout == original.response_format):
            return await self._call(model, request)
        tool_choice = request.options.get("tool_choice") if model.dialect.caches_at_marks else None
        prefix = str((layout, tool_choice))
        async with self._caching[prefix]:
            if prefix not in self._cached:
                self._cached.add(prefix)
                return await self._call(model, request)
        return await self._call(model, request)

    async def _call(self, model: Model, request: ChatRequest) -> Completion:
        # No two calls for samples have the same token cap, so that no proxy answers them from its cache.
        if request.temperature:
            self._repeats[request.max_tokens] += 1
            cap = _nearby(request.max_tokens, self._repeats[request.max_tokens])
            request = replace(request, max_tokens=cap)
        call = Call(self._shared, self._caller, model, model.dialect.with_room(request))
        completion = await call.run()
        if call.reply is None:
            return completion
        if call.ignored_n:
            model.dialect.learn("n")
        model.reply_ids.note(call.reply)
        if not self._is_repeat(call.reply):
            return completion
        if model.reply_ids.differ:
            return replace(completion, choices=[], flags=completion.flags | _DUPLICATES)
        # While only one id has been seen, it is open whether these are copies.
        in_doubt = request.temperature and not model.reply_ids.constant
        return replace(completion, flags=completion.flags | _DUPLICATES) if in_doubt else completion

    def _is_repeat(self, reply: Reply) -> bool:
        """Whether an earlier reply had this id and this text, as when a proxy answers from its cache."""
        key = (reply.id, str(reply.choices))
        seen = key in self._seen
        self._seen.add(key)
        return seen and bool(reply.id)


def _is_wanted(choice: Choice, request: ChatRequest) -> bool:
    """`tool_choice: none` is not always sent or obeyed, and a tool call is no answer in text."""
    return not (choice.tool_calls and request.options.get("tool_choice") == "none")


def _nearby(cap: int, count: int) -> int:
    """A different cap for each count from 1. It is the lower one, unless that would take much room."""
    return cap - count + 1 if count <= cap // 8 else cap + count - cap // 8


def _joined(parts: Sequence[Completion]) -> Completion:
    return Completion(
        choices=[choice for part in parts for choice in part.choices],
        usage=sum((part.usage for part in parts), Usage()),
        flags=frozenset().union(*(part.flags for part in parts)),
        failure=next((part.failure for part in parts if part.failure), None),
    )
