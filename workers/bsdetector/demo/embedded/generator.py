"""Answers a batch of requests with transformers' `generate`. Needs torch and transformers."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from bsdetector.demo.embedded.generation import Generation
from bsdetector.demo.embedded.prompt import encode_chat, encode_text
from bsdetector.errors import BsdetectorError
from bsdetector.pipeline.protocols import ChatRequest, Rejected

_TOP_K = 50  # transformers' default.


class Generator:
    """A loaded model. It blocks, and only one thread may use it at a time."""

    def __init__(self, name: str) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")
        if not self.tokenizer.chat_template:
            raise BsdetectorError(f"{name} is not a chat model; check BSDETECTOR_EMBEDDED_MODEL")
        self.tokenizer.pad_token = self.tokenizer.eos_token
        self.model = AutoModelForCausalLM.from_pretrained(name, dtype=_fastest_dtype())
        ends = self.model.generation_config.eos_token_id
        self._end_tokens = {*(ends if isinstance(ends, list) else [ends]), *self.tokenizer.all_special_ids}

    def begin(self, request: ChatRequest) -> list[Generation]:
        """Returns the request's replies, still empty. Raises `Rejected` if the model cannot take it."""
        prompt, decode = encode_chat(self.tokenizer, request), self.tokenizer.decode
        cue = encode_text(self.tokenizer, f"\n{request.closing_cue}") if request.closing_cue else []
        replies = [Generation(request, prompt, cue, self._end_tokens, decode) for _ in range(request.n)]
        if len(prompt) > (limit := self.model.config.max_position_embeddings - replies[0].longest):
            raise Rejected("too_long", f"the prompt has {len(prompt)} tokens; the model takes {limit}")
        return replies

    def write(self, replies: Sequence[Generation]) -> None:
        """Runs the model until every reply is done."""
        batch = self.tokenizer.pad({"input_ids": [reply.prompt for reply in replies]}, return_tensors="pt")
        end = self.tokenizer.eos_token_id

        def choose(so_far: Any, scores: Any) -> Any:
            """Leaves one token open in each row, since rows differ in temperature and may be given a cue."""
            at = so_far.shape[1] - batch.input_ids.shape[1]
            best = scores.log_softmax(-1).topk(_TOP_K)
            for reply, logprobs, tokens in zip(replies, best.values, best.indices, strict=True):
                if at == len(reply.tokens) and not reply.done:
                    rank = torch.multinomial((logprobs / max(reply.request.temperature, 1e-6)).softmax(-1), 1)
                    reply.add(int(tokens[rank]), float(logprobs[rank]))
            chosen = torch.tensor([[end if reply.done else reply.tokens[at]] for reply in replies])
            return torch.full_like(scores, -torch.inf).scatter(1, chosen, 0)

        longest = max(reply.longest for reply in replies)
        options = {"do_sample": False, "eos_token_id": end, "pad_token_id": end, "max_new_tokens": longest}
        self.model.generate(**batch, **options, logits_processor=[choose])


def _fastest_dtype() -> Any:
    """bfloat16 is about twice as fast on a CPU that has instructions for it, and far slower on others."""
    has_bfloat16 = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    return torch.bfloat16 if has_bfloat16() else torch.float32
