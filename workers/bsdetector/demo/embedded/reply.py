"""One reply as it grows, and the rules for when it ends."""

from collections.abc import Callable
from dataclasses import dataclass

from bsdetector.pipeline.protocols import Choice

BODY_TOKENS = 96
"""Small models ramble, so a reply is held to this length."""
CLOSING_TOKENS = 48
"""More room, for the line that the cue starts."""


@dataclass(frozen=True)
class Rules:
    """What the replies to one request share."""

    decode: Callable[[list[int]], str]
    end_tokens: set[int]
    max_tokens: int
    cue: str
    """The start of the last line that the prompt asks for, such as `Verdict:`. May be empty."""
    cue_tokens: list[int]

    @property
    def longest(self) -> int:
        """The most tokens that a reply can hold, with the cue."""
        return BODY_TOKENS + len(self.cue_tokens) + CLOSING_TOKENS


class Reply:
    """A model that stops or runs out of room before the last line is given the cue, and goes on from it."""

    def __init__(self, rules: Rules, prompt: list[int], temperature: float) -> None:
        self.rules = rules
        self.prompt = prompt
        self.temperature = temperature
        self._logprobs: list[float] = []
        self._cut_off = False
        self.tokens: list[int] = []
        self.sampled = 0
        self.done = False

    def add(self, token: int, logprob: float) -> None:
        """Take the model's next token."""
        rules = self.rules
        self.sampled += 1
        ended = token in rules.end_tokens
        if not ended:
            self.tokens.append(token)
            self._logprobs.append(logprob)

        closing = self._after_cue()
        if closing is not None:
            ended = ended or "\n" in closing.lstrip("* \t\r\n")
            self._stop_if(ended, full=len(self.tokens) >= rules.longest)
        elif not rules.cue or self.sampled >= rules.max_tokens or len(self.tokens) > BODY_TOKENS:
            self._stop_if(ended, full=len(self.tokens) >= BODY_TOKENS)
        elif ended or len(self.tokens) == BODY_TOKENS:
            self.tokens += rules.cue_tokens

    def choice(self, *, logprobs: bool) -> Choice:
        """The finished reply. Its log probabilities are those of the tokens that the model chose."""
        chosen = tuple(self._logprobs) if logprobs else None
        return Choice(self.rules.decode(self.tokens).strip(), cut_off=self._cut_off, logprobs=chosen)

    def _after_cue(self) -> str | None:
        if not self.rules.cue:
            return None
        _, cue, rest = self.rules.decode(self.tokens).lower().partition(self.rules.cue.lower())
        return rest if cue else None

    def _stop_if(self, ended: bool, *, full: bool) -> None:
        self._cut_off = not ended and (full or self.sampled >= self.rules.max_tokens)
        self.done = self.done or ended or self._cut_off
