"""Reading Python as the tokens of its syntax tree, without its own names, comments or annotations."""

import ast
import re
import textwrap
import warnings
from contextlib import suppress
from itertools import filterfalse

_LONGEST_PROGRAM = 100_000
_FILE = "<response>"
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_NAME_KEYS = {ast.Name: "id", ast.arg: "arg"} | dict.fromkeys((*_DEFINITIONS, ast.ExceptHandler), "name")
_SPACED_TOKEN = re.compile(r"\s*(?:\$?\w+|\S)")

# The parser warns of such things as a bad escape in a string, which are no concern of the operator's.
warnings.filterwarnings("ignore", module=_FILE)


def parse_python(code: str) -> ast.Module | None:
    """The syntax tree, or None if the code is not valid Python or is too large. Nothing is run."""
    # The body of a function loses its first line's indentation when a reply is trimmed.
    first, _, rest = code.lstrip().partition("\n")
    for text in (code, f"{first}\n{textwrap.dedent(rest)}") if len(code) <= _LONGEST_PROGRAM else ():
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError, SystemError):
            return ast.parse(textwrap.dedent(text), _FILE)
    return None


def python_tokens(code: str) -> tuple[list[str], list[str]] | None:
    """The tokens up to the last definition, and those of the examples after it; None if it does not parse.

    The tree is written out in one layout, with `$` and a number for each name that the code binds.
    """
    if tree := parse_python(code):
        with suppress(RecursionError, ValueError):
            _anonymise(tree)
            ends = [end for end, statement in enumerate(tree.body, 1) if isinstance(statement, _DEFINITIONS)]
            end = max(ends, default=len(tree.body))
            return _tokens(tree.body[:end]), _tokens(tree.body[end:])
    return None


def _tokens(statements: list[ast.stmt]) -> list[str]:
    return _SPACED_TOKEN.findall(ast.unparse(ast.Module(statements, [])))


def _anonymise(tree: ast.Module) -> None:
    """Numbers the names that the code binds, in order, and drops docstrings and annotations."""
    nodes = [node for statement in tree.body for node in ast.walk(statement)]
    named = [(node, key) for node in nodes if (key := _NAME_KEYS.get(type(node))) and getattr(node, key)]
    bound = (vars(node)[key] for node, key in named if not isinstance(vars(node).get("ctx"), ast.Load))
    spellings = {name: f"${number}" for number, name in enumerate(dict.fromkeys(bound))}
    for node, key in named:
        setattr(node, key, spellings.get(getattr(node, key), getattr(node, key)))
    for node in (tree, *nodes):
        for key, value in ast.iter_fields(node):
            if key in ("annotation", "returns"):
                setattr(node, key, ast.Name("") if isinstance(node, ast.AnnAssign) else None)
            elif key == "body" and isinstance(value, list):
                value[:] = filterfalse(_says_nothing, value)


def _says_nothing(node: ast.AST) -> bool:
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_docstring or (isinstance(node, ast.ImportFrom) and node.module in ("typing", "__future__"))
