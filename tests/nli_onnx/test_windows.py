"""Planning, with one token for each character that is not a space."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nli_onnx.differences import differing_passages
from nli_onnx.windows import MAX_TOKENS_PER_PAIR, MAX_TOKENS_PER_REQUEST, PairPlan, Planner, Template

CLS, SEP = -1, -2
TEMPLATE = Template((CLS,), (SEP,), (SEP,))
ONE, TWO, THREE = "The shop is near.", "It opens at nine.", "Bread is cheap there."


def encode(text):
    return [ord(character) for character in text if not character.isspace()]


def plan(premise, hypothesis, max_tokens=64):
    return Planner(encode, TEMPLATE, max_tokens).plan([(premise, hypothesis)])[0]


def sides(window):
    middle = window.index(SEP)
    return window[1:middle], window[middle + 1 : -1]


def texts(alphabet):
    return st.lists(st.text(alphabet, max_size=90), max_size=12).map(" ".join)


def test_a_pair_is_whole_up_to_the_last_token_that_fits():
    assert plan("a" * 30, "b" * 31) == PairPlan(((CLS, *[97] * 30, SEP, *[98] * 31, SEP),))
    assert plan("a" * 31, "b" * 31).windowed


@settings(derandomize=True, deadline=None)
@given(texts("ab. \n"), texts("ab. \n"), st.integers(1, 40))
def test_windows_fit_the_model_and_the_limit(premise, hypothesis, repeats):
    windows = plan(premise * repeats, hypothesis).windows
    assert 0 < sum(map(len, windows)) <= MAX_TOKENS_PER_PAIR
    assert max(map(len, windows)) <= 64


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 600), max_size=4), st.lists(st.integers(1, 600), max_size=4))
def test_text_that_differs_is_read_unless_the_plan_says_otherwise(first_lengths, second_lengths):
    characters = map(chr, range(0x4E00, 0x9000))
    texts = [
        ". ".join("".join(next(characters) for _ in range(length)) for length in lengths)
        for lengths in (first_lengths, second_lengths)
    ]
    result = plan(*texts, max_tokens=512)
    read = [{token for window in result.windows for token in sides(window)[side]} for side in (0, 1)]
    assert (read == [set(encode(text)) for text in texts]) != result.truncated


def test_over_the_limit_the_start_and_the_end_are_kept():
    result = plan("S" + "a" * 9000 + "E", "T" + "b" * 9000 + "F", max_tokens=512)
    assert [side[0] for side in sides(result.windows[0])] == encode("ST")
    assert [side[-1] for side in sides(result.windows[-1])] == encode("EF")


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (f"{ONE} {TWO} {THREE}", f"{ONE} It is shut. {THREE}", [([TWO], ["It is shut."])]),
        (f"{ONE} {THREE}", f"{ONE} {TWO} {THREE}", [([ONE], [ONE, TWO])]),
        (f"{ONE} {TWO}", TWO, [([ONE, TWO], [TWO])]),
        (f"{ONE} {TWO}", f"{ONE}  {TWO}", [([TWO], [TWO])]),
        ("It is 3.5 m.\nYes", "It is 3.7 m.\nYes", [(["It is 3.5 m."], ["It is 3.7 m."])]),
        ("Ann\nyes\nx\nBob\nno", "Ann\nno\nx\nBob\nyes", [(["yes"], ["no"]), (["no"], ["yes"])]),
        ("1. Tea\n2. Rum", "1. Gin\n2. Ale", [(["Tea"], ["Gin"]), (["Rum"], ["Ale"])]),
        (f"{ONE}\n✅", f"{ONE}\n❌", [(["✅"], ["❌"])]),
        (f"{ONE}\n+ 5\n{TWO}", f"{ONE}\n- 5\n{TWO}", [(["+ 5"], ["- 5"])]),
    ],
)
def test_differing_passages(first, second, expected):
    assert differing_passages(first, second) == (expected, False)


def test_the_long_pairs_of_a_request_share_a_limit_and_the_modest_ones_stay_whole():
    def distinct(start, count):
        return "".join(map(chr, range(0x4E00 + start, 0x4E00 + start + count)))

    modest = (distinct(0, 400), distinct(400, 400))
    huge = [(distinct(number, 2000), distinct(5000, 2000)) for number in range(30)]
    kept, *cut = Planner(encode, TEMPLATE, 512).plan([modest, *huge])
    assert kept == plan(*modest, max_tokens=512)
    assert all(each.truncated for each in cut)
    spent = sum(len(window) for each in (kept, *cut) for window in each.windows)
    assert MAX_TOKENS_PER_REQUEST / 2 < spent <= MAX_TOKENS_PER_REQUEST


def test_too_many_sentences_are_reported_as_cut():
    assert plan("Yes. " * 5000, "No. " * 5000).truncated


def test_one_contradicting_window_decides():
    judgement = PairPlan(((1,), (2,)), windowed=True).judge([(0.1, 0.8, 0.1), (0.7, 0.1, 0.2)])
    assert (judgement.contradiction, judgement.entailment) == (0.7, 0.1)
    assert judgement.neutral == pytest.approx(0.2)
