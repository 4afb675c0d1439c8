"""Runs the model on one thread, for all the requests that wait as one batch."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import TYPE_CHECKING

from bsdetector.demo.embedded.generation import Generation
from bsdetector.errors import BsdetectorError, missing_extra
from bsdetector.pipeline.protocols import ChatRequest, Completion
from bsdetector_schemas import Usage

if TYPE_CHECKING:
    from bsdetector.demo.embedded.generator import Generator

_BATCH_TOKENS = 12_000  # Their keys and values take 1 GB with SmolLM2-360M.


class EmbeddedModel:
    """A Hugging Face chat model on the CPU, by name or folder. It answers whatever model a request names."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._waiting: list[Generation] = []
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="embedded-model")

    def load(self) -> None:
        """Downloads and loads the model, once. It blocks, and raises `BsdetectorError`."""
        _ = self._generator

    async def complete(self, request: ChatRequest) -> Completion:
        """Raises `Rejected` for a prompt that is too long or not text. Cancelling takes effect in one step.

        With a `closing_cue`, a reply that lacks that line is given its start, and the model ends it.
        """
        replies = await asyncio.wrap_future(self._thread.submit(lambda: self._generator.begin(request)))
        try:
            self._waiting += replies
            await asyncio.sleep(0.05)  # Requests that were made together join the batch meanwhile.
            await asyncio.wrap_future(self._thread.submit(self._write, replies))
        finally:
            for reply in replies:
                reply.done = True
                self._waiting.remove(reply)
        needs_format = "response_format" in request.options and not request.closing_cue
        written = sum(reply.sampled for reply in replies)
        return Completion(
            [reply.choice() for reply in replies],
            Usage(calls=1, prompt_tokens=len(replies[0].prompt), completion_tokens=written),
            frozenset({"response_format_refused"} if needs_format else ()),
        )

    def _write(self, replies: list[Generation]) -> None:
        """Writes those of the replies that no earlier batch took, and as many others as fit beside them."""
        if batch := [reply for reply in replies if not reply.done]:
            for reply in list(self._waiting):
                if not (reply.done or reply in batch) and _padded_size([*batch, reply]) <= _BATCH_TOKENS:
                    batch.append(reply)
            self._generator.write(batch)

    @cached_property
    def _generator(self) -> "Generator":
        # Torch's threads spin while they wait for each other, which is several times slower on shared cores.
        os.environ.setdefault("GOMP_SPINCOUNT", "2000")
        try:
            from transformers.utils import logging

            from bsdetector.demo.embedded.generator import Generator
        except ImportError:
            raise missing_extra("demo", "the embedded model") from None

        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            return Generator(self.name)
        except (OSError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0][:200].rstrip(".")
            advice = "check the network or BSDETECTOR_EMBEDDED_MODEL"
            raise BsdetectorError(f"cannot load the embedded model {self.name} ({cause}); {advice}") from None


def _padded_size(batch: list[Generation]) -> int:
    return len(batch) * max(len(reply.prompt) + reply.longest for reply in batch)
