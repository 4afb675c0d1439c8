"""Reading SQL into a form that has no aliases, letter case or harmless order."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import sqlglot
from sqlglot import exp

# The parser quotes a statement that it does not know in a warning, and logs must hold no response.
logging.getLogger("sqlglot").setLevel(logging.CRITICAL)

_DIALECTS = ("sqlite", "postgres", "tsql", "bigquery", "snowflake")
_PLAIN_QUERY = re.compile(r"(?!.*(?:<\w+>|\.\.\.|%[s(]))(?:select|with)\s[^;{]*;?", re.IGNORECASE | re.DOTALL)
_STATEMENTS = (exp.Query, exp.DML, exp.DDL, exp.Drop, exp.Alter)
_TRANSPARENT = (exp.Paren, exp.Alias, exp.Where, exp.Having)
_UNORDERED = (exp.EQ, exp.NEQ, exp.And, exp.Or, exp.Mul)
_IMPLIED_JOINS = ("INNER", "OUTER", "CROSS")
_MIRRORED = {"gt": "lt", "gte": "lte"}
_DIFFERENT = 0.25
_COLUMNS_REORDERED = 0.8

Names = dict[tuple[str, str], str]
"""What each alias that is in scope stands for, by its kind and its name."""


class Query:
    """One or more statements. A form is a hash, which is equal for two pieces of SQL that mean the same."""

    def __init__(self, statements: list[exp.Expr]) -> None:
        self.statements = statements
        self.width = len(statements[-1].selects) if isinstance(statements[-1], exp.Query) else 1
        """The number of expressions that its result has."""
        self.pieces: Counter[tuple[str, str]] = Counter()
        """Every table and expression, by its clause and its form."""
        self.tables_of: defaultdict[str, set[str]] = defaultdict(set)
        """The tables that each column is from, each followed by its number within its query."""
        self.qualified: set[tuple[str, str]] = set()
        """The column and the table, where it names both."""
        self._inner_columns: dict[str, str] = {}
        self._unordered_form = ""
        # The first pass finds the columns that several tables have. Any other may leave its table out.
        for _ in range(2):
            self.pieces.clear()
            self._inner_columns.clear()
            self._form = _hashed(*self._forms(statements, "statement", {}))
        if len(statements) > 1 or not isinstance(statements[0], exp.Select):
            self._unordered_form = self._form

    def agreement(self, other: "Query") -> float:
        """1 for the same query. Otherwise it falls with the share of pieces that the two have in common."""
        shared = self.tables_of.keys() & other.tables_of.keys()
        has_same_tables = all(self.tables_of[column] & other.tables_of[column] for column in shared)
        if has_same_tables and self._unordered_form == other._unordered_form:
            return 1 if self._form == other._form else _COLUMNS_REORDERED
        common, every = self.pieces & other.pieces, self.pieces | other.pieces
        return _DIFFERENT * (common.total() / max(every.total(), 1)) ** 2

    def stored_names(self) -> tuple[set[str], set[str], set[str]]:
        """The tables that it reads or changes, the columns that those must have, and the quoted columns."""
        nodes = [node for statement in self.statements for node in statement.walk()]
        tables = [node for node in nodes if isinstance(node, exp.Table)]
        # A table that a statement creates, or that a function gives, has its columns in no schema.
        is_stored = all(isinstance(each, exp.Query | exp.DML) for each in self.statements)
        if not (is_stored and all(table.name for table in tables)):
            return set(), set(), set()
        ctes = {node.alias.lower() for node in nodes if isinstance(node, exp.CTE)}
        aliases = {name.lower() for node in nodes for name in node.alias_column_names}
        aliases |= {node.alias.lower() for node in nodes if isinstance(node, exp.Alias)}
        columns = [node for node in nodes if isinstance(node, exp.Column)]
        quoted = {column.name.lower() for column in columns if column.this.args.get("quoted")}
        return (
            set(map(_name, tables)) - ctes,
            {each.name.lower() for each in columns} - aliases - ctes,
            quoted,
        )

    def _forms(self, nodes: object, clause: str, names: Names) -> list[str]:
        return [self._node(each, clause, names) for each in (nodes if isinstance(nodes, list) else [nodes])]

    def _node(self, node: object, clause: str, names: Names) -> str:
        if isinstance(node, exp.Identifier) or not isinstance(node, exp.Expr):
            return str(getattr(node, "name", node)).lower()
        if isinstance(node, _TRANSPARENT):
            return self._node(node.this, clause, names)
        if isinstance(node, exp.Query | exp.DML):
            names = {key: form for key, form in names.items() if key[0] != "output"}
            for cte in node.args["with_"].expressions if node.args.get("with_") else ():
                names["table", cte.alias.lower()] = "recursion"
                names["table", cte.alias.lower()] = self._derived_table(cte, names)
        if isinstance(node, exp.Select):
            return self._select(node, names)
        if isinstance(node, exp.Update | exp.Delete):
            self._sources([node.this], names)
        form = self._expression(node, clause, names)
        if not isinstance(node, exp.Order | exp.Ordered | exp.Group | exp.Join):
            self.pieces[clause, form] += 1
        return form

    def _expression(self, node: exp.Expr, clause: str, names: Names) -> str:
        is_place = node.is_int and isinstance(node.parent, exp.Group | exp.Ordered)
        is_alias = isinstance(node, exp.Column) and not node.table
        if (is_place or is_alias) and (output := names.get(("output", node.name.lower()))):
            return output
        if isinstance(node, exp.Column):
            name = self._inner_columns.get(node.name.lower(), node.name.lower())
            if table := names.get(("source", node.table.lower()), node.table.lower()):
                self.tables_of[name].add(table)
            if node.table:
                self.qualified.add((name, table.rpartition(" ")[0]))
            return _hashed("column", name, table if len(self.tables_of.get(name, ())) > 1 else "")
        if isinstance(node, exp.Literal):
            return _hashed(str(node.is_string), node.name)
        if isinstance(node, exp.Count) and isinstance(node.this, exp.Star | exp.Literal):
            return _hashed("count")
        if isinstance(node, _UNORDERED):
            operands = (
                node.flatten() if isinstance(node, exp.Connector | exp.Mul) else node.iter_expressions()
            )
            return _hashed(node.key, *sorted(self._forms(list(operands), clause, names)))
        if isinstance(node, exp.GT | exp.GTE | exp.LT | exp.LTE):
            sides = [node.right, node.left] if node.key in _MIRRORED else [node.left, node.right]
            return _hashed(_MIRRORED.get(node.key, node.key), *self._forms(sides, clause, names))
        arrange = sorted if isinstance(node, exp.In | exp.Update | exp.Group) else list
        parts = (_hashed(key, *arrange(self._forms(value, clause, names))) for key, value in _parts(node))
        return _hashed(node.key, *sorted(parts))

    def _derived_table(self, node: exp.Expr, names: Names) -> str:
        """The form of a CTE or a subquery, whose columns are known by what they hold from here on."""
        form = self._node(node.this, "from", names)
        outputs = node.this.selects if isinstance(node.this, exp.Query) else ()
        renamed = [each.alias if each.alias != each.unalias().name else "" for each in outputs]
        for place, name in enumerate(node.alias_column_names or renamed):
            self._inner_columns[name.lower()] = f"{form} {place}"
        return form

    def _sources(self, sources: Iterable[exp.Expr], names: Names) -> list[str]:
        """The forms of a statement's tables, whose aliases it adds to `names`."""
        forms: list[str] = []
        for node in sources:
            if isinstance(node, exp.Table) and node.name and not node.args.get("joins"):
                forms.append(names.get(("table", _name(node)), _name(node)))
            else:
                is_derived = isinstance(node, exp.Subquery)
                forms.append(
                    self._derived_table(node, names) if is_derived else self._node(node, "from", names)
                )
            table = names["source", node.alias_or_name.lower()] = f"{forms[-1]} {forms.count(forms[-1])}"
            names["source", ""] = table if len(forms) == 1 else ""
        self.pieces.update(("from", form) for form in forms)
        return forms

    def _select(self, select: exp.Select, names: Names) -> str:
        parts = dict(_parts(select))
        joins = parts.pop("joins", [])
        tables = self._sources((each.this for each in (parts.pop("from_", None), *joins) if each), names)
        conditions = [parts.pop("where").this] if "where" in parts else []
        if all(dict(_parts(join)).keys() <= {"on"} for join in joins):  # Inner joins have no order.
            conditions += [join.args["on"] for join in joins if join.args.get("on")]
            clauses = {"from": sorted(tables)}
        else:
            clauses = {"from": tables, "joins": self._forms(joins, "where", names)}
        terms = [term for condition in conditions for term in _conjuncts(condition)]
        clauses["where"] = sorted(self._forms(terms, "where", names))
        outputs = self._forms(parts.pop("expressions", []), "select", names)
        for place, (output, form) in enumerate(zip(select.selects, outputs, strict=True), 1):
            names["output", output.alias.lower()] = names["output", str(place)] = form
        clauses |= {key: self._forms(value, key, names) for key, value in parts.items()}
        rest = sorted(_hashed(key, *forms) for key, forms in clauses.items())
        self._unordered_form = _hashed(*rest, *sorted(outputs))
        return _hashed(*rest, *outputs)


def read_query(text: str) -> Query | None:
    """The statements in `text`; None if no dialect parses it, or it is nested too deeply."""
    return _parsed(text)[0]


def is_malformed(text: str) -> bool:
    """Whether it is one plain query, with no placeholders of a template, that no dialect parses."""
    return bool(_PLAIN_QUERY.fullmatch(text.strip())) and _parsed(text)[1]


@lru_cache(maxsize=256)
def _parsed(text: str) -> tuple[Query | None, bool]:
    """The query, and whether it is the text's own fault if there is none."""
    for dialect in _DIALECTS:
        try:
            # The parser backtracks, which takes exponential time on some queries unless its work is bounded.
            parsed = sqlglot.Dialect.get_or_raise(dialect).parse(text, max_nodes=2 * len(text))
            statements = [each for each in parsed if each and not isinstance(each, exp.Semicolon)]
            if statements and all(isinstance(each, _STATEMENTS) for each in statements):
                return Query(statements), False
        except Exception as error:  # On malformed input the parser also raises built-in errors.
            if isinstance(error, RecursionError | MemoryError) or str(error).startswith("Maximum "):
                return None, False
    return None, True


def _hashed(*parts: str) -> str:
    return str(hash(parts))


def _name(table: exp.Table) -> str:
    return ".".join(part.name.lower() for part in table.parts)


def _parts(node: exp.Expr) -> Iterator[tuple[str, Any]]:
    """A node's arguments, without those that say nothing and those that are read as names."""
    is_join = isinstance(node, exp.Join)
    for key, value in node.args.items():
        is_implied = is_join and (key == "this" or (key == "kind" and node.text(key) in _IMPLIED_JOINS))
        if value not in (None, False, []) and key not in ("alias", "with_") and not is_implied:
            yield key, value


def _conjuncts(condition: exp.Expr) -> list[exp.Expr]:
    condition = condition.unnest() if isinstance(condition, exp.Paren) else condition
    if isinstance(condition, exp.And):
        return [term for operand in condition.flatten() for term in _conjuncts(operand)]
    return [] if condition == exp.true() else [condition]
