"""The JSON Schemas of tools' arguments: their defaults, and whether a call keeps to them."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any

from pydantic_core import SchemaError, SchemaValidator, core_schema

_MOST_REFERENCES = 8


@dataclass(frozen=True)
class Schema:
    """The schema of one value, and the whole schema that its `$ref` points into. By default it is empty."""

    keywords: dict[str, Any] = field(default_factory=dict)
    root: dict[str, Any] = field(default_factory=dict)

    def of(self, key: str | int) -> "Schema":
        """The schema of the value's property or item. It follows `$ref`, and a union with null."""
        if not self.keywords:
            return self
        found = self.keywords.get("items") if isinstance(key, int) else self.properties.get(key)
        return Schema(_resolved(found, self.root), self.root)

    @property
    def properties(self) -> dict[str, Any]:
        """The properties that it declares."""
        return _as_dict(self.keywords.get("properties"))

    def listed(self, keyword: str) -> list[Any]:
        """The value of a keyword such as `enum` or `required`; empty if it is not a list."""
        found = self.keywords.get(keyword)
        return found if isinstance(found, list) else []

    def is_default(self, key: str, value: Any) -> bool:
        """Whether a property with this value means the same as none. Null does, unless there is a default."""
        if key not in self.properties:
            return False
        default = self.of(key).keywords.get("default")
        return bool(value == default) and isinstance(value, bool) == isinstance(default, bool)


def tool_schemas(tools: Sequence[dict[str, Any]]) -> dict[str, Schema]:
    """Each tool's name, with the schema of its arguments. `tools` is in OpenAI chat form."""
    functions = (_as_dict(tool.get("function") or tool.get("custom")) or tool for tool in tools)
    parameters = {each["name"]: _as_dict(each.get("parameters")) for each in functions if _has_name(each)}
    return {name: Schema(_resolved(schema, schema), schema) for name, schema in parameters.items()}


def violations(arguments: Any, schema: Schema) -> list[tuple[str | int, ...]]:
    """The places in a call's arguments that break the schema. A missing argument is its parent's fault.

    A keyword that is malformed, or that refers to another document, is not checked. Nothing is fetched.
    """
    from referencing import Registry

    try:
        # A schema that names its draft would go to that draft's validator, which stops at a bad keyword.
        plain = json.loads(json.dumps(schema.root), object_hook=_without_draft)
        errors = _validator()(plain, registry=Registry()).iter_errors(arguments)
        return [tuple(error.absolute_path) for error in errors]
    except (RecursionError, AttributeError, TypeError):
        return []


@cache
def _validator() -> Any:
    from jsonschema import Draft202012Validator, validators

    checks = dict(Draft202012Validator.VALIDATORS) | {"pattern": _pattern}
    lenient = {name: _lenient(check) for name, check in checks.items()}
    return validators.create(Draft202012Validator.META_SCHEMA, lenient)


def _lenient(check: Callable[..., Any]) -> Callable[..., Iterator[Any]]:
    """The check of one keyword, which finds nothing if the keyword is malformed."""

    def run(*arguments: Any) -> Iterator[Any]:
        with suppress(Exception):
            yield from check(*arguments) or ()

    return run


def _pattern(_: Any, pattern: str, instance: Any, __: Any) -> Iterator[Exception]:
    from jsonschema import ValidationError

    if isinstance(instance, str) and not _matcher(pattern).isinstance_python(instance):
        yield ValidationError("it does not match the pattern")


@lru_cache(maxsize=64)
def _matcher(pattern: str) -> SchemaValidator:
    """Rust's expressions take linear time, and know Unicode's classes. Only Python's can look around."""
    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern))
    except SchemaError:
        return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="python-re"))


def _without_draft(keywords: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in keywords.items() if name != "$schema"}


def _resolved(schema: Any, root: dict[str, Any]) -> dict[str, Any]:
    keywords = dict(_as_dict(schema))
    for _ in range(_MOST_REFERENCES):
        reference = keywords.pop("$ref", None)
        union = keywords.pop("anyOf", None) or keywords.pop("oneOf", None) or keywords.pop("allOf", None)
        members = [each for each in union if each != {"type": "null"}] if isinstance(union, list) else []
        if isinstance(reference, str) and reference.startswith("#"):
            target = root
            for name in reference.split("/")[1:]:
                target = _as_dict(target.get(name))
            keywords = target | keywords
        elif len(members) == 1:
            keywords = _as_dict(members[0]) | keywords
        else:
            break
    return keywords


def _has_name(function: dict[str, Any]) -> bool:
    return isinstance(function.get("name"), str)


def _as_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
