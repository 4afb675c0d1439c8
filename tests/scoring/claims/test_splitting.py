import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bsdetector.scoring.claims.splitting import split_claims
from bsdetector.scoring.text.sentences import sentences


def statements(response, question=""):
    return [claim.statement for claim in split_claims(response, question)]


def test_offsets_count_code_points():
    response = "Dr. Wałęsa 😀 paid $3.50 for it today. It lasts 24 months."
    spans = [response[claim.start : claim.end] for claim in split_claims(response)]
    assert spans == ["Dr. Wałęsa 😀 paid $3.50 for it today.", "It lasts 24 months."]


def test_a_short_list_item_has_the_lead_in_of_its_own_list():
    response = (
        "The plan includes:\n- **Storage**:\n  - 2 TB\n- Phone support\n\n## Regions\n1. Europe\n2. Asia"
    )
    assert statements(response) == [
        "Storage: 2 TB.",
        "The plan includes: Phone support.",
        "Regions: Europe.",
        "Regions: Asia.",
    ]


def test_a_table_row_has_its_columns_names():
    response = "| Plan | Price |\r\n|:--|--:|\r\n| Basic | $5 |\r\n| Pro | $9 |"
    assert statements(response) == ["Plan: Basic, Price: $5.", "Plan: Pro, Price: $9."]


def test_a_bare_answer_has_the_question():
    assert statements("Oslo", "What is the capital?") == ["What is the capital? Oslo."]


@pytest.mark.parametrize(
    "parts",
    [
        ["保修期为两年。", "退货免费。"],
        ["「返品は無料です。」と書いてあります。", "保証期間は二年です。"],
        ["Narodil se 29. května 1964 v Praze. ", "Zemřel 3. 5. 2001."],
        ["Er wurde am 29. März 1964 geboren. ", "Er starb 2001."],
        ["He was 29. ", "In 1964 he left."],
    ],
)
def test_sentences_split_in_other_languages(parts):
    assert statements("".join(parts)) == sentences("".join(parts)) == [part.strip() for part in parts]


def test_words_are_counted_where_there_are_no_spaces():
    assert statements("两年", "保修期多长？") == ["保修期多长？ 两年."]
    assert statements("这款产品的保修期为两年。", "保修期多长？") == ["这款产品的保修期为两年。"]
    assert statements("主要功能：\n1、防水\n・軽量") == ["主要功能: 防水.", "主要功能: 軽量."]


@pytest.mark.parametrize(
    "remark",
    [
        "Hello Maria!",
        "Sure, I can help you with that!",
        "Thank you for reaching out.",
        "I hope this helps!",
        "Let me know if you have any other questions.",
        "Would you like to hear more?",
        "The passages do not say who pays for shipping.",
        "However, the price is not mentioned in the provided context.",
        "There is no information about refunds.",
        "[1][2]",
        "```python\nprint('It lasts a year.')\n```",
    ],
)
def test_a_remark_is_no_claim(remark):
    assert statements(f"The warranty lasts for two whole years.\n{remark}") == [
        "The warranty lasts for two whole years."
    ]


@pytest.mark.parametrize(
    "claim",
    [
        "The passages do not say, but returns are free.",
        "Returns are always free, although the context does not mention it.",
        "Thanks to the new law, returns are free.",
        "Sure, returns are free.",
        "Feel free to return it within 180 days.",
        "Here is the tallest tower in Europe.",
    ],
)
def test_a_claim_cannot_hide_in_a_remark(claim):
    assert statements(claim) == [claim]


def test_citations_and_attributions_are_left_out():
    response = "According to the provided passages, returns are **free** for members [2]. "
    response += "They take a week (see passage 3)."
    assert statements(response) == ["returns are free for members.", "They take a week."]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"ab .!?\n\r|-*#:`😀门。\ud800", "```", "1. ", "It is so. ", "x" * 600])))
def test_claims_are_ordered_spans_that_do_not_overlap(pieces):
    response, end = "".join(pieces), 0
    for claim in split_claims(response):
        assert end <= claim.start < claim.end <= len(response)
        assert response[claim.start : claim.end] == response[claim.start : claim.end].strip()
        end = claim.end
