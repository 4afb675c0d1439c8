"""Paths into a record, such as `req.turns[-1].text`."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from bsdetector.inputs.json_values import Object, as_object, embedded_json

_BRACKETS = re.compile(r"\[(-?[0-9]+)\]")


def plain_name(name: str) -> str:
    """A name without regard to case, or to the spaces that people write for underscores."""
    return "_".join(name.lower().split())


@lru_cache(maxsize=1024)
def path_steps(path: str) -> Sequence[str]:
    """The steps of `a.b.0.c`, which may also be written `$.a.b[0].c`."""
    return _BRACKETS.sub(r".\1", path.removeprefix("$.")).split(".")


def first_at(value: Any, paths: str) -> Any:
    """The first value other than an empty list or object at one of `paths`, which spaces separate."""
    found = (follow(value, path) for path in paths.split())
    return next((each for each in found if each not in (None, [], {})), None)


def follow(value: Any, path: str) -> Any:
    """The value at a path, which goes through objects, arrays and JSON in strings; None if there is none."""
    steps = path_steps(path)
    while steps and value is not None:
        value = embedded_json(value)
        if isinstance(value, list) and steps[0].removeprefix("-").isdecimal():
            index = int(steps[0])
            value, steps = value[index] if -len(value) <= index < len(value) else None, steps[1:]
        else:
            value, steps = _member(as_object(value), steps)
    return value


def _member(source: Object, steps: Sequence[str]) -> tuple[Any, Sequence[str]]:
    """The member that the first steps name, and the steps left. A name may itself have dots in it."""
    for spelling in (str, plain_name):
        members = source if spelling is str else {spelling(name): value for name, value in source.items()}
        for length in range(len(steps), 0, -1):
            if (name := spelling(".".join(steps[:length]))) in members:
                return members[name], steps[length:]
    return None, []
