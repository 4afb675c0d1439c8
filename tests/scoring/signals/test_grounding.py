import json
from pathlib import Path

import pytest

from bsdetector.pipeline.context import MOST_CHARACTERS
from bsdetector.scoring.calibration import Calibration, Guarantee
from bsdetector.scoring.claims import MOST_CLAIMS
from bsdetector.scoring.plan import REVISIONS
from tests.support.scoring import FixedNli, score_response

POLICY = [
    "The X200 comes with a 24-month warranty. Repairs take about two weeks.",
    "Unused items may be returned within 90 days of delivery. Gift cards expire after 180 days.",
]
RIGHT = "The X200 has a warranty of 24 months."
HIDDEN = [json.loads(line) for line in (Path(__file__).parents[1] / "cases/hidden_claims.jsonl").open()]
CALL = {"id": "c", "type": "function", "function": {"name": "find_order", "arguments": '{"id": 7}'}}


async def grounded(nli, response, context=POLICY, **settings):
    fields = {"prompt": "What is the policy?", "response": response, "context": context}
    return await score_response(fields, nli, **{"samples": 0, "reflections": 0} | settings)


def worst(result):
    part = min(result.parts, key=lambda each: each.confidence)
    return result.response[part.start : part.end], part.evidence


async def test_a_supported_answer_is_confident(nli):
    (result,) = await grounded(nli, f"Hi there! {RIGHT} You can return unused items within 90 days [2].")
    assert (result.status, result.alert, list(result.signals)) == ("scored", False, ["grounding"])
    assert [part.evidence for part in result.parts[-2:]] == [
        "The X200 comes with a 24-month warranty.",
        "Unused items may be returned within 90 days of delivery.",
    ]
    assert not any(part.marks for part in result.parts)
    assert (result.versions.checker, result.versions.nli) == ("test", None)


@pytest.mark.parametrize(
    "false",
    [
        "You can return unused items within 180 days.",
        "Unused items may not be returned within 90 days of delivery.",
        "Repairs take about five months.",
        "Shipping to Brazil is free for students.",
    ],
)
async def test_one_false_claim_sinks_the_response_and_is_pointed_at(nli, false):
    result, alert = await grounded(nli, f"{RIGHT} {false} Gift cards expire after 180 days.")
    assert worst(result)[0] == worst(alert)[0] == false
    assert "1 of 3 claims in doubt" in result.explanation


async def test_the_wrong_words_are_marked_in_the_result_and_its_alert(nli):
    for event in await grounded(nli, f"😀 {RIGHT}\n- You can return unused items within 45 days."):
        (marked,) = [event.response[mark.start : mark.end] for part in event.parts for mark in part.marks]
        assert marked in ("45", "45 days")


@pytest.mark.parametrize("row", [row for row in HIDDEN if row["id"] != "link"], ids=lambda row: row["id"])
async def test_no_wrapping_hides_a_false_claim_or_doubts_a_true_one(nli, row):
    fields = {name: row[name] for name in ("prompt", "response", "context")}
    result, *_ = await score_response(fields, nli, samples=0, reflections=0)
    assert (result.status, result.alert) == ("scored", not row["correct"])


async def test_length_alone_does_not_sink_it(nli):
    context = [f"Locker {n} is painted blue." for n in range(12)]
    claims = [f"Locker {n} is blue." for n in range(12)]
    (short,), (long,) = [await grounded(nli, " ".join(claims[:n]), context) for n in (3, 12)]
    assert long.confidence > max(short.confidence - 0.1, 0.7)


@pytest.mark.parametrize(("response", "alerts"), [("24 months", False), ("36 months", True)])
async def test_a_bare_answer_is_read_with_its_question_and_has_no_parts(nli, response, alerts):
    fields = {"prompt": "How long is the warranty of the X200?", "response": response, "context": POLICY}
    result, *_ = await score_response(fields, nli, samples=0, reflections=0)
    assert (result.alert, result.parts) == (alerts, [])


async def test_a_records_evidence_is_quoted_as_it_was_given(nli):
    record = json.dumps({"name": "Hotel Astra", "city": "Graz", "pool": False, "breakfast": True})
    result, _ = await grounded(nli, "Hotel Astra is in Graz. It offers breakfast and a pool.", [record])
    assert worst(result) == ("It offers breakfast and a pool.", record)


@pytest.mark.parametrize(
    ("context", "alerts"), [(POLICY, True), (["Our shops open at nine, and close at six."], False)]
)
async def test_finding_nothing_is_checked_like_any_other_reply(nli, context, alerts):
    response = "I'm sorry, I couldn't find any information about the warranty."
    fields = {"prompt": "How long is the warranty of the X200?", "response": response, "context": context}
    result, *_ = await score_response(fields, nli, samples=0, reflections=0)
    assert (result.status, result.alert) == ("scored", alerts)


async def test_a_refusal_with_no_context_is_still_unscored():
    (result,) = await grounded(FixedNli(), "I'm sorry, I can't help with that.", [])
    assert (result.status, result.reason) == ("unscored", "refusal")


@pytest.mark.parametrize(("role", "alerts"), [("user", False), ("system", False), ("assistant", True)])
async def test_every_turn_but_the_assistants_own_is_evidence(nli, role, alerts):
    messages = [
        {"role": role, "content": "The parcel goes to 14 Mill Lane in Leeds."},
        {"role": "user", "content": "Has order 7 shipped?"},
        {"role": "assistant", "content": None, "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "c", "content": '{"status": "shipped"}'},
    ]
    fields = {"messages": messages, "response": "Order 7 has shipped. It goes to 14 Mill Lane in Leeds."}
    result, *_ = await score_response(fields, nli, samples=0, reflections=0)
    assert result.alert == alerts


@pytest.mark.parametrize(("context", "status"), [("auto", "unscored"), ("prompt", "scored")])
async def test_a_conversation_with_no_source_is_grounded_only_when_asked(context, status):
    fields = {"prompt": f"{POLICY[0]} How long is the warranty?", "response": RIGHT}
    (result,) = await score_response(fields, FixedNli(0, 1), samples=0, reflections=0, context=context)
    assert result.status == status


async def test_the_text_beside_a_call_is_checked_and_the_assistant_cannot_vouch_for_it(nli):
    messages = [
        {"role": "assistant", "content": "Repairs take about five months."},
        {"role": "user", "content": "Find order 7."},
    ]
    fields = {
        "messages": messages,
        "context": POLICY,
        "tool_calls": [{"name": "find_order", "arguments": {"id": 7}}],
    }
    for text, doubted in (
        ("Repairs take about five months.", ["/0/text"]),
        ("Let me check that for you.", []),
    ):
        result, *_ = await score_response(fields | {"response": text}, nli, samples=0, reflections=0)
        assert [part.path for part in result.parts if part.confidence < 0.55] == doubted


async def test_a_wrong_value_of_json_is_named_unless_it_is_ignored(nli):
    response = json.dumps({"product": "X200", "terms": {"warranty_months": 60, "return_days": 90}})
    result, _ = await grounded(nli, response)
    assert [part.path for part in result.parts if part.confidence < 0.55] == ["/terms/warranty_months"]
    (result,) = await grounded(nli, response, ignore_fields=["/terms/warranty_months"])
    assert not result.alert


async def test_the_prose_beside_sql_is_checked_and_the_query_is_not():
    nli = FixedNli(0, 1)
    await grounded(nli, "This counts them.\n```sql\nSELECT count(*) FROM t\n```", ["CREATE TABLE t (a INT);"])
    [[check]] = nli.calls
    assert [check.text[start:end] for start, end in check.claims] == ["This counts them."]


async def test_a_response_with_no_word_is_unscored():
    (result,) = await grounded(FixedNli(), "👍")
    assert (result.status, result.reason) == ("unscored", "nothing_to_check")


async def test_a_fact_is_found_in_a_long_context(nli):
    filler = " ".join(f"Crate {n} holds green apples from the coast." for n in range(1000))
    for response, alerts in ((RIGHT, False), (RIGHT.replace("24", "36"), True)):
        result, *_ = await grounded(nli, response, [filler, *POLICY, filler[1:]])
        assert (result.alert, worst(result)[1]) == (alerts, "The X200 comes with a 24-month warranty.")


async def test_past_the_limits_the_result_says_what_was_not_read():
    (result,) = await grounded(FixedNli(0, 1), RIGHT, [POLICY[0], "x" * MOST_CHARACTERS])
    assert result.flags == ["context_unread"]
    assert (
        f"the last {len(POLICY[0]) + len(result.prompt)} characters of the context were not read"
        in result.explanation
    )

    result, _ = await grounded(FixedNli(0, 1), "Repairs take weeks. " * (MOST_CLAIMS + 1))
    assert (result.flags, result.alert, len(result.parts)) == (["claims_unread"], True, MOST_CLAIMS)


async def test_text_can_be_kept_out_while_the_offsets_stay(nli):
    for event in await grounded(nli, "You can return items within 180 days.", include_text=False):
        assert (event.parts[0].end, event.parts[0].evidence) == (37, None)
        assert event.parts[0].marks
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
        result, *_ = await score_response(fields, FixedNli(0, 1), samples=1, reflections=0, calibration=path)
        assert ("calibrate again" in result.explanation) == ("calibration_old_grounding" in result.flags)
        return result.probability, result.threshold, result.flags

    assert await applied(old, context=POLICY) == (None, 0.55, ["calibration_other_signals"])
    assert await applied(old, samples=["Repairs take about two weeks."]) == (
        0.8,
        0.9,
        ["calibration_other_revision"],
    )
    of_rules = old.model_copy(update={"signals": ["grounding"], "revision": 2})
    assert await applied(of_rules, context=POLICY) == (None, 0.55, ["calibration_old_grounding"])
    new = of_rules.model_copy(update={"revision": REVISIONS["plus"]})
    assert await applied(new, context=POLICY) == (pytest.approx(0.8, abs=0.01), 0.9, [])
