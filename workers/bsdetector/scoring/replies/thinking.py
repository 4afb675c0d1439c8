"""Removing what a model wrote for itself: its reasoning, and its chat template's tokens."""

import re

_UNQUOTED = r"(?<![^`]`)(?<!\A`)(?<![ (][\"'])"
_NAME = r"(?:\w{1,8}:)?(?:think(?:ing)?|thought|reasoning)"
_OPENS = (
    rf"<{_NAME}>|(?-i:\[THINK\])|◁think▷|<\|(?:begin_of_thought|start_thinking)\|>"
    r"|<\|channel\|>analysis|<\|channel>thought|\A\s{0,9}analysis(?=[\s\S]*assistantfinal)"
)
_CLOSES = (
    rf"</{_NAME}>|\[/THINK\]|◁/think▷|<\|(?:end_of_thought|end_thinking)\|>"
    r"|<\|channel\|>final|<channel\|>|assistantfinal"
)
THINKING_TAG = re.compile(rf"{_UNQUOTED}(?:{_OPENS}|(?P<closes>{_CLOSES}))", re.IGNORECASE)

_STARTS_TURN = r"(?:<\|(?:im_start|start|start_header_id)\|>|<start_of_turn>)"
_TURN_BREAK = re.compile(
    rf"{_UNQUOTED}(?:(?P<next>(?i:{_STARTS_TURN}user\b|<[|｜]user[|｜]>|\[INST\]))"
    r"|<[|｜](?:im_end|eot_id|end_?of_?text|end▁of▁sentence)[|｜]>|<end_of_turn>)"
)
_TOKEN = re.compile(
    rf"{_UNQUOTED}(?:{_STARTS_TURN}(?:assistant|model)?|<\|constrain\|>\w{{0,9}}|<[|｜][\w▁]{{1,30}}[|｜]>"
    r"|<(?:end_of_turn|eos|pad)>|\A<s>|</s>(?=\s{0,9}\Z))"
)
_DELIBERATES = re.compile(
    r"\b(?:okay|alright|hmm|wait|let me|let's|the user|(?:I|we) (?:need|should|think|recall))\b",
    re.IGNORECASE,
)


def strip_thinking(reply: str) -> str:
    """A reply to one of our own prompts without reasoning or template tokens, trimmed.

    A block that was never opened runs from the start, and one that begins a line and is never closed runs
    to the end. The reply ends where its turn does. A tag in quotes or backticks is ordinary text.
    """
    return _cleaned(reply, is_shown=False)


def shown_text(response: str) -> str:
    """What a user saw of a response: it without whole blocks of reasoning or template tokens, trimmed.

    Unlike `strip_thinking`, it does not let a stray tag hide text. A block that was never opened counts only
    where it reads as reasoning and its tag has a line to itself, which is how templates leave it.
    """
    return _cleaned(response, is_shown=True)


def _cleaned(text: str, *, is_shown: bool) -> str:
    kept: list[str] = []
    position = 0
    opened: int | None = None
    for count, tag in enumerate(THINKING_TAG.finditer(text)):
        if not tag["closes"]:
            opened = tag.start() if opened is None else opened
            continue
        if opened is not None:
            kept.append(text[position:opened])
        elif not is_shown or (not count and _ends_reasoning(tag)):
            kept.clear()
        else:
            continue
        position, opened = tag.end(), None
    before = _TOKEN.sub("", text[position:opened])
    is_cut_off = not ("".join(kept) + before if is_shown else before.rpartition("\n")[2]).strip()
    kept.append(before if opened is not None and is_cut_off else text[position:])
    text = "".join(kept)
    # A model that runs on past its turn invents the user's next one.
    ends = (found.start() for found in _TURN_BREAK.finditer(text) if found["next"] or not is_shown)
    return _TOKEN.sub("", text[: next(ends, None)]).strip()


def _ends_reasoning(tag: re.Match[str]) -> bool:
    before = _TOKEN.sub("", tag.string[: tag.start()])
    has_own_line = before.endswith("\n") or not tag.group().startswith("</")
    return not before.strip() or (has_own_line and bool(_DELIBERATES.search(before)))
