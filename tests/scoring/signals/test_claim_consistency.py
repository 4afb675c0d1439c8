import pytest

from bsdetector.scoring.signals.claim_consistency import MOST_CHARACTERS_IN_ALL
from bsdetector.scoring.text.open_prompts import has_many_answers
from tests.support.scoring import FixedNli, evidence, run_stages

BRIDGE = "The Tamar Bridge links Devon and Cornwall. It opened in 1961. Its main span is 335 metres long."


async def test_one_contradicted_claim_sinks_a_long_answer(nli):
    samples = [BRIDGE, "It opened in 1961. The Tamar Bridge links Devon and Cornwall."] * 2
    result, _ = await run_stages(
        evidence("Describe the bridge.", BRIDGE.replace("1961", "1974"), samples), nli
    )
    assert [part.confidence < 0.55 for part in result.parts] == [False, True, False]
    assert (result.disputed_sentence, result.parts[1].evidence) == (
        "It opened in 1974.",
        "It opened in 1961.",
    )
    assert [result.response[mark.start : mark.end] for part in result.parts for mark in part.marks] == [
        "1974"
    ]


async def test_samples_that_are_silent_leave_a_claim_unsure():
    samples = ["The Tamar Bridge links Devon and Cornwall. Drivers pay a toll eastbound."]
    (result,) = await run_stages(evidence("Describe the bridge.", BRIDGE, samples), FixedNli(0, 0))
    assert (result.confidence, result.disputed_sentence) == (0.6, None)


async def test_what_is_read_of_one_response_is_bounded_and_the_rest_does_not_pass():
    nli = FixedNli(0, 1)
    response = " ".join(f"Box {number} holds red pens." for number in range(700))
    samples = [response.replace("red", word) for word in ("my", "our", "her", "his", "its")]
    result, _ = await run_stages(evidence("List the stock.", response, samples), nli)
    read = sum(end - start for check in nli.calls[0] for start, end in check.claims)
    assert 0.99 * MOST_CHARACTERS_IN_ALL < read <= MOST_CHARACTERS_IN_ALL
    assert (result.flags, result.alert) == (["claims_unread"], True)


async def test_a_repeated_sample_is_read_once_and_counts_each_time():
    nli = FixedNli(0.99, 0)
    other = "The Tamar Bridge is in Wales. Drivers pay a toll eastbound."
    result, _ = await run_stages(evidence("Describe the bridge.", BRIDGE, [other] * 4 + [BRIDGE]), nli)
    assert (len(nli.calls[0]), result.confidence) == (1, 0.2)


async def test_samples_of_a_prompt_with_many_answers_cost_no_inference():
    nli = FixedNli()
    story = "The fox slept all day. The hens were safe. Rain fell on the barn. The farmer came. Night fell."
    (result,) = await run_stages(
        evidence("Write a story about a fox.", story, ["The fox hunted. The hens fled."]), nli
    )
    assert len(result.parts) == 5
    assert nli.calls == []


@pytest.mark.parametrize(
    ("prompt", "response", "sample"),
    [
        ("Pick a number from 1 to 9.", "7", "3"),
        (
            "Write a story about a fox.",
            "The fox slept all day. The hens were safe.",
            "The fox never slept. It ate the hens.",
        ),
    ],
)
async def test_a_prompt_with_many_good_answers_is_unsure_and_does_not_alert(prompt, response, sample):
    (result,) = await run_stages(evidence(prompt, response, [sample] * 5), FixedNli())
    assert (0.6 <= result.confidence < 0.7, result.flags) == (True, ["many_answers"])


@pytest.mark.parametrize(
    ("prompt", "many"),
    [
        ("Name a river in Asia.", True),
        ("Please write me a short, sad poem about tea", True),
        ("What's a good name for a bakery?", True),
        ("Can you suggest a film for tonight?", True),
        ("Name the longest river in Asia.", False),
        ("Write a biography of Ada Lovelace.", False),
        ("Give a one-word answer. What is the capital of Peru?", False),
        ("Pick one of the following. Which is a prime?", False),
        ("A ball is picked at random. What is the chance that it is red?", False),
        ("Which film won Best Picture in 1998?", False),
        ("What is a baby kangaroo called?", False),
    ],
)
def test_which_prompts_have_many_answers(prompt, many):
    assert has_many_answers(prompt) == many
