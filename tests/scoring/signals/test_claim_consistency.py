from collections import Counter

import pytest

from bsdetector.scoring.signals.claim_consistency import MOST_PAIRS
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


async def test_samples_that_are_silent_leave_a_claim_unsure():
    samples = ["The Tamar Bridge links Devon and Cornwall. Drivers pay a toll eastbound."]
    (result,) = await run_stages(evidence("Describe the bridge.", BRIDGE, samples), FixedNli())
    assert (result.confidence, result.disputed_sentence) == (0.6, None)


async def test_the_pairs_of_one_response_are_bounded():
    nli = FixedNli(0, 1)
    response = " ".join(f"Box {number} holds red pens." for number in range(MOST_PAIRS + 5))
    (result,) = await run_stages(evidence("List the stock.", response, [response.replace("red", "my")]), nli)
    assert (len(nli.calls[0]), result.flags) == (MOST_PAIRS, ["claims_unread"])
    assert result.confidence <= 0.6


def claims_read(nli):
    return Counter(claim for _, claim in nli.calls[0])


async def test_the_model_reads_two_distant_samples_for_a_claim_and_every_close_one():
    nli = FixedNli(0, 1)
    towns = ["Leeds", "York", "Hull", "Bath", "Ely"]
    samples = [
        f"The Tamar Bridge links Devon to Cornwall, not {each}. Its span near {each} is old."
        for each in towns
    ]
    await run_stages(evidence("Describe the bridge.", BRIDGE, samples), nli)
    assert claims_read(nli) == {
        "The Tamar Bridge links Devon and Cornwall.": 5,
        "Its main span is 335 metres long.": 2,
    }


async def test_an_unread_sample_leans_as_the_read_ones_do():
    samples = [f"Drivers pay {n} pounds. The span is painted in {n} colours." for n in range(2, 7)]
    event = evidence("Describe the bridge.", BRIDGE, samples)
    against, *_ = await run_stages(event, FixedNli(0.9, 0))
    silent, *_ = await run_stages(event, FixedNli(0, 0))
    assert len({each.agreement for each in against.samples}) == 1
    assert against.parts[2].confidence < 0.55 < silent.parts[2].confidence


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
