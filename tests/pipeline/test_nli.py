import json

import pytest

from bsdetector.settings.scoring import ScoringSettings
from tests.support.scoring import FixedNli, evidence, nli_stage, run_stages

METHODS = ["paper", "plus"]
TOWER = "The Eiffel Tower stands in Paris. It was finished in 1920. Gustave Eiffel's firm built it."


async def result(nli, prompt, response, samples, **options):
    return (await run_stages(evidence(prompt, response, samples), nli, **options))[0]


async def test_paper_averages_both_orders_of_the_texts_as_they_are(nli, engine):
    response, sample = "A man is cooking.\nAnswer: soup", "Nobody cooks"
    orders = engine.predict([(sample, response), (response, sample)])
    found = await result(nli, "What is going on?", response, [sample], method="paper")
    similarity = 1 - (orders[0].contradiction + orders[1].contradiction) / 2
    assert found.samples[0].similarity == pytest.approx(similarity, abs=1e-3)
    assert found.confidence == pytest.approx(0.8 * similarity, abs=1e-3)


async def test_paper_matches_only_equal_texts_and_judges_each_pair_once():
    nli = FixedNli()
    found = await result(nli, "Capital?", " Oslo\n", ["Oslo", "oslo", "oslo"], method="paper")
    assert [(sample.match, sample.similarity) for sample in found.samples] == [
        (True, 1),
        (False, 0),
        (False, 0),
    ]
    assert nli.calls == [[("oslo", "Oslo"), ("Oslo", "oslo")]]


async def test_plus_worked_by_hand():
    nli = FixedNli(contradiction=0.2, entailment=0.3)
    found = await result(nli, "Who wrote Dracula", "Bram Stoker wrote Dracula", ["Abraham Stoker"])
    assert nli.calls == [
        [("Who wrote Dracula? Bram Stoker wrote Dracula.", "Who wrote Dracula? Abraham Stoker.")]
    ]
    assert found.samples[0].overlap == 0.5
    assert found.confidence == pytest.approx((0.3 + 0.8 * 0.5) / 2)


async def test_plus_infers_nothing_where_a_rule_is_sure():
    nli = FixedNli()
    found = await result(nli, "How many?", "3 + 4 = 7\nAnswer: 7 eggs", ["seven", "8", "I don't know."])
    assert [sample.agreement for sample in found.samples] == [1, 0, 0]
    assert nli.calls == []


@pytest.mark.parametrize(
    ("prompt", "response", "agreeing", "differing"),
    [
        ("Is it safe?", "The drug is safe for children.", "Children can safely take it.", "It is not safe."),
        ("Who won the final?", "Alice beat Bob.", "Alice was the winner, and Bob lost.", "Bob beat Alice."),
        ("Is the shop open?", "The shop is open until six.", "Yes", "The shop is closed."),
    ],
)
async def test_plus_tells_agreement_from_difference(nli, prompt, response, agreeing, differing):
    found = await result(nli, prompt, response, [agreeing, differing])
    assert found.samples[0].agreement > 0.4
    assert found.samples[1].agreement < 0.2


@pytest.mark.parametrize(
    ("sample", "alerts"),
    [
        ("Sunlight is scattered by the air, and blue light most. At sunset mostly red is left.", False),
        ("Air molecules do not scatter any light. The sky is painted.", True),
    ],
)
async def test_an_explanation_alerts_only_if_it_is_contradicted(nli, sample, alerts):
    response = "Air molecules scatter short wavelengths more than long ones. Blue light comes from all sides."
    assert (await result(nli, "Why is the sky blue?", response, [sample])).alert == alerts


@pytest.mark.parametrize("method", METHODS)
async def test_json_is_compared_as_data(method):
    nli = FixedNli()
    call = '[{"name": "order", "arguments": {"item": "tea", "count": 2}}]'
    same = 'Final answer: ```json\n[{"arguments":{"count":2.0,"item":"tea"},"name":"order"}]\n```'
    found = await result(nli, "Order two teas.", call, [same], method=method)
    assert (found.confidence, found.samples[0].match, nli.calls) == (1, True, [])


async def test_prose_in_json_is_read_and_other_values_must_be_equal(nli):
    def order(count, note):
        return json.dumps({"count": count, "note": note})

    samples = [order(2, "The customer wants hot tea"), order(3, "The customer wants very hot tea")]
    found = await result(nli, "Take the order.", order(2, "The customer wants very hot tea"), samples)
    assert [sample.match for sample in found.samples] == [False, False]
    assert found.samples[0].agreement > 0.8
    assert found.samples[1].agreement == 0


@pytest.mark.parametrize("method", METHODS)
async def test_half_a_surrogate_pair_in_json_does_not_stop_the_model(nli, method):
    found = await result(nli, "Note?", '{"note": "a b \\ud800"}', ['{"note": "c d"}'], method=method)
    assert not found.samples[0].match


async def test_the_disputed_sentence(nli):
    samples = [
        "It is a tower in Paris. Gustave Eiffel's firm built it. It was finished in 1889.",
        "The Eiffel Tower stands in Paris. Work was finished in 1889.",
    ]
    found = await result(nli, "Tell me about the Eiffel Tower.", TOWER, samples)
    assert found.disputed_sentence == "It was finished in 1920."


async def test_no_sentence_is_disputed_by_samples_that_agree(nli):
    samples = [TOWER, "Gustave Eiffel's firm built it. The Eiffel Tower is in Paris."]
    assert (await result(nli, "Tell me about the Eiffel Tower.", TOWER, samples)).disputed_sentence is None


async def test_a_different_number_disputes_the_conclusion():
    response = "She has 12 eggs.\n12 - 5 = 8.\nSo 8 are left.\nI hope that helps!"
    found = await result(FixedNli(), "How many are left?", response, ["7"])
    assert found.disputed_sentence == "So 8 are left."


@pytest.mark.parametrize(
    ("method", "flags"), [("paper", ["truncated", "windowed"]), ("plus", ["claims_unread"])]
)
async def test_very_long_answers_are_flagged(nli, method, flags):
    response = " ".join(f"Box {number} holds red pens." for number in range(1500))
    model = nli if method == "paper" else FixedNli()  # Under `plus` the limit is the signal's own.
    found = await result(model, "List the stock.", response, [response.replace("red", "blue")], method=method)
    assert found.flags == flags


@pytest.mark.parametrize(
    ("response", "flagged"),
    [("门开着。", True), ("是", True), ("Дверь открыта", True), ("Été à Hà Nội", False), ("2π", False)],
)
async def test_a_script_that_the_model_cannot_read_is_flagged(response, flagged):
    event = evidence("Is it open?", response, ["Open"])
    for version, expected in (("nli-deberta-v3-base:int8", flagged), ("mDeBERTa-v3-base-xnli:int8", False)):
        (scored,) = await nli_stage(FixedNli(), version, ScoringSettings())(event)
        assert ("unreadable_script" in scored.flags) == expected


async def test_evidence_with_no_sample_is_refused():
    with pytest.raises(ValueError, match="no sample"):
        await result(FixedNli(), "Who?", "Me", [])


async def test_answers_in_another_language_are_compared_by_stems_and_without_the_question():
    nli = FixedNli(0, 1)
    prompt = "Na kterém ostrově se narodil otec toho slavného sochaře?"
    response = "Otec slavného sochaře se narodil na ostrově Mallorca."
    sample = "Otec toho sochaře se narodil na Mallorce."
    found = await result(nli, prompt, response, [sample, "Menorca"])
    assert [each.overlap for each in found.samples] == [1, 0]
    assert nli.calls == [[(response, sample), (f"{prompt} {response}", f"{prompt} Menorca.")]]
