"""Lists and objects in text, as JSON or as Python, pandas and NumPy print them."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

from bsdetector.inputs.errors import FormatError
from bsdetector.inputs.json_values import embedded_json, parse_json
from bsdetector_schemas.passages import passages_in

NOTHING_FOUND = '{"documents": []}'
"""The one passage of a response whose retriever returned nothing. An empty context says nothing."""

_LONGEST = 1_000_000
_STRING = re.compile(r"""('(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+"|['"].*+)(\s++(?=['"]))?""", re.DOTALL)
_NOT_A_LITERAL = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError, OverflowError, FormatError)


def embedded_data(value: Any) -> Any:
    """The list or object that a string holds. Any other value comes back as it is."""
    value = embedded_json(value)
    if isinstance(value, str) and value.startswith(("{", "[")) and len(value) <= _LONGEST:
        # NumPy prints strings with no commas between them.
        source = _STRING.sub(lambda found: found[1] + ("," if found[2] else ""), value)
        with suppress(*_NOT_A_LITERAL), warnings.catch_warnings(action="ignore"):
            tree = _CallsAsObjects().visit(ast.parse(source, mode="eval"))
            return parse_json(json.dumps(ast.literal_eval(tree)))
    return value


def passages(value: Any, *, records: bool = False) -> list[str]:
    """The distinct texts of `passages_in`, where a list may also be written as text."""
    parsed = embedded_data(value) if isinstance(value, str) and value.lstrip().startswith("[") else value
    return list(dict.fromkeys(passages_in(parsed, records=records)))


def is_empty_result(value: Any) -> bool:
    """Whether a retriever's result is an empty list, alone or in an object. A missing result is not."""
    value = embedded_json(value)
    if isinstance(value, dict):
        return [] in value.values() and not any(
            isinstance(each, list | dict) and each for each in value.values()
        )
    return bool(value == [])


class _CallsAsObjects(ast.NodeTransformer):
    """LangChain prints a document as `Document(name=value)`."""

    def visit_Call(self, node: ast.Call) -> ast.expr:
        if node.args or not node.keywords:
            return node
        names: list[ast.expr | None] = [ast.Constant(each.arg) for each in node.keywords]
        return ast.Dict(names, [self.visit(each.value) for each in node.keywords])
