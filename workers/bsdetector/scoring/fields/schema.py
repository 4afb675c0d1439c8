"""The JSON Schemas of tools' arguments: their defaults, and whether a call keeps to them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

from pydantic_core import SchemaValidator, core_schema

_MOST_REFERENCES = 8


@dataclass(frozen=True)
class Schema:
    """The schema of one value, and the whole schema that its `$ref` points into. By default it is empty."""

    keywords: dict[str, Any] = field(default_factory=dict)
    root: dict[str, Any] = field(default_factory=dict)

    def of(self, key: str | int) -> "Schema":
        """The schema of the value's property or item. It follows `$ref`, and a union with null."""
        found = self.keywords.get("items") if isinstance(key, int) else self.properties.get(key)
        return _resolved(found, self.root) if self.keywords else self

    @property
    def properties(self) -> dict[str, Any]:
        """The properties that it declares."""
        return _as_dict(self.keywords.get("properties"))

    def listed(self, keyword: str) -> list[Any]:
        """The value of a keyword such as `enum` or `required`; empty if it is not a list."""
        found = self.keywords.get(keyword)
        return found if isinstance(found, list) else []

    def is_default(self, value: Any) -> bool:
        """Whether this value means the same as none. Null does, unless there is a default."""
        default = self.keywords.get("default")
        return bool(value == default) and isinstance(value, bool) == isinstance(default, bool)


def tool_schemas(tools: Sequence[dict[str, Any]]) -> dict[str, Schema]:
    """Each tool's name, with the schema of its arguments. `tools` is in OpenAI chat form."""
    functions = (_as_dict(tool.get("function") or tool.get("custom")) or tool for tool in tools)
    schemas = {str(each["name"]): _as_dict(each.get("parameters")) for each in functions if "name" in each}
    return {name: _resolved(schema, schema) for name, schema in schemas.items()}


def violations(arguments: Any, schema: Schema) -> list[tuple[str | int, ...]]:
    """The places in a call's arguments that break the schema. A missing argument is its parent's fault.

    A keyword that is malformed, or that refers to another document, is not checked. Nothing is fetched.
    """
    try:
        return [tuple(error.absolute_path) for error in _validator()(schema.root).iter_errors(arguments)]
    except (RecursionError, AttributeError, TypeError):
        return []


@cache
def _validator() -> Callable[[Any], Any]:
    from jsonschema import Draft202012Validator, ValidationError, validators
    from referencing import Registry

    def leniently(check: Callable[..., Any], *arguments: Any) -> Iterator[Any]:
        with suppress(Exception):
            yield from check(*arguments) or ()

    def match(_: Any, pattern: str, instance: Any, __: Any) -> Iterator[Exception]:
        # Only Rust's expressions know Unicode's classes, and only Python's can look around.
        engine: Any = "rust-regex" if r"\p" in pattern else "python-re"
        text = core_schema.str_schema(pattern=pattern, regex_engine=engine)
        if isinstance(instance, str) and not SchemaValidator(text).isinstance_python(instance):
            yield ValidationError("it does not match the pattern")

    checks = dict(Draft202012Validator.VALIDATORS) | {"pattern": match}
    lenient = {name: partial(leniently, check) for name, check in checks.items()}
    validator: Any = validators.create(Draft202012Validator.META_SCHEMA, lenient)
    return partial(validator, registry=Registry())


def _resolved(schema: Any, root: dict[str, Any]) -> Schema:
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
    return Schema(keywords, root)


def _as_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
