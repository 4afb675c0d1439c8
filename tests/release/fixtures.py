"""Reading what the releases wrote. Add a folder for a new release, and never edit an old one."""

import json
from pathlib import Path

import pytest

FIRST = Path(__file__).parent / "v0_1_0"
"""Commit f0d3671. It also holds that release's models and JSON Schemas, as its subscribers have them."""
SECOND = Path(__file__).parent / "v543e8f9"

each_release = pytest.mark.parametrize("release", [FIRST, SECOND], ids=lambda folder: folder.name)


def lines_of(path):
    """The JSON values in a JSON Lines file."""
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def holds(new, old):
    """Whether `new` has every value of `old` in the same place. It may have more fields."""
    if isinstance(old, dict):
        return isinstance(new, dict) and all(name in new and holds(new[name], old[name]) for name in old)
    if isinstance(old, list):
        return isinstance(new, list) and len(new) == len(old) and all(map(holds, new, old))
    return new == old
