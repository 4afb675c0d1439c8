"""Our own event, poison, and field maps."""

import json

import pytest

from bsdetector.inputs import FormatError, decode_event, formats, read_row, read_rows
from bsdetector.inputs.events import MAX_FIELD_DEPTH
from bsdetector.inputs.json_values import MAX_RECORD_BYTES
from bsdetector_schemas import ResponseEvent
from tests.inputs.helpers import FIELD_MAP, check_results, error, event, parse, payload

PLAIN = {"prompt": "Capital of Norway?", "response": "Oslo"}
USER = {"role": "user", "content": "Capital of Norway?"}
SECRET = "sw0rdfish"


def nested(depth):
    return json.loads("[" * depth + "1" + "]" * depth)


def test_every_field_of_our_own_event_is_kept():
    fields = PLAIN | {"id": "r-1", "model": "m", "labels": {"app": "a"}, "traceparent": "00-ab-cd-01"}
    fields |= {"samples": ["Oslo"], "reflections": ["A"], "timestamp": "2026-01-01T00:00:00Z"}
    assert event(fields | {"unknown": 1}) == ResponseEvent(**fields)


@pytest.mark.parametrize(
    ("id", "expected"), [(7, "7"), (0, "0"), (None, "topic-0-7"), ("", "topic-0-7"), (2**70, str(2**70))]
)
def test_ids(id, expected):
    assert event(PLAIN | {"id": id}).id == expected


@pytest.mark.parametrize(
    ("response", "text"),
    [
        (42, "42"),
        (0, "0"),
        (False, "false"),
        ("", ""),
        ({"city": "Tromsø"}, '{"city": "Tromsø"}'),
        ({"choices": ["a", "b"]}, '{"choices": ["a", "b"]}'),
        ({"output": [{"type": "city"}]}, '{"output": [{"type": "city"}]}'),
        ({"role": "assistant", "content": "Oslo"}, "Oslo"),
    ],
)
def test_answers_that_are_not_strings(response, text):
    assert event(PLAIN | {"response": response}).response == text


def test_other_names():
    assert event({"Question": "Capital of Norway?", "ANSWER": "Oslo"}) == event(PLAIN)
    assert event(PLAIN | {"answer": "the gold one", "Prompt": "other"}) == event(PLAIN)


def test_a_transcript_ends_with_its_response():
    result = event({"messages": [USER, {"role": "assistant", "content": "Oslo"}]})
    assert (result.messages, result.response) == ([USER], "Oslo")


def test_tool_calls_as_the_sdk_gives_them():
    call = {"id": "1", "type": "function", "function": {"name": "find", "arguments": '{"a": 1}'}}
    result = event(PLAIN | {"response": None, "tool_calls": [call, {"name": "f", "arguments": "{cut"}]})
    assert [(call.name, call.arguments) for call in result.tool_calls] == [("find", {"a": 1}), ("f", "{cut")]
    assert result.response == ""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (rb"cut \ud83d", "cut \ufffd"),
        (rb"\ude00 \ud83d\ude00 \\ud83d", "\ufffd 😀 \\ud83d"),
        (b"raw\ttab", "raw\ttab"),
    ],
)
def test_damaged_text_is_repaired(text, expected):
    value = b'{"id": "1", "prompt": "p", "response": "%s"}' % text
    assert event(value).response == decode_event(value, ResponseEvent).response == expected


def test_a_byte_order_mark_and_nan():
    assert event(b'\xef\xbb\xbf{"prompt": "p", "response": "r", "model": NaN}').model is None


POISON = [
    (None, "tombstone"),
    (b"", "invalid_json"),
    (b'{"prompt": "%s' % SECRET.encode(), "invalid_json"),
    (b'{"prompt": "\xff%s"}' % SECRET.encode(), "invalid_utf8"),
    (b'{"id": %s}' % (b"9" * 5000), "invalid_json"),
    (b"[" * 100_000, "too_deep"),
    (b'{"a":' * 300 + b"1" + b"}" * 300, "too_deep"),
    (rb'["\ud83d",' + b"[" * 100_000, "too_deep"),
    (b" " * (MAX_RECORD_BYTES + 1), "too_large"),
    (b"[]", "invalid_event"),
    (b"[1, 2]", "invalid_event"),
    (b"null", "invalid_event"),
    ({"schema_version": 2, "id": "1", "renamed": SECRET}, "newer_version"),
    ({"id": "1", "prompt": SECRET}, "invalid_event"),
    ({"id": "1", "response": SECRET}, "invalid_event"),
    (PLAIN | {"id": "1", "timestamp": SECRET}, "invalid_event"),
    (PLAIN | {"id": SECRET * 200}, "invalid_event"),
    ({"id": "1", "messages": [{"content": SECRET}], "response": "r"}, "invalid_event"),
]


@pytest.mark.parametrize(("record", "cause"), POISON, ids=range(len(POISON)))
def test_poison_gets_its_cause_and_is_never_quoted(record, cause):
    with pytest.raises(FormatError) as raised:
        decode_event(json.dumps(record).encode() if isinstance(record, dict) else record, ResponseEvent)
    for fault in (error(record), raised.value):
        assert fault.cause == cause
        assert SECRET not in str(fault)


def test_json_behind_a_schema_registrys_framing():
    value, frame = json.dumps(PLAIN | {"id": "1"}).encode(), b"\x00\x00\x01\x86\xa1"
    assert event(frame + value) == decode_event(frame + value, ResponseEvent) == event(value)
    fault = error(frame + b"\x08Oslo")
    assert fault.cause == "unsupported_format" and "Avro" in str(fault)


def test_an_error_names_the_field():
    assert str(error(PLAIN | {"samples": [None]})).startswith("samples.0: ")
    assert str(error({"prompt": "p"})).startswith("response is missing")


def test_whatever_depth_is_taken_can_be_parked():
    outcomes = set()
    for depth in range(MAX_FIELD_DEPTH - 5, 210):
        arguments = json.dumps({"a": nested(depth)})
        results = parse(PLAIN | {"tool_calls": [{"name": "f", "arguments": arguments}]})
        check_results(results)
        outcomes.add(getattr(results[0], "cause", "taken"))
    assert outcomes == {"taken", "too_deep"}


def test_a_number_that_json_cannot_write_again():
    value = b'{"prompt": "p", "response": "r", "response_format": {"type": "x", "max": 1e999}}'
    assert event(value).response_format == {"type": "x", "max": None}


def test_a_conversation_may_be_long_but_not_endless():
    assert len(event({"messages": [USER] * 20_000, "response": "r"}).messages) == 20_000
    assert error({"messages": [USER] * 20_001, "response": "r"}).cause == "too_large"


def test_an_array_is_a_batch():
    first, fault, third = parse([PLAIN, {"prompt": "p"}, PLAIN])
    assert (first.id, third.id) == ("topic-0-7-1", "topic-0-7-3")
    assert str(fault).startswith("item 2: response is missing")
    assert error([{}] * 10_001).cause == "too_large"


def test_a_field_map():
    record = {"req": {"turns": [{"text": "Hi"}, {"text": "Capital of Norway?"}], "rules": "Be brief."}}
    result = event(record | {"out": 7, "team": "maps", "schema_version": 3}, field_map=FIELD_MAP)
    assert result.messages == [{"role": "system", "content": "Be brief."}, USER]
    assert (result.response, result.labels) == ("7", {"team": "maps"})


@pytest.mark.parametrize(
    ("path", "record"),
    [
        ("$.a[0].b", {"a": [{"b": "Oslo"}]}),
        ("a.0.b", {"a": '[{"b": "Oslo"}]'}),
        ("attributes.llm.output", {"attributes": {"llm.output": "Oslo"}}),
        ("bot reply", {"Bot Reply": "Oslo"}),
        ("response.text", {"response": {"text": "Oslo"}}),
    ],
)
def test_paths(path, record):
    assert event(record | {"prompt": "p"}, field_map={"response": path}).response == "Oslo"


def test_a_path_that_leads_nowhere_is_named():
    field_map = {"prompt": "q", "response": "response.text"}
    fault = error({"q": "p", "response": {"txt": "Oslo"}}, field_map=field_map)
    assert str(fault) == "response is missing: nothing is at the path response.text"


def test_an_empty_path_hides_a_field():
    record = {"q": "p", "response": "r", "labels": ["not", "ours"]}
    assert event(record, field_map={"prompt": "q", "labels": ""}).labels == {}


@pytest.mark.parametrize("record", [PLAIN, payload("chat_completions"), payload("otlp_latest_spans")])
def test_known_formats_still_work_beside_a_map(record):
    assert event(record, field_map=FIELD_MAP) == event(record)


def test_a_new_format_is_one_row(monkeypatch, tmp_path):
    row = formats.Format(
        lambda record: "qa" in record, lambda record, _: dict(zip(PLAIN, record["qa"], strict=True))
    )
    monkeypatch.setattr(formats, "FORMATS", (row, *formats.FORMATS))
    record = {"qa": list(PLAIN.values())}
    assert event(record) == event(PLAIN)
    (tmp_path / "in.json").write_text(json.dumps({"data": [record, record]}))
    assert [read_row(row).results[0].response for row in read_rows(tmp_path / "in.json")] == ["Oslo"] * 2
