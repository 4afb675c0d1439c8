import json
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nli_onnx import DEFAULT_CHECKER, Batcher, Check, Checker, Engine, NliError, Passage, resolve_checker
from nli_onnx.checker.premises import Context
from nli_onnx.checker.windows import LONGEST_WINDOW, cut
from nli_onnx.tokenizer import Tokenizer

SOURCE = "The ferry leaves Oban at 9:40. A ticket costs £18, and bicycles travel free."
FILLER = " ".join(f"Crate {n} holds green apples from the coast." for n in range(300))


@pytest.fixture(scope="module")
def tokenizer(checker_folder):
    return Tokenizer(checker_folder / "tokenizer.json")


def premise(tokenizer, passages, claim, room=120):
    ids = Context(passages, cache(tokenizer.encode)).premise([claim], room)
    assert len(ids) <= room
    return tokenizer._tokenizer.decode(ids)


def test_each_claim_of_one_window_gets_its_own_finding(checker):
    check = Check.of([SOURCE], "Happy to help! The ferry sails at 9:40. A ticket costs £25. Bikes go free.")
    (plan,) = checker.plan([check])
    (findings,) = checker.predict([check])
    assert len(plan.windows) == 1
    assert [each.entailment > 0.5 for each in findings] == [True, True, False, True]
    assert [check.text[slice(*mark)] for mark in findings[2].marks] == ["£25"]
    assert findings[2].evidence == "A ticket costs £18, and bicycles travel free."


async def test_a_finding_does_not_depend_on_its_batch(checker):
    checks = [
        Check.of([SOURCE], text) for text in ("It costs £18.", "It leaves at 10:40. Bicycles cost £4 each.")
    ]
    windows = [plan.windows[0] for plan in checker.plan(checks)]
    for together, window in zip(checker.run(windows), windows, strict=True):
        np.testing.assert_allclose(together, checker.run([window])[0], atol=0.3)
    async with Batcher(checker) as batcher:
        assert [len(each) for each in await batcher.predict(checks)] == [1, 2]


def test_a_longer_context_costs_no_more_windows(checker):
    response = "The ferry leaves at 9:40. " * 30
    short, long = checker.plan([Check.of([FILLER[:size], SOURCE], response) for size in (5000, None)])
    assert len(short.windows) == len(long.windows) == 3


def test_a_long_context_gives_the_question_and_what_bears_on_the_claim(tokenizer):
    passages = [Passage(f"{FILLER} {SOURCE} {FILLER}"), Passage("When does it go?", "user")]
    read = premise(tokenizer, passages, "The ferry is at 9:40.")
    assert "The ferry leaves Oban at 9:40." in read and read.endswith("user: When does it go?")


def test_a_row_comes_with_its_header_and_a_result_with_its_call(tokenizer):
    rows = "".join(f"| Plan{n} | ${n} |\n" for n in range(200))
    assert "| Tier | Fee |" in premise(
        tokenizer, [Passage(f"{FILLER}\n| Tier | Fee |\n{rows}")], "Plan150 is $150."
    )
    result = json.dumps([{"sku": f"A{n}", "town": "Zürich" if n == 150 else "Bern"} for n in range(200)])
    read = premise(tokenizer, [Passage("stock()", "call"), Passage(result, "tool")], "A150 is there.")
    assert "call: stock()" in read and "A150 , town : Zürich" in read


def test_an_empty_result_is_read(tokenizer):
    assert premise(tokenizer, [Passage("find()", "call"), Passage("[]", "tool")], "None.").endswith(
        "tool: []"
    )


TEXT = st.lists(
    st.sampled_from(
        [
            "Oban",
            " 9:40",
            ". ",
            "\n- ",
            "\n| ",
            "[SEP]",
            "[CLS]",
            "\ud800",
            "龘" * 150,
            "﷽" * 30,
            FILLER[:700],
            ":",
        ]
    ),
    max_size=25,
).map("".join)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(TEXT, max_size=3), TEXT)
def test_every_token_of_every_claim_is_judged_once_in_a_window_that_fits(tokenizer, passages, text):
    check = Check.of(passages, text)
    (sep,), judged = tokenizer.template.end, [[] for _ in check.claims]
    for window, places in cut(check, tokenizer, 512)[0]:
        read = window[window.index(sep) :]
        assert len(window) <= LONGEST_WINDOW and len(read) == places[-1].rows.stop
        for place in places:
            *ids, last = read[place.rows]
            start, end = check.claims[place.claim]
            assert last == sep and all(start <= left <= right <= end for left, right in place.offsets)
            judged[place.claim] += ids
    assert judged == [tokenizer.encode(text[start:end]) for start, end in check.claims]


def test_neither_model_is_taken_for_the_other(nli_folder, checker_folder):
    with pytest.raises(NliError, match=r"holds no checker.*bsdetector export"):
        Checker(nli_folder)
    with pytest.raises(NliError, match="holds no NLI model"):
        Engine(checker_folder)


def test_a_name_that_is_no_checker_is_refused(tmp_path):
    with pytest.raises(NliError, match=f"'typo' is not {DEFAULT_CHECKER}"):
        resolve_checker("typo", cache_dir=tmp_path)
