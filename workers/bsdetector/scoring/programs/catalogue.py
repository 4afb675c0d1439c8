"""Checking a query's tables and columns against the database schema that a conversation shows."""

import re
from collections import defaultdict
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bsdetector.scoring.programs.sql import Query

_DECLARATION = re.compile(
    r"""(?:(?P<created>create\ table\ (?:if\ not\ exists\ )?(?:\S{1,60}\.)?["`\[]?)
        | ^[-*\#\ \t]{0,9}(?:table:?\ )?`? | (?<=[:,;]\ )(?=\w+\())
    (?P<table>\w+)["`\]]?\s{0,9} \((?P<columns>(?:[^()]++|\((?:[^()]++|\([^()]*+\))*+\))*+)\)""",
    re.MULTILINE | re.VERBOSE,
)
_WORD = re.compile(r"\w+")
_TYPES = {"integer", "int", "text", "varchar", "real", "date", "numeric", "serial"}
_CATALOGUES = ("information_schema", "pg_", "sqlite_", "sys.")
# A parser that does not know the dialect takes these for columns.
_DATE_PARTS = {"year", "quarter", "month", "week", "day", "hour", "minute", "second"}
_BUILT_IN = {"rowid", "rownum", "sysdate", *_DATE_PARTS}


def fits_schema(query: "Query", conversation: str) -> bool | None:
    """Whether the schema has the query's tables and columns; None if the conversation shows no schema.

    A schema lists each table's columns in brackets, as `CREATE TABLE users (id INT)` or `users(id, name)`.
    """
    tables, columns, quoted = query.stored_names()
    used = {table.rpartition(".")[2] for table in tables} - {"dual"}
    text = conversation.lower()
    declared = _declared_tables(text, used)
    if not declared or not used or any(table.startswith(_CATALOGUES) for table in tables):
        return None
    mentioned = _words(text)
    # A quoted word may be a value, and a table may be described in some other way.
    known = set().union(*(declared.get(table, mentioned) for table in used), _BUILT_IN)
    known |= _words(*quoted) & mentioned
    owners = ((column, table.rpartition(".")[2]) for column, table in query.qualified if column in columns)
    is_owned = all(_words(column) - _BUILT_IN <= declared.get(table, known) for column, table in owners)
    return _words(*used) <= mentioned and _words(*columns) <= known and is_owned


def _declared_tables(text: str, used: set[str]) -> dict[str, set[str]]:
    """The words in each table's list of columns. It is empty if a list says that it is not complete."""
    tables: defaultdict[str, set[str]] = defaultdict(set)
    for found in _DECLARATION.finditer(text):
        table, columns = found["table"], found["columns"]
        has_types = _TYPES & _words(columns.strip().partition(" ")[2])
        if found["created"] or has_types or (table in used and "," in columns):
            if columns.rstrip().endswith(("...", "…", " etc", " etc.")):
                return {}
            tables[table] |= _words(columns)
    return tables


def _words(*texts: str) -> set[str]:
    return set(_WORD.findall(" ".join(texts)))
