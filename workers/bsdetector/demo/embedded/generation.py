"""One reply as it grows, and the rules for when it ends."""

from collections.abc import Callable
from dataclasses import dataclass, field

from bsdetector.pipeline.protocols import ChatRequest, Choice

BODY_TOKENS = 96
"""Small models ramble, so a reply is held to this length."""
CLOSING_TOKENS = 48
"""The line that the cue starts has this much more room."""


@dataclass(eq=False)
class Generation:
    """A model that stops or runs out of room before the last line is given its cue, and goes on from it."""

    request: ChatRequest
    prompt: list[int]
    cue_tokens: list[int]
    end_tokens: set[int]
    decode: Callable[[list[int]], str]
    tokens: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)
    sampled: int = 0
    cut_off: bool = False
    done: bool = False

    @property
    def longest(self) -> int:
        """The most tokens that the reply can hold, with the cue."""
        return BODY_TOKENS + len(self.cue_tokens) + CLOSING_TOKENS

    def add(self, token: int, logprob: float) -> None:
        """Takes the model's next token."""
        self.sampled += 1
        if not (ended := token in self.end_tokens):
            self.tokens.append(token)
            self.logprobs.append(logprob)
        cue, text = (self.request.closing_cue or "").lower(), self.decode(self.tokens).lower()
        room, is_spent = BODY_TOKENS, self.sampled >= self.request.max_tokens
        if cue and cue in text:
            room, ended = self.longest, ended or "\n" in text.partition(cue)[2].lstrip("* \t\r\n")
        elif cue and not is_spent and len(self.tokens) <= BODY_TOKENS:
            if ended or len(self.tokens) == BODY_TOKENS:
                self.tokens += self.cue_tokens
            return
        self.cut_off = not ended and (is_spent or len(self.tokens) >= room)
        self.done = self.done or ended or self.cut_off

    def choice(self) -> Choice:
        """Returns the finished reply, with its tokens' log probabilities if they were asked for."""
        logprobs = tuple(self.logprobs) if self.request.options.get("logprobs") else None
        return Choice(self.decode(self.tokens).strip(), cut_off=self.cut_off, logprobs=logprobs)
