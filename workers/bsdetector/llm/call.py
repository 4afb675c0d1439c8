"""One call, sent until it is answered. A failure is the request's own only if the model answers others."""

import asyncio
import logging
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass

from bsdetector.backoff import backoff
from bsdetector.llm.changes import Body
from bsdetector.llm.faults import Fault
from bsdetector.llm.models import Model, Models
from bsdetector.llm.replies import Reply
from bsdetector.llm.spend import Reservation, Spend, prompt_bytes
from bsdetector.outputs.metrics import Metrics
from bsdetector.pipeline.failures import Down, Failed, LlmError, Rejected
from bsdetector.pipeline.prompts import VERDICT_FORMAT
from bsdetector.pipeline.protocols import ChatRequest, Completion
from bsdetector.scoring.text.conversation import media_of
from bsdetector.settings.llm import LlmSettings
from bsdetector_schemas import Usage

log = logging.getLogger(__name__)

TEST_PROMPT = "Reply with OK."
_LONGEST_BACKOFF = 8
_PROBE_TOKENS = 16


@dataclass(frozen=True)
class Shared:
    """What all of a process's calls have in common."""

    settings: LlmSettings
    models: Models
    spend: Spend
    metrics: Metrics
    wait_out_outages: bool
    """Whether to wait out an outage, as a worker does, or to end with `Down`."""


@dataclass
class Caller:
    """The response for which calls are made."""

    response_id: str
    reservation: Reservation
    expires_at: float | None
    """The Unix time after which no first call is made."""
    open_calls: int = 0
    rejected: bool = False
    """Whether one of its calls has shown that the model refuses it, and answers others."""


class Call:
    """It waits for limits and outages, and changes a request that the endpoint does not take."""

    def __init__(self, shared: Shared, caller: Caller, model: Model, request: ChatRequest) -> None:
        self.reply: Reply | None = None
        self._shared = shared
        self._caller = caller
        self._model = model
        self._request = request
        self._usage = Usage()
        self._sent: Body = {}
        self._guesses: list[str] = []
        self._started = self._failed_at = time.monotonic()
        self._failures = self._own_failures = self._refusals = 0

    @property
    def ignored_n(self) -> bool:
        """Whether it asked for several choices, and the server wrote one."""
        return "n" in self._sent and self.reply is not None and self.reply.written == 1

    async def run(self) -> Completion:
        """The choices or the failure, with the usage of every try, test calls included."""
        try:
            while self.reply is None:
                await self._try()
        except LlmError as failure:
            return Completion([], self._usage, failure=failure)
        guess = self._guesses[-1] if self._guesses else None
        self._model.dialect.worked(self._sent, guess, self._caller.response_id)
        self._caller.expires_at = None
        return Completion(self.reply.choices, self._usage, self.reply.flags)

    async def _try(self) -> None:
        circuit = self._model.circuit
        probe = await self._wait_for_turn()
        if circuit.down_since is not None:
            self._refusals, self._guesses = 0, []
        try:
            if probe and circuit.wants_test_call:
                await self.test_call()
            else:
                self.reply = await self._send_changing(self._request, self._guesses, probe=probe)
        except Fault as fault:
            await (self._after_refusal(fault) if fault.refusal else self._after_failure(fault))
        except BaseException:
            if probe:
                circuit.release_probe()
            raise

    async def _after_refusal(self, fault: Fault) -> None:
        """Raises `Rejected` once the model has refused the request before and after it answered another."""
        circuit, sent = self._model.circuit, self._sent
        confirmations = self._shared.settings.llm_attempts if circuit.refused_everyone_lately else 1
        self._failures += 1
        if circuit.down_since is not None:
            self._note_failure(fault)
        elif self._refusals < confirmations and not self._caller.rejected:
            self._refusals = self._refusals + 1 if await self._answers_others() else 0
        elif fault.may_be_a_parameter and (guess := self._model.dialect.guess(sent)):
            self._guesses.append(guess)
        else:
            self._caller.rejected = True
            raise _rejection(fault, self._model, self._request)

    async def _answers_others(self) -> bool:
        """Whether a call that is sent from now on is answered. If none is, a test call is made."""
        circuit, now = self._model.circuit, time.monotonic()
        await circuit.pause()
        async with circuit.testing:
            if circuit.down_since is None and circuit.answered_call_sent_at < now:
                await self.test_call()
        return circuit.down_since is None

    async def test_call(self) -> None:
        """Asks what no model refuses, with the request's settings. If that fails, the model is down."""
        # The number keeps a caching proxy from answering for a model that is down.
        messages = [{"role": "user", "content": f"{TEST_PROMPT} ({secrets.randbelow(10**9)})"}]
        cap = min(self._request.max_tokens, self._shared.settings.max_tokens)
        test = ChatRequest(self._request.model, messages, self._request.temperature, cap)
        try:
            await self._send_changing(test, [], probe=True)
        except Fault as fault:
            if fault.refusal:
                self._note_failure(fault)
            self._model.circuit.went_down()

    async def _after_failure(self, fault: Fault) -> None:
        """Pauses before the next try. Raises `Failed` once the call has used its attempts."""
        shared, circuit = self._shared, self._model.circuit
        self._failures += 1
        # A failure is the call's own if others have been answered meanwhile, or have not failed.
        if circuit.answered_at > self._failed_at or circuit.down_since is None:
            self._own_failures += 1
        self._failed_at = time.monotonic()
        waited_enough = self._failed_at - self._started >= shared.settings.park_after
        may_give_up = not fault.general or (shared.wait_out_outages and waited_enough)
        if self._own_failures >= shared.settings.llm_attempts and may_give_up:
            raise self._failure(fault, own=True)
        if fault.kind in ("server", "timeout") and self._sent.get("response_format") == VERDICT_FORMAT:
            self._guesses.append("verdict_format")  # Some servers fail on a schema, and do not refuse it.
        if circuit.down_since is None:
            asked = fault.retry_after or 0
            if shared.wait_out_outages and asked > shared.settings.park_after:
                raise self._failure(fault)
            await asyncio.sleep(asked + backoff(self._failures, _LONGEST_BACKOFF))

    async def _send_changing(self, request: ChatRequest, guesses: list[str], *, probe: bool) -> Reply | None:
        """Sends the request, and again at once with each change that an error names. Raises `Fault`.

        None means that the model went down while the call waited for its share of the limits.
        """
        dialect = self._model.dialect
        size = prompt_bytes(request)
        worst_case = size + request.n * request.max_tokens
        named: list[str] = []
        while True:
            async with self._shared.spend.call(self._caller.reservation, worst_case) as reservation:
                if not (probe or self._model.circuit.clear):
                    return None
                self._check_age()
                self._sent = body = dialect.body(request, [*guesses, *named])
                try:
                    reply = await self._send(body, size, reservation)
                except Fault as fault:
                    change = dialect.named(fault, body) if fault.refusal else None
                    if change is None or change in named:
                        raise
                    named.append(change)
                    continue
            for change in named:
                dialect.learn(change)
            return reply

    async def _send(self, body: Body, size: int, reservation: Reservation) -> Reply:
        model, metrics, sent_at = self._model, self._shared.metrics, time.monotonic()
        label = metrics.model(body["model"])
        reservation.sent, reservation.used = True, reservation.reserved
        self._caller.open_calls += 1
        try:
            with metrics.llm_in_flight.track_inprogress(), metrics.llm_seconds.labels(label).time():
                reply = await model.server.call(body, size, model.dialect.options.headers)
            self._usage += self._shared.spend.count(body["model"], reply.usage)
            if not reply.choices:
                raise Fault("unfinished", 200)
        except Fault as fault:
            metrics.llm_calls.labels(label, fault.kind).inc()
            reservation.used = reservation.reserved if fault.maybe_billed else 0
            if not fault.refusal:
                self._note_failure(fault)
            raise
        finally:
            self._caller.open_calls -= 1
        if model.circuit.stays_down:
            log.info("the LLM at %s answers again", model.server.name, extra={"model": label})
        model.circuit.succeeded(sent_at)
        model.dialect.behind_litellm = model.server.is_litellm
        model.dialect.reasons |= reply.reasoned
        model.dialect.caches_at_marks |= reply.caches_at_marks
        model.dialect.caches_at_breakpoints |= reply.usage.cache_write_tokens > 0
        metrics.llm_calls.labels(label, "ok").inc()
        reservation.used = reply.usage.prompt_tokens + reply.usage.completion_tokens
        return reply

    def _note_failure(self, fault: Fault) -> None:
        self._model.circuit.failed(fault, self._caller.response_id)
        label = self._shared.metrics.model(self._request.model)
        log.warning("%s", self._model.describe_fault(), extra={"model": label})

    async def _wait_for_turn(self) -> bool:
        """Waits until the call may go; True if it goes as a probe. Raises when it should not wait."""
        circuit = self._model.circuit
        while not circuit.clear:
            self._check_age()
            if circuit.down_since is not None:
                if circuit.take_probe(failed_before=self._failures > 0):
                    return True
                self._raise_if_waited_enough(time.monotonic() - max(self._started, circuit.down_since))
            await circuit.pause()
        return False

    def _raise_if_waited_enough(self, waited: float) -> None:
        shared, model, fault = self._shared, self._model, self._model.circuit.fault
        if fault is None or not model.circuit.stays_down:
            return
        long_enough = waited >= shared.settings.park_after
        others_answer = bool(shared.models.answering(model))
        if shared.wait_out_outages:
            if others_answer or (long_enough and shared.models.may_hold_up_others(model)):
                raise self._failure(fault)
        elif fault.kind == "rate_limit":
            if waited > shared.settings.llm_timeout + (fault.retry_after or 0):
                raise Down(model.describe_fault())
        elif long_enough or fault.general or fault.refusal:
            raise self._failure(fault) if others_answer else Down(model.describe_fault())

    def _check_age(self) -> None:
        """A response that has begun to cost money is finished."""
        caller = self._caller
        if caller.expires_at is not None and not caller.open_calls and time.time() > caller.expires_at:
            raise Rejected("too_old", "it passed BSDETECTOR_MAX_AGE while it waited for the LLM")

    def _failure(self, fault: Fault, *, own: bool = False) -> Failed:
        """A model that has never answered may not exist, so other models' answers count against it."""
        server, has_worked = self._model.server, bool(self._model.circuit.answered_at)
        is_outage = not own and (fault.general or (has_worked and self._model.circuit.stays_down))
        blameless = fault.kind == "rate_limit" or is_outage
        answered_at = 0 if blameless else self._shared.models.last_answer(server)
        unix_time = answered_at + time.time() - time.monotonic() if answered_at else None
        return Failed(f"the LLM at {server.name} {fault}", unix_time)


async def probe(shared: Shared, name: str, model: Model) -> None:
    """Makes a test call to a model that is down, if one is due."""
    request = ChatRequest(name, [], shared.settings.temperature, _PROBE_TOKENS)
    if model.circuit.take_probe(failed_before=False):
        with suppress(LlmError):
            async with shared.spend.response([request]) as reservation:
                await Call(shared, Caller("probe", reservation, None), model, request).test_call()


def _rejection(fault: Fault, model: Model, request: ChatRequest) -> Rejected:
    """The model answers other requests, so an error that reads like a bad key or no quota is neither."""
    own = Fault("too_long" if fault.kind == "too_long" else "rejected", fault.status)
    message = f"the LLM at {model.server.name} {own}"
    if own.kind == "rejected" and fault.status != 403 and any(map(media_of, request.messages)):
        return Rejected("unsupported_content", f"{message}, which holds images, audio or files")
    return Rejected(own.kind, message)
