import json

import pytest

from bsdetector.evidence.context import MOST_CHARACTERS
from bsdetector.scoring.calibration import Calibration, Guarantee
from bsdetector.scoring.signals.grounding import MOST_INFERRED
from tests.support.scoring import FixedNli, score_response

POLICY = [
    "The X200 comes with a 24-month warranty. Repairs take about two weeks.",
    "Unused items may be returned within 90 days of delivery. Gift cards expire after 180 days.",
]
RIGHT = "The X200 has a warranty of 24 months."


async def grounded(nli, response, context=POLICY, **settings):
    fields = {"prompt": "What is the policy?", "response": response, "context": context}
    return await score_response(fields, nli, **{"samples": 0, "reflections": 0} | settings)


def worst(result):
    part = min(result.parts, key=lambda each: each.confidence)
    return result.response[part.start : part.end], part.evidence


async def test_a_supported_answer_is_confident(nli):
    (result,) = await grounded(nli, f"Hi there! {RIGHT} You can return unused items within 90 days [2].")
    assert (result.status, result.alert, list(result.signals)) == ("scored", False, ["grounding"])
    assert [part.evidence for part in result.parts] == [
        "The X200 comes with a 24-month warranty.",
        "Unused items may be returned within 90 days of delivery.",
    ]


@pytest.mark.parametrize(
    "false",
    [
        "You can return unused items within 180 days.",
        "Unused items may not be returned within 90 days of delivery.",
        "Repairs take about two months.",
        "Shipping to Brazil is free for students.",
    ],
)
async def test_one_false_claim_sinks_the_response_and_is_pointed_at(nli, false):
    result, alert = await grounded(nli, f"{RIGHT} {false} Gift cards expire after 180 days.")
    assert worst(result)[0] == worst(alert)[0] == false
    assert "1 of 3 claims in doubt" in result.explanation


async def test_length_alone_does_not_sink_it(nli):
    context = [f"Locker {n} is painted blue." for n in range(12)]
    claims = [f"Locker {n} is blue." for n in range(12)]
    (short,), (long,) = [await grounded(nli, " ".join(claims[:n]), context) for n in (3, 12)]
    assert long.confidence > max(short.confidence - 0.03, 0.8)


@pytest.mark.parametrize(("response", "alerts"), [("24 months", False), ("36 months", True)])
async def test_a_bare_answer_is_read_with_its_question_and_has_no_parts(nli, response, alerts):
    fields = {"prompt": "How long is the warranty of the X200?", "response": response, "context": POLICY}
    result, *_ = await score_response(fields, nli, samples=0, reflections=0)
    assert (result.alert, result.parts) == (alerts, [])


async def test_a_record_is_read_as_statements(nli):
    record = json.dumps({"name": "Hotel Astra", "city": "Graz", "pool": False, "breakfast": True})
    result, _ = await grounded(nli, "Hotel Astra is in Graz. It offers breakfast and a pool.", [record])
    assert worst(result) == ("It offers breakfast and a pool.", "It has no pool.")


async def test_only_a_whole_copied_sentence_needs_no_inference():
    nli = FixedNli()
    (result,) = await grounded(nli, "Repairs take about two weeks.")
    assert (result.confidence, nli.calls) == (1, [])
    _, alert = await grounded(
        nli,
        "Every repair is free for our members.",
        ["It is false that every repair is free for our members."],
    )
    assert alert.confidence < 0.55


async def test_a_response_with_no_claim_is_unscored():
    (result,) = await grounded(FixedNli(), "Thanks for asking! Would you like to hear more?")
    assert (result.status, result.reason) == ("unscored", "nothing_to_check")


async def test_the_model_reads_only_what_bears_on_a_claim_in_a_long_context():
    nli = FixedNli(0, 1)
    filler = " ".join(f"Crate {n} holds green apples from the coast." for n in range(1000))
    await grounded(nli, RIGHT, [filler, *POLICY, filler[1:]])
    [[(premise, _)]] = nli.calls
    assert "24-month warranty" in premise
    assert len(premise.split()) < 80


async def test_the_model_reads_every_close_claim_and_the_two_most_doubtful_paraphrases():
    close = [RIGHT, "Repairs take two weeks.", "Gift cards expire in 180 days."]
    doubtful = ["Shipping to Brazil is free.", "Members get 5 extra batteries."]
    plausible = "Repairs, returned gift cards and delivery have a warranty."
    nli = FixedNli(0, 1)
    result, *_ = await grounded(nli, " ".join([plausible, *close, *doubtful]))
    assert [claim for _, claim in nli.calls[0]] == close + doubtful
    assert len(result.parts) == 6
    assert result.parts[0].confidence < min(part.confidence for part in result.parts[1:4])


async def test_a_reversed_meaning_is_found_among_many_paraphrases(nli):
    context = [*POLICY, "The board rejected the merger on Monday."]
    vague = " ".join(f"Buyers of {thing} enjoy generous terms." for thing in ("cards", "items", "repairs"))
    result, _ = await grounded(nli, f"{vague} On Monday the board welcomed the merger.", context)
    assert worst(result)[0] == "On Monday the board welcomed the merger."


async def test_a_premise_without_spaces_is_as_short_as_one_with_them():
    nli = FixedNli(0, 1)
    context = "".join(
        f"第{n}号仓库存放{fruit}和来自沿海地区的其他新鲜货物。" for n, fruit in enumerate("梨桃杏枣" * 10)
    )
    result, *_ = await grounded(nli, "我们公司今年打算出售很多甜桃跟红枣给外国客人。", [context])
    [[(premise, claim)]] = nli.calls
    assert len(premise) < 160
    assert (claim, len(result.parts)) == (result.response, 1)


async def test_past_the_limits_the_result_says_what_was_not_read():
    (result,) = await grounded(FixedNli(0, 1), RIGHT, [POLICY[0], "x" * MOST_CHARACTERS])
    assert result.flags == ["context_unread"]
    assert f"the last {len(POLICY[0])} characters of the context were not read" in result.explanation

    (result,) = await grounded(FixedNli(0, 1), f"{RIGHT} " * (MOST_INFERRED + 1))
    assert (result.flags, result.confidence, len(result.parts)) == (["claims_unread"], 0.6, MOST_INFERRED)


async def test_text_can_be_kept_out_while_the_offsets_stay():
    for event in await grounded(FixedNli(), "You can return items within 180 days.", include_text=False):
        assert (event.parts[0].end, event.parts[0].evidence) == (37, None)
        assert "days" not in event.model_dump_json()


@pytest.mark.parametrize("settings", [{"context": "off"}, {"method": "paper"}])
async def test_context_can_be_left_unused(settings):
    fields = {"prompt": "Policy?", "response": RIGHT, "context": POLICY}
    (result,) = await score_response(fields, FixedNli(), samples=0, reflections=0, **settings)
    assert (result.status, result.reason) == ("unscored", "no_evidence")


async def test_a_calibration_applies_only_to_its_own_signals(tmp_path):
    guarantee = Guarantee(threshold=0.9, max_error=0.1, confidence_level=0.9)
    old = Calibration(method="plus", points=[(0, 0.1), (1, 0.8)], guarantee=guarantee)
    path = tmp_path / "calibration.json"

    async def applied(calibration, **fields):
        path.write_text(calibration.model_dump_json())
        fields = {"prompt": "How long?", "response": "Repairs take about two weeks.", **fields}
        result, *_ = await score_response(fields, FixedNli(), samples=1, reflections=0, calibration=path)
        return result.probability, result.threshold, result.flags

    assert await applied(old, context=POLICY) == (None, 0.55, ["calibration_other_signals"])
    assert await applied(old, samples=["Repairs take about two weeks."]) == (
        0.8,
        0.9,
        ["calibration_other_revision"],
    )
    new = old.model_copy(update={"signals": ["grounding"], "revision": 2})
    assert await applied(new, context=POLICY) == (0.8, 0.9, [])
