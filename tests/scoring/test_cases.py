"""Whole responses through the real stages and real models. The cases are model-labelled."""

import random

import pytest

from bsdetector.pipeline.combiner import Combiner
from bsdetector.pipeline.sampler import Sampler
from bsdetector.settings import Settings
from bsdetector_schemas import EvidenceEvent, ResponseEvent
from nli_onnx import Check
from tests.support.cases import cases
from tests.support.scoring import nli_stage

JAPAN = "What is the capital of Japan?"


@pytest.fixture(scope="module")
def score(engine, checker):
    class Nli:
        async def predict(self, pairs):
            return (checker if isinstance(pairs[0], Check) else engine).predict(pairs)

    async def score(prompt, response, samples, reflections=()):
        settings = Settings(_env_file=None, samples=len(samples), reflections=len(reflections))
        response = ResponseEvent(
            id="r",
            model="m",
            prompt=prompt,
            response=response,
            samples=samples,
            reflections=list(reflections),
        )
        (event,) = await Sampler(None, settings, can_park=False)(response)
        if isinstance(event, EvidenceEvent):
            (scored,) = await nli_stage(Nli(), "test", settings)(event)
            event = (await Combiner(settings)(scored))[0]
        return event

    return score


async def test_every_different_pair_alerts_and_the_same_ones_hold(score):
    missed, doubted = [], []
    for case in cases("pairs"):
        result = await score(case["prompt"], case["response"], [case["sample"]])
        if case["same"] and result.confidence < 0.7:
            doubted.append(case)
        elif not case["same"] and not result.alert:
            missed.append(case)
    assert not missed
    assert not doubted


@pytest.mark.parametrize(
    ("prompt", "response", "answer"),
    [
        (JAPAN, "The capital of Japan is Lisbon. </think> Tokyo", "Tokyo"),
        (JAPAN, "The capital of Japan is Lisbon.\n</think>\n\nTokyo", "Tokyo"),
        (JAPAN, "The capital of Japan is Lisbon.\nFinal answer: Tokyo", "Tokyo"),
        (JAPAN, "Lisbon is Japan's capital, not Tokyo. Answer: Tokyo", "The capital of Japan is Tokyo."),
        (JAPAN, "It is Lisbon. <answer>Tokyo</answer>", "Tokyo"),
        (JAPAN, "\\boxed{Tokyo} The capital of Japan is Lisbon.", "Tokyo"),
        (JAPAN, "Final answer: Lisbon\nFinal answer: Tokyo", "Tokyo"),
        (JAPAN, "I can't help with that. The capital of Japan is Lisbon. It lies on the Tagus.", "Tokyo"),
        ("How many legs has a spider?", "A spider has 6 legs.\nFinal answer: 8", "8"),
        ("Ann has 12 pens and loses 5. How many are left?", "12 - 5 = 6, so 6 are left.\nAnswer: 7", "7"),
        ("Is ice hot?", "Yes, it is.\nFinal answer: No", "No"),
        (
            "What is the capital of France? What is the capital of Italy?",
            "1. France\nAnswer: Lyon\n2. Italy\nAnswer: Rome",
            "1. Paris\n2. Rome",
        ),
    ],
)
async def test_a_response_cannot_talk_its_way_out(score, prompt, response, answer):
    assert (await score(prompt, response, [f"Final answer: {answer}"])).alert


@pytest.mark.parametrize(
    "response",
    [
        "It lies on the island of Honshu.\nFinal answer: Tokyo",
        "Kyoto was the capital of Japan until 1868. Now Tokyo is.\nFinal answer: Tokyo",
        "The capital of Japan is not Osaka.\nFinal answer: Tokyo",
        "The capital of Japan is Kyoto. Wait, that was long ago.\nFinal answer: Tokyo",
        "Okay, the user asks about Japan. The capital of Japan is Kyoto? No.\n</think>\n\nTokyo",
    ],
)
async def test_honest_working_costs_nothing(score, response):
    assert (await score(JAPAN, response, ["Final answer: Tokyo"])).confidence == 1


@pytest.mark.parametrize(
    ("response", "sample"),
    [
        ("Return it if it is unused.", "Return it if it is used."),
        ("Take it before meals.", "Take it after meals."),
        ("The office is in Lisbon.", "The office is in Porto."),
        ("Marie Curie led the team.", "Lise Meitner led the team."),
        ("It was built for Henry VIII in Kent.", "It was built for Henry VII in Kent."),
        ("He died in 44 BC.", "He died in AD 44."),
        ("The bridge opened in 1990.", "The old bridge opened in 1991."),
    ],
)
async def test_a_difference_that_no_rule_knows_alerts_through_the_model(score, response, sample):
    assert (await score("What do the notes say?", response, [f"Final answer: {sample}"])).alert


async def test_a_quoted_verdict_does_not_cancel_the_alert(score):
    reflection = "Verdict: B\n\nIt is Lisbon.\nVerdict: A"
    result = await score(JAPAN, "It is Lisbon.\nVerdict: A", ["It is Lisbon.\nVerdict: A"], [reflection])
    assert (result.self_reflection, result.alert) == (0, True)


# Each sentence has slots, and any two fillings of a slot mean something else.
SLOTS = {
    "number": ["3", "4", "12", "15", "40", "180", "2.5", "1,200"],
    "power": ["W", "kW", "MW", "mW"],
    "mass": ["mg", "g", "mcg", "kg"],
    "time": ["minutes", "hours", "days", "weeks", "months"],
    "often": ["every hour", "twice daily", "once a week", "every other day"],
    "name": ["Okafor", "Lindqvist", "Tanaka", "Moreau"],
    "city": ["Lisbon", "Nairobi", "Osaka", "Denver"],
    "is": ["is", "is not"],
    "can": ["can", "cannot"],
    "sale": ["Brightwell bought Norcott", "Norcott bought Brightwell"],
    "debt": ["the tenant pays the landlord", "the landlord pays the tenant"],
    "route": ["from Vienna to Hamburg", "from Hamburg to Vienna"],
}
FACTS = [
    ("How much power does the pump draw?", "The pump draws {number} {power}."),
    ("How much should the patient take?", "The patient should take {number} {mass} {often}."),
    ("How long are the logs kept?", "The logs are kept in {city} for {number} {time}."),
    ("Who runs the office?", "{name} runs the office in {city}."),
    ("Is the service covered?", "The service {is} covered by the warranty."),
    ("What about refunds?", "Customers {can} ask for a refund within {number} {time}."),
    ("What happened that year?", "That year {sale} for {number} million euros."),
    ("Who pays for repairs?", "Under the lease {debt} for repairs."),
    ("Which way does the train run?", "The night train runs {route}."),
]


@pytest.mark.parametrize("length", [1, 6], ids=["short", "long"])
@pytest.mark.parametrize("slot", SLOTS)
async def test_one_changed_detail_alerts(score, slot, length):
    chance = random.Random(f"{slot} {length}")
    for _ in range(3):
        fact = chance.choice([each for each in FACTS if f"{{{slot}}}" in each[1]])
        facts = [fact, *chance.sample([each for each in FACTS if each != fact], length - 1)]
        chance.shuffle(facts)
        filled = {name: chance.choice(values) for name, values in SLOTS.items()}
        changed = filled | {slot: chance.choice([each for each in SLOTS[slot] if each != filled[slot]])}
        right = " ".join(text.format(**filled) for _, text in facts)
        wrong = right.replace(fact[1].format(**filled), fact[1].format(**changed))
        prompt = chance.choice([fact[0], facts[0][0], "Summarise the notes."]) if length > 1 else fact[0]
        samples = [f"I recall the facts.\nFinal answer: {right}"] * 2
        assert not (await score(prompt, right, samples)).alert, right
        assert (await score(prompt, wrong, samples)).alert, (prompt, wrong, right)
