"""JSON as a tree of fields, with a plan's rules and the tools' defaults applied."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bsdetector.scoring.fields.schema import Schema
from bsdetector.scoring.replies.structured import are_calls, encodable

_DEEPEST = 24
_LONGEST_PATH = 500

Pointers = Sequence[tuple[str, ...]]


@dataclass(eq=False)
class Field:
    """A value at a JSON Pointer. One with no `children` is compared whole."""

    path: str
    name: str
    """Its key, or for an item of a list the list's key."""
    value: Any
    schema: Schema
    children: dict[str, "Field"] = field(default_factory=dict)
    ignored: set[str] = field(default_factory=set)
    """The keys of the children that the plan ignores, whether or not this value has them."""
    is_unordered: bool = False
    is_default: bool = False
    """Whether leaving it out would have meant the same."""
    digest: int = 0
    """Equal for two fields that mean the same."""

    def ignores(self, key: str) -> bool:
        """Whether the plan ignores the child at this key or index."""
        return key in self.ignored or "*" in self.ignored

    def scored_children(self) -> dict[str, "Field"]:
        """The children that the plan does not ignore."""
        return {key: child for key, child in self.children.items() if not self.ignores(key)}

    def leaves(self) -> Iterator["Field"]:
        """The fields at or under this one that have no children and are not ignored."""
        if not self.children:
            yield self
        for child in self.scored_children().values():
            yield from child.leaves()


def read_fields(
    data: Any, tools: Mapping[str, Schema], ignored: Sequence[str] = (), unordered: Sequence[str] = ()
) -> Field:
    """The tree of a JSON value. `ignored` and `unordered` are JSON Pointers, where `*` is any one step.

    For tool calls a pointer may also start at the arguments, and the calls themselves have no order.
    """
    rules = [[tuple(pointer.split("/")[1:]) for pointer in each] for each in (ignored, unordered)]
    if not are_calls(data):
        return _read(Field("", "", data, Schema()), *rules)
    for pointers in rules:
        pointers += [("*", "arguments", *steps) for steps in pointers]
    root = Field("", "", data, Schema(), is_unordered=True, ignored=_ending(rules[0]))
    for place, call in enumerate(data):
        arguments = tools.get(str(call["name"]), Schema())
        schema = Schema({"properties": {"arguments": arguments.keywords}}, arguments.root)
        plain = {"name": call["name"]} | call | ({"arguments": {}} if call["arguments"] in (None, "") else {})
        own = (_under(pointers, str(place)) for pointers in rules)
        root.children[str(place)] = _read(Field(f"/{place}", "", plain, schema), *own)
    return root


def step(key: object) -> str:
    """A key as one step of a JSON Pointer."""
    return encodable(str(key)).replace("~", "~0").replace("/", "~1")


def _read(node: Field, ignored: Pointers, unordered: Pointers) -> Field:
    value = node.value
    if (
        not isinstance(value, dict | list)
        or node.path.count("/") >= _DEEPEST
        or len(node.path) > _LONGEST_PATH
    ):
        node.digest = hash(repr(value) if not isinstance(value, dict | list) else _spelling(value))
        return node
    is_list = isinstance(value, list)
    node.ignored = _ending(ignored)
    node.is_unordered = () in unordered
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        name = step(key)
        child = Field(f"{node.path}/{name}", node.name if is_list else str(key), item, node.schema.of(key))
        child.is_default = key in node.schema.properties and child.schema.is_default(item)
        node.children[name] = _read(child, _under(ignored, name), _under(unordered, name))
    stated = [(key, child.digest) for key, child in node.scored_children().items() if not child.is_default]
    digests = [digest for _, digest in stated]
    in_order = sorted(digests) if node.is_unordered else digests
    node.digest = hash(("list", *in_order) if is_list else ("object", *sorted(stated)))
    return node


def _spelling(value: Any) -> str:
    try:
        return json.dumps(value, sort_keys=True)
    except RecursionError:
        return f"unread {id(value)}"


def _under(pointers: Pointers, key: str) -> Pointers:
    return [steps[1:] for steps in pointers if steps and steps[0] in (key, "*")]


def _ending(pointers: Pointers) -> set[str]:
    return {steps[0] for steps in pointers if len(steps) == 1}
