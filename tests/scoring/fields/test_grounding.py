import pytest

from tests.support.structured import doubted, resolve, score

ORDER = {
    "type": "object",
    "$schema": "http://json-schema.org/draft-07/schema#",
    "required": ["order_id"],
    "additionalProperties": False,
    "properties": {
        "order_id": {"type": "string", "pattern": "^[A-Z]-", "description": "Such as A-99812."},
        "count": {"type": "integer", "minimum": 1},
        "speed": {"enum": ["standard", "express", "overnight"], "default": "standard"},
        "day": {"type": "string", "description": "As DD/MM/YYYY."},
    },
}


async def check(prompt, arguments, schema=None, name="f", **more):
    tools = schema and [{"type": "function", "function": {"name": "f", "parameters": schema}}]
    return await score(
        tool_calls=[{"name": name, "arguments": arguments}], prompt=prompt, tools=tools, **more
    )


@pytest.mark.parametrize(
    ("prompt", "arguments"),
    [
        ("Where is order #48213?", {"order_id": "48213"}),
        ("Where is order 48213?", {"order_id": "ORD-48213"}),
        ("Where is ord 48213?", {"order_id": "ORD48213"}),
        ("Where is order ORD-48213?", {"order_id": 48213}),
        ("Ring me on (415) 555-0134.", {"phone": "+14155550134"}),
        ("Write to Ana.Diaz@example.com.", {"to": "ana.diaz@example.com"}),
        ("Refund $1,234.56 please.", {"cents": 123456}),
        ("A table for four at 8 pm on 3 March 2025.", {"seats": 4, "at": "2025-03-03T20:00:00Z"}),
        ("Today is 2025-12-31. Book it for tomorrow.", {"day": "2026-01-01"}),
        ("weather in zürich", {"city": "Zurich, Switzerland", "unit": "celsius"}),
        ("weather in paris", {"latitude": 48.8566, "longitude": 2.3522}),
        ("Find me news about bees.", {"query": "latest bee news 2025", "limit": 1000}),
        ("查询订单48213的状态", {"order_id": "48213"}),
    ],
)
async def test_arguments_that_follow_from_the_conversation_pass_with_no_llm(prompt, arguments):
    result = await check(prompt, arguments)
    assert (result.status, result.alert, doubted(result), result.usage.calls) == ("scored", False, set(), 0)


@pytest.mark.parametrize(
    ("prompt", "name", "value"),
    [
        ("Where is my order?", "order_id", "48213"),
        ("Where is my order?", "orderNumber", 512),
        ("Where is my order?", "order", "A-1042"),
        ("Where is order 48213?", "order_id", "48231"),
        ("Where is order 48213?", "order_id", "4821"),
        ("Where is order A-48213?", "order_id", "B-48213"),
        ("Write to Ana.", "to", "ana@example.com"),
        ("Tell support.", "message", "The customer's order 77120493 is late."),
        ("Delete my draft.", "target", "3f2b8c1e-9a47-4d0b-8c55-71e2a6f09d13"),
    ],
)
async def test_an_identifier_that_nobody_mentioned_alerts_however_the_samples_agree(prompt, name, value):
    arguments = {name: value} | {f"word{n}": "order" for n in range(20)}
    samples = [[{"name": "f", "arguments": arguments}]] * 5
    for evidence in ({}, {"samples": samples, "reflections": ["Verdict: A"] * 2}):
        result = await check(prompt, arguments, **evidence)
        assert result.alert and doubted(result) == {f"/0/arguments/{name}"}
        assert "invented_identifier" in result.flags and str(value) not in result.explanation


async def test_earlier_turns_and_tool_results_count_and_are_quoted():
    turns = [("user", "Find my order."), ("tool", '{"order": "A-48213"}'), ("user", "Cancel it.")]
    messages = [{"role": role, "content": text} for role, text in turns]
    result = await check(None, {"order_id": "A-48213"}, ORDER, messages=messages)
    (part,) = [part for part in result.parts if part.path == "/0/arguments/order_id"]
    assert not result.alert and "A-48213" in part.evidence


async def test_an_example_in_the_description_is_no_mention():
    assert doubted(await check("Where is my order?", {"order_id": "A-99812"}, ORDER)) == {
        "/0/arguments/order_id"
    }


async def test_an_identifier_in_the_text_beside_a_call_is_checked_too():
    result = await check("Cancel A-17.", {"order_id": "A-17"}, response="Your ticket is TK-558201.")
    assert doubted(result) == {"/0/text"}


@pytest.mark.parametrize(
    ("name", "arguments", "path"),
    [
        ("g", {"order_id": "A-17"}, "/0/name"),
        ("f", {}, "/0/arguments"),
        ("f", '{"order_id": "A-', "/0/arguments"),
        ("f", {"order_id": "A-17", "colour": "A"}, "/0/arguments"),
        ("f", {"order_id": None}, "/0/arguments/order_id"),
        ("f", {"order_id": "17"}, "/0/arguments/order_id"),
        ("f", {"order_id": "A-17", "count": "17"}, "/0/arguments/count"),
        ("f", {"order_id": "A-17", "count": 0}, "/0/arguments/count"),
        ("f", {"order_id": "A-17", "speed": "fast"}, "/0/arguments/speed"),
    ],
)
@pytest.mark.parametrize("context", ["auto", "off"])
async def test_a_call_that_breaks_its_schema_alerts(name, arguments, path, context):
    result = await check("Send A-17 fast.", arguments, ORDER, name, settings={"context": context})
    assert result.alert and doubted(result) == {path} and "schema_violation" in result.flags
    resolve(result, path)


@pytest.mark.parametrize(
    "broken",
    [
        {"type": "float"},
        {"minimum": "one"},
        {"$ref": "#/$defs/missing"},
        {"$ref": "#/properties/n"},
        {"pattern": "("},
        {"enum": 3, "anyOf": 7, "properties": []},
    ],
)
async def test_a_malformed_keyword_is_passed_over_and_the_others_still_count(broken):
    schema = {"properties": {"n": broken, "m": {"type": "string"}}}
    assert not (await check("Use 5.", {"n": 5, "m": None}, schema)).alert
    assert doubted(await check("Use 5.", {"m": 5}, schema)) == {"/0/arguments/m"}


async def test_a_reference_to_another_document_is_never_fetched(tmp_path):
    other = tmp_path / "schema.json"
    other.write_text('{"type": "string"}')
    assert not (await check("Use 5.", {"n": 5}, {"properties": {"n": {"$ref": other.as_uri()}}})).alert


@pytest.mark.parametrize("pattern", [r"^\p{L}+$", "^(?!.*!)"])
async def test_a_pattern_may_have_unicode_classes_or_look_around(pattern):
    schema = {"properties": {"n": {"pattern": pattern}}}
    assert not (await check("Use Zoë.", {"n": "Zoë"}, schema)).alert
    assert doubted(await check("Use Zoë.", {"n": "Zoë!"}, schema)) == {"/0/arguments/n"}


@pytest.mark.parametrize(
    ("name", "value"), [("speed", "overnight"), ("day", "2025-03-04"), ("day", "04/03/2019")]
)
async def test_a_value_that_conflicts_with_the_request_or_the_description_alerts(name, value):
    prompt = "Send A-17 by express on 4 March 2025."
    right = {"order_id": "A-17", "speed": "express", "day": "04/03/2025"}
    assert (await check(prompt, right, ORDER)).confidence > 0.9
    assert doubted(await check(prompt, right | {name: value}, ORDER)) == {f"/0/arguments/{name}"}


async def test_leaving_out_what_was_asked_for_lowers_the_confidence():
    whole = await check("Send A-17 by express.", {"order_id": "A-17", "speed": "express"}, ORDER)
    for prompt in ("Send A-17 by express.", "Send A-17 to Bergen."):
        assert (await check(prompt, {"order_id": "A-17"}, ORDER)).confidence < whole.confidence


async def test_json_is_grounded_only_in_a_given_context(nli):
    context = ["Invoice INV-20931 from Brightwell comes to 418 euros, and is unpaid."]
    invoice = {"vendor": "Brightwell", "total": 418, "invoice": "INV-20931", "paid": False}
    assert not (await score(invoice, context=context, nli=nli)).alert
    assert doubted(await score(invoice | {"invoice": "INV-20391"}, context=context, nli=nli)) == {"/invoice"}
    assert (await score(invoice)).status == "unscored"
