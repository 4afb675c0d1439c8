from pathlib import Path

import pytest

from bsdetector.scoring.programs.source import code_in
from tests.support.scoring import FixedNli
from tests.support.structured import score

PYTHON = """def total(prices, limit):
    answer = 0
    for price in prices[1:]:
        if price < limit:
            answer += max(price, 1)
    return answer"""
RENAMED = '''from typing import List

def add_up(xs: List[int], cap: int) -> int:
    """Adds the cheap ones."""
    s = 0  # so far
    for x in xs[ 1: ]:
        if (x < cap): s += max(x,
                               1)
    return s

print(add_up([1, 2], 3))'''
SCRIPT = """function total(prices) {
  let sum = 0;
  for (const p of prices) { sum += Math.max(p, 1); }
  return sum + 'kr';
}"""
C = "#include <stdio.h>\nint twice(int n) {\n  return abs(n) * 2;\n}"
GO = "func half(n int) int {\n\tm := n / 2\n\treturn m\n}"


def fenced(language, code):
    return f"```{language}\n{code}\n```"


SAME = [
    (PYTHON, RENAMED),
    (fenced("py", PYTHON), f"Here you are:\n\n{fenced('python', RENAMED)}\n\nIt adds the cheap ones."),
    ("def f(a): return a\ndef g(a): return -a", "def f(x): return x\ndef g(x): return -x"),
    ("n = 0\n    for c in s:\n        n += 1\n    return n", "k = 0\nfor d in s:\n  k += 1\nreturn k"),
    (
        SCRIPT,
        '// Adds.\nfunction add(xs){\nlet s=0\nfor(const x of xs){s+=Math.max(x,1)}\nreturn s+"kr";\n}',
    ),
    (fenced("c", C), fenced("c", "#include <stdio.h>\n/* Doubles. */\nint dbl(int x)\n{ return abs(x)*2; }")),
    (fenced("go", GO), fenced("go", "func h(value int) int { result := value/2; return result } // half")),
    (fenced("bash", "ls -l /tmp"), fenced("sh", "# list\nls  -l /tmp")),
]
CHANGES = [
    ("python", PYTHON, [("<", "<="), ("max", "min"), ("1:", ":1"), ("= 0", "= 1"), ("if ", "if not ")]),
    ("python", PYTHON, [("price < limit", "limit < price"), ("    return", "        return")]),
    ("js", SCRIPT, [("+=", "-="), ("max", "min"), ("kr", "KR"), (" of ", " in ")]),
    ("c", C, [("abs", "labs"), ("* 2", "* 3"), ("int n", "long n"), ("stdio", "math")]),
    ("go", GO, [("/", "%"), ("return m", "return n")]),
    ("bash", "rm -r build", [("rm", "ls"), ("build", "src")]),
    ("yaml", "a:\n  b: 1\nc: 2", [("c: 2", "  c: 2"), ("b:", "d:")]),
]


@pytest.mark.parametrize(("one", "other"), SAME)
async def test_names_comments_and_layout_make_no_difference(one, other):
    for response, sample in ((one, f"Let me see.\nFinal answer:\n{other}"), (other, one)):
        result = await score(response, [sample])
        assert result.samples[0].match and result.confidence > 0.98


@pytest.mark.parametrize(
    ("language", "code", "change"),
    [(*program, change) for *program, changes in CHANGES for change in changes],
)
async def test_one_detail_that_every_sample_has_otherwise_alerts(language, code, change):
    samples = [fenced(language, code)] * 2
    assert (await score(fenced(language, code.replace(*change)), samples, reflections=["Verdict: A"])).alert


async def test_samples_that_vary_a_little_among_themselves_do_not_alert():
    samples = [PYTHON.replace("max(price, 1)", other) for other in ("price or 1", "max(1, price)")]
    assert not (await score(PYTHON, samples)).alert


async def test_a_sample_whose_code_is_in_its_reasoning_counts_and_a_refusal_does_not():
    samples = [f"{fenced('python', PYTHON)}\nFinal answer: see above.", "I can't help with that."]
    assert [each.agreement for each in (await score(PYTHON, samples)).samples] == [1, 0]


async def test_code_is_never_run():
    code = "import pathlib\npathlib.Path('ran').touch()"
    result = await score(code, [code], context=["The library has a class for paths."], nli=FixedNli(0, 1))
    assert list(result.signals) == ["consistency", "grounding"] and not Path("ran").exists()


@pytest.mark.parametrize(
    "text",
    [
        "Select the file from the menu.",
        "Select File > Open from the menu",
        "select a seat from the map",
        "import taxes",
        "x = 5",
        'Action: Answer("C")',
        "f(x) = \\frac{1}{x}",
        "First, mix the flour;\nthen add the eggs;\nthen bake.",
        fenced("text", "Roses are red"),
        "Operators have a long history. " * 20 + "\n" + fenced("python", "x = 1"),
    ],
)
def test_prose_and_maths_are_not_code(text):
    assert code_in(text) == []


@pytest.mark.parametrize(
    "body", ["(" * 300 + "{}" + ")" * 300, "1+" * 3500 + "{}", "0x" + "f" * 5000 + "{}"], ids=len
)
async def test_code_that_is_too_deep_to_parse_is_still_compared(body):
    first, second = (fenced("python", f"x = {body.format(n)}") for n in (1, 2))
    assert [each.match for each in (await score(first, [first, second])).samples] == [True, False]
