"""Collecting the replies that one response's evidence lacks."""

import asyncio
from collections.abc import Awaitable, Iterator
from dataclasses import dataclass
from typing import Any

from bsdetector.isolation import isolated
from bsdetector.pipeline.failures import LlmError
from bsdetector.pipeline.protocols import ChatRequest, Completion, Session
from bsdetector.pipeline.reading import read_candidates, read_reflection, read_samples
from bsdetector.pipeline.requests import Requests
from bsdetector.pipeline.rounds import Rounds
from bsdetector.scoring.early_stop import can_stop_early, samples_to_request
from bsdetector.scoring.plan import Plan
from bsdetector.scoring.replies.thinking import strip_thinking
from bsdetector.scoring.selection import distinct_candidates
from bsdetector.scoring.signals.base import ParsedResponse
from bsdetector.scoring.text.conversation import render_tool_calls
from bsdetector.settings.scoring import ScoringSettings
from bsdetector_schemas import Candidate, EvidenceEvent, Reflection, Reply, ResponseEvent, Usage

REUSED = "evidence_reused"


@dataclass(frozen=True)
class Replies:
    """The fields of an evidence event that came from the LLM, less what it cost."""

    samples: list[Reply]
    reflections: list[Reflection]
    candidates: list[Candidate] | None
    skipped_samples: int
    sampled_model: str | None
    flags: list[str]


class Collection:
    """Starts from the evidence that was read from an event, and asks the LLM only for the rest.

    `evidence` is whole at every moment, so a run that is cancelled keeps what it has.
    """

    def __init__(
        self, event: ResponseEvent, evidence: EvidenceEvent, plan: Plan, limits: ScoringSettings
    ) -> None:
        self._event = event
        self._limits = limits
        self.plan = plan
        self.evidence = evidence
        self.failures: list[LlmError] = []
        self._flags: set[str] = set()

    async def is_complete(self) -> bool:
        """Whether no call is needed."""
        if self.evidence.missing_samples or self.evidence.missing_reflections or self._candidates_wanted:
            return False
        return not (self.plan.reflections and await self._distinct_candidates())

    def planned(self, requests: Requests) -> Iterator[ChatRequest]:
        """The requests that `run` is expected to make, for the budget."""
        evidence = self.evidence
        judged = len(evidence.candidates or ()) + self._candidates_wanted
        reflections = evidence.missing_reflections + judged * self.plan.reflections
        yield requests.samples(evidence.missing_samples)
        yield requests.candidates(self._candidates_wanted)
        yield from [requests.reflection(evidence.response, 1)] * reflections

    async def run(
        self, session: Session, requests: Requests, threshold: float | None, rounds: Rounds
    ) -> None:
        """Makes the calls. Those that fail add to `failures`, and never undo the others.

        With the alert's `threshold`, sampling may stop early.
        """
        self._update(sampled_model=requests.model)
        parsed = ParsedResponse(self.evidence, self.plan)
        stops_early = threshold is not None and await isolated(self._limits, can_stop_early, parsed)
        reflecting = self._reflect_on_response(session, requests)
        if stops_early and threshold is not None:
            await reflecting
            await self._sample_until_settled(session, requests, threshold, rounds)
        else:
            sampling = self._sample(session, requests, self.evidence.missing_samples)
            await _all(sampling, reflecting, self._try_candidates(session, requests))

    def whole_replies(self) -> Replies | None:
        """What an identical response may reuse; None if anything is missing or in doubt."""
        found = self.evidence
        if (
            self.failures
            or found.missing_samples
            or found.missing_reflections
            or "duplicate_replies" in self._flags
        ):
            return None
        flags = sorted(self._flags - {"usage_estimated"})
        return Replies(
            found.samples,
            found.reflections,
            found.candidates,
            found.skipped_samples,
            found.sampled_model,
            flags,
        )

    def reuse(self, replies: Replies) -> None:
        """Takes an identical response's replies, in place of `run`."""
        flags = sorted({*self.evidence.flags, *replies.flags, REUSED})
        self._update(**vars(replies) | {"flags": flags, "missing_samples": 0, "missing_reflections": 0})

    def progress(self) -> ResponseEvent:
        """The response with the replies so far, so that a later try does not pay for them again."""
        return self._event.model_copy(
            update={
                "samples": [sample.text for sample in self.evidence.samples],
                "reflections": [reflection.text for reflection in self.evidence.reflections],
                "candidates": [candidate.answer for candidate in self.evidence.candidates or ()],
            }
        )

    def _update(self, **fields: Any) -> None:
        self.evidence = self.evidence.model_copy(update=fields)

    def _flag(self, *flags: str) -> None:
        self._flags.update(flags)
        self._update(flags=sorted({*self.evidence.flags, *flags}))

    @property
    def _candidates_wanted(self) -> int:
        candidates = self.evidence.candidates
        return 0 if candidates is None else max(0, self.plan.candidates - len(candidates))

    async def _distinct_candidates(self) -> list[int]:
        evidence = self.evidence
        if not (texts := [candidate.answer for candidate in evidence.candidates or ()]):
            return []
        return await isolated(
            self._limits, distinct_candidates, evidence.prompt, evidence.response, texts, self.plan.method
        )

    async def _sample(self, session: Session, requests: Requests, n: int) -> Usage:
        completion = await self._ask(session, requests.samples(n))
        texts = self._uncut_texts(completion)
        new = await isolated(self._limits, read_samples, texts) if texts else []
        missing = self.evidence.missing_samples - len(new)
        self._update(samples=self.evidence.samples + new, missing_samples=missing)
        return completion.usage

    async def _sample_until_settled(
        self, session: Session, requests: Requests, threshold: float, rounds: Rounds
    ) -> None:
        async def fewest(samples: list[Reply], left: int) -> int:
            parsed = ParsedResponse(self.evidence.model_copy(update={"samples": samples}), self.plan)
            return await isolated(self._limits, samples_to_request, parsed, len(samples) + left, threshold)

        wanted = left = self.evidence.missing_samples
        given, at_first = len(self.evidence.samples), await fewest(self.evidence.samples, left)
        while left and not self.failures:
            n = await fewest(self.evidence.samples, left)
            if not n:
                self._update(skipped_samples=left, missing_samples=self.evidence.missing_samples - left)
                break
            n = rounds.size(requests.samples(left), n, first=left == wanted)
            rounds.note_round(requests.model, n, await self._sample(session, requests, n))
            left -= n
        if 0 < at_first < wanted and not self.failures:
            more = await fewest(self.evidence.samples[: given + at_first], wanted - at_first)
            rounds.note_response(requests.model, settled=not more)

    async def _reflect_on_response(self, session: Session, requests: Requests) -> None:
        answer, given = self.evidence.response, self.evidence.reflections
        # A supplied reply with no verdict has had its first try.
        unclear = [
            text for text in self._event.reflections if not read_reflection(text, self._event.response)
        ]
        found: dict[int, Reflection] = {}

        async def reflect(index: int, first_try: str | None) -> None:
            if reflection := await self._reflect(session, requests, answer, index, first_try):
                found[index] = reflection
                so_far = given + [found[place] for place in sorted(found)]
                self._update(reflections=so_far, missing_reflections=self.plan.reflections - len(so_far))

        places = range(len(given), self.plan.reflections)
        await asyncio.gather(*(reflect(index, unclear.pop() if unclear else None) for index in places))

    async def _try_candidates(self, session: Session, requests: Requests) -> None:
        if (given := self.evidence.candidates) is None:
            return
        replies = self._uncut_texts(await self._ask(session, requests.candidates(self._candidates_wanted)))
        candidates = given + read_candidates(replies)
        self._update(candidates=candidates)

        async def reflect(index: int) -> None:
            answer = candidates[index].answer
            tries = (self._reflect(session, requests, answer, n) for n in range(self.plan.reflections))
            found = list(filter(None, await asyncio.gather(*tries)))
            candidates[index] = candidates[index].model_copy(update={"reflections": found})

        if not self.failures:
            await asyncio.gather(*map(reflect, await self._distinct_candidates()))

    async def _reflect(
        self, session: Session, requests: Requests, answer: str, index: int, reply: str | None = None
    ) -> Reflection | None:
        """A reply with no verdict is asked again, once."""
        request = requests.reflection(answer, index, structured=self.plan.method == "plus")
        if reply is None:
            choices = (await self._ask(session, request)).choices
            if not choices:
                return None
            reply = choices[0].text
            if found := read_reflection(reply, answer):
                return found
        again = requests.reflection_again(request, strip_thinking(reply))
        choices = (await self._ask(session, again)).choices
        return read_reflection(choices[0].text, answer) if choices else None

    def _uncut_texts(self, completion: Completion) -> list[str]:
        """A reply that was cut off has no final answer, and must not count as a different one."""
        choices = completion.choices
        if any(choice.cut_off for choice in choices):
            self._flag("cut_off")
        return [render_tool_calls(c.tool_calls) if c.tool_calls else c.text for c in choices if not c.cut_off]

    async def _ask(self, session: Session, request: ChatRequest) -> Completion:
        if not request.n:
            return Completion([], Usage())
        completion = await session.ask(request)
        self._flag(*completion.flags)
        self._update(usage=self.evidence.usage + completion.usage)
        if completion.failure:
            self.failures.append(completion.failure)
        return completion


async def _all(*work: Awaitable[object]) -> None:
    """Raises the first error only once all the work has ended, so that no call outlives its session."""
    for outcome in await asyncio.gather(*work, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
