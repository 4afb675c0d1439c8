import logging

import pytest

from tests.support.structured import score

JOIN = "SELECT u.name FROM users u JOIN orders o ON o.user_id = u.id WHERE o.total > 5 AND u.age < 30"
TOP = "SELECT city, COUNT(*) AS n FROM users GROUP BY city ORDER BY n DESC LIMIT 3"
CTE = "WITH {0} AS (SELECT id, SUM(total) AS {1} FROM orders GROUP BY id) SELECT MAX({0}.{1}) FROM {0}"
SELF = "SELECT {}.name FROM staff a JOIN staff b ON a.boss = b.id"
SAME = [
    (
        JOIN,
        "select name from Orders inner join Users on (Users.id = user_id) where 30 > age and total > 5;",
    ),
    (
        JOIN,
        "SELECT x.name n FROM users AS x, orders y WHERE y.total > 5 AND x.age < 30 AND x.id = y.user_id",
    ),
    (JOIN, f"Here is the query:\n```sql\n-- young buyers\n{JOIN};\n```\nIt joins the two tables."),
    (JOIN, f"The query is: {JOIN}; It joins the two tables."),
    (JOIN, f"Use `{JOIN}` for that."),
    (TOP, 'SELECT `city`, count(1) FROM "users" GROUP BY 1 ORDER BY COUNT(*) DESC LIMIT 3'),
    (CTE.format("a", "s"), CTE.format("spend", "amount")),
    (
        "SELECT a FROM t WHERE b IN (1, 2) OR c != 3 ORDER BY a",
        "SELECT a FROM t WHERE 3 <> c OR b IN (2, 1) ORDER BY a ASC",
    ),
    ("SELECT a FROM t LEFT JOIN u ON t.i = u.i", "SELECT a FROM t LEFT OUTER JOIN u ON u.i = t.i"),
    ("UPDATE t SET a = 1, b = 2 WHERE c = 3", "update T set B = 2, A = 1 where T.C = 3"),
]
DIFFERENT = [
    *(
        (JOIN, JOIN.replace(*change))
        for change in [("> 5", ">= 5"), ("> 5", "< 5"), ("30", "31"), ("AND", "OR")]
    ),
    *(
        (JOIN, JOIN.replace(*change))
        for change in [("JOIN", "LEFT JOIN"), ("u.name", "o.name"), ("T u", "T DISTINCT u")]
    ),
    *(
        (TOP, TOP.replace(*change))
        for change in [("DESC", "ASC"), ("3", "5"), ("*", "age"), ("COUNT(*)", "SUM(age)")]
    ),
    (SELF.format("a"), SELF.format("b")),
    ("SELECT a FROM t WHERE b = 'Oslo'", "SELECT a FROM t WHERE b = 'oslo'"),
    ("SELECT a FROM t WHERE b IS NULL", "SELECT a FROM t WHERE b IS NOT NULL"),
    ("SELECT a FROM t WHERE b LIKE 'x'", "SELECT a FROM t WHERE b NOT LIKE 'x'"),
    ("SELECT a / 2 FROM t", "SELECT a / 2.0 FROM t"),
    ("SELECT a - b FROM t", "SELECT b - a FROM t"),
    ("SELECT (a + b) * c FROM t", "SELECT a + b * c FROM t"),
    ("SELECT a FROM t ORDER BY a, b", "SELECT a FROM t ORDER BY b, a"),
    ("SELECT a FROM t LEFT JOIN u ON t.i = u.i", "SELECT a FROM u LEFT JOIN t ON t.i = u.i"),
    ("SELECT a FROM t UNION SELECT a FROM u", "SELECT a FROM t UNION ALL SELECT a FROM u"),
    ("SELECT a FROM t EXCEPT SELECT a FROM u", "SELECT a FROM u EXCEPT SELECT a FROM t"),
    ("DELETE FROM t WHERE id = 1", "DELETE FROM t"),
    ("INSERT INTO t (a, b) VALUES (1, 2)", "INSERT INTO t (a, b) VALUES (2, 1)"),
    (JOIN, f"{JOIN}; DROP TABLE users"),
]
SCHEMAS = [
    "users(id, name, age)\norders(id, user_id, total)",
    'CREATE TABLE users (\n  id INT,\n  "name" VARCHAR(20),\n  age INT\n);\n'
    "CREATE TABLE orders (id INT, user_id INT, total REAL);",
]


def shown(schema):
    return [{"role": "system", "content": schema}, {"role": "user", "content": "Who are the young buyers?"}]


@pytest.mark.parametrize(("one", "other"), SAME)
async def test_aliases_case_and_harmless_order_make_no_difference(one, other):
    assert (await score(one, [f"Let me see.\nFinal answer: {other}"])).confidence == 1
    assert (await score(other, [one])).confidence == 1


@pytest.mark.parametrize(("one", "other"), DIFFERENT)
async def test_one_change_of_meaning_alerts(one, other):
    assert (await score(one, [other], reflections=["Verdict: A"])).alert
    assert (await score(other, [one])).alert


async def test_a_draft_in_a_sample_does_not_count():
    sample = f"A first try:\n```sql\n{TOP}\n```\nOr rather:\n```sql\n{JOIN}\n```"
    assert (await score(JOIN, [sample])).confidence == 1


async def test_columns_in_another_order_are_no_match_and_no_alert():
    result = await score("SELECT a, b FROM t", ["SELECT b, a FROM t"])
    assert not result.alert and not result.samples[0].match


async def test_a_query_with_more_clauses_in_common_agrees_more():
    result = await score(JOIN, [JOIN.replace("30", "31"), "SELECT name FROM users", "I cannot tell."])
    near, far, none = (sample.agreement for sample in result.samples)
    assert near > far > none == 0


@pytest.mark.parametrize("schema", SCHEMAS)
async def test_names_are_checked_against_the_schema_in_the_conversation(schema):
    for right in (
        JOIN,
        CTE.format("a", "s"),
        "SELECT name AS users FROM users",
        "SELECT name FROM sqlite_master",
    ):
        assert not (await score(right, messages=shown(schema))).alert
    for change in [("u.name", "u.email"), ("o.total", "u.total"), ("orders", "sales")]:
        wrong = JOIN.replace(*change)
        result = await score(wrong, [wrong], messages=shown(schema))
        assert result.alert and "unknown_sql_name" in result.flags
    assert (await score(JOIN, [JOIN.replace("30", "31")], messages=shown(schema))).alert


@pytest.mark.parametrize("text", ["You write SQL for a shop with users.", "users(id, name, ...)"])
async def test_with_no_whole_schema_names_are_not_checked(text):
    assert (await score(JOIN, [JOIN], messages=shown(text))).signals == {"consistency": 1}


async def test_a_query_that_does_not_parse_alerts_but_a_template_does_not(caplog):
    caplog.set_level(logging.DEBUG)
    broken, template = "SELECT a FROM t WHERE School Type = 1", "SELECT a FROM {{ ref('t') }} WHERE b = <day>"
    result = await score(broken, [broken])
    assert result.alert and "invalid_sql" in result.flags
    assert not (await score(template, [template.lower()])).alert
    await score("```sql\nVACUUM secret\n```", ["VACUUM secret"])
    assert "secret" not in caplog.text


@pytest.mark.parametrize(
    "query",
    [
        "SELECT " + "(" * 300 + "{}" + ")" * 300 + " FROM t",
        "SELECT " + "a - " * 700 + "{} FROM t",
        "SELECT {} FROM t" + " JOIN u" * 60,
    ],
    ids=["nested", "chained", "backtracking"],
)
async def test_a_query_past_the_limits_is_compared_by_its_tokens(query):
    first, second = (f"```sql\n{query.format(n)}\n```" for n in (1, 2))
    result = await score(first, [first, second])
    assert [sample.agreement > 0.5 for sample in result.samples] == [True, False] and not result.flags
