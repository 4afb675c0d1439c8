"""Changing the strings of JSON data."""

from collections.abc import Callable
from typing import Any


def map_strings(change: Callable[[str], str], value: Any) -> Any:
    """`map_strings(str.upper, {"a": ["b", 1]})` gives `{"a": ["B", 1]}`. Keys stay as they are."""
    if isinstance(value, dict):
        return {name: map_strings(change, each) for name, each in value.items()}
    if isinstance(value, list):
        return [map_strings(change, each) for each in value]
    return change(value) if isinstance(value, str) else value
