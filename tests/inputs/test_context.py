"""What the model saw besides the question: passages, documents, search results, thoughts and cache marks."""

import csv

import pytest

from bsdetector.inputs import read_row, read_rows
from bsdetector_schemas.response import DOCUMENT
from tests.inputs.helpers import event, payload

PLAIN = {"prompt": "Capital?", "response": "Oslo"}
ONE, TWO = "Oslo is the capital of Norway.", "It's by a fjord."
USER = {"role": "user", "content": "Capital?"}
MARK = {"cache_control": {"type": "ephemeral"}}


def call(reply="Oslo", **request):
    result = event({"request": {"model": "m", "messages": [USER]} | request, "response": reply})
    assert event(result.model_dump(mode="json")) == result, "it must survive `send`"
    return result


def text(words, **more):
    return {"type": "text", "text": words, **more}


@pytest.mark.parametrize("name", ["contexts", "Retrieved Contexts", "retrieval_context", "source_documents"])
@pytest.mark.parametrize(
    "value",
    [
        [ONE, TWO, ONE, " "],
        [{"page_content": ONE, "metadata": {}}, {"text": TWO, "id": 7, "score": 0.5}],
        [{"content": ONE}, {"lc": 1, "kwargs": {"page_content": TWO}}],
        repr([ONE, TWO]),
        f"[{ONE!r}\n {TWO!r}]",
        f"[Document(metadata={{}}, page_content={ONE!r}), Document(page_content={TWO!r})]",
    ],
)
def test_passages_under_an_explicit_name(name, value):
    assert event(PLAIN | {name: value}).context == [ONE, TWO]
    assert event(payload("chat_completions") | {name: value}).context == [ONE, TWO]
    assert event(PLAIN | {"found": {"all": value}}, field_map={"context": "found.all"}).context[:2] == [
        ONE,
        TWO,
    ]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("Returns: 30 days", ["Returns: 30 days"]),
        ("สามสิบวัน", ["สามสิบวัน"]),
        ({"return_days": 30}, ['{"return_days": 30}']),
        ([ONE, None, [[TWO]]], [ONE, TWO]),
        ([{"page_content": ONE}, {"sku": "A-1"}], [ONE, '{"sku": "A-1"}']),
        ({"text": ONE, "price": 3}, [f'{{"price": 3}}\n{ONE}']),
        (
            [{"page_content": ONE, "type": "Document", "metadata": {"title": "Atlas", "page": 12}}],
            [f'{{"title": "Atlas", "page": 12}}\n{ONE}'],
        ),
        (
            [{"document.content": ONE, "document.metadata": '{"source": "a.pdf"}'}],
            [f'{{"source": "a.pdf"}}\n{ONE}'],
        ),
        ([["Leeds", 92], ["Hull", 71]], ['["Leeds", 92]', '["Hull", 71]']),
        (None, []),
        ([" ", {}], []),
    ],
)
def test_a_context_of_any_shape_is_read(value, expected):
    for record in (PLAIN, payload("chat_completions"), {"messages": [USER], "response": "r"}):
        read = event(record | {"context": value})
        assert read.context == expected
        assert event(read.model_dump(mode="json")) == read, "it must survive `send`"


def test_records_under_an_explicit_name_are_read():
    assert event(PLAIN | {"retrieved_contexts": [{"price": 3}]}).context == ['{"price": 3}']


def test_metadata_under_the_name_contexts_is_ignored():
    assert event(PLAIN | {"context": ONE, "contexts": {"browser": {"name": "Firefox"}}}).context == [ONE]


def test_a_map_takes_any_context_or_hides_it():
    record = PLAIN | {"context": {"price": 3}, "contexts": [ONE]}
    assert event(record, field_map={"context": "context"}).context == ['{"price": 3}']
    assert event(record, field_map={"context": ""}).context == []
    assert event(record, field_map={"context": "nowhere"}).context == [ONE]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        (repr([ONE, TWO]), [ONE, TWO]),
        (f'["{ONE}"]', [ONE]),
        (f"[1] {ONE}", [f"[1] {ONE}"]),
        ("{'name': 'Oslo', 'is': 'the capital'}", ['{"name": "Oslo", "is": "the capital"}']),
        (repr(["word " * 50_000]), ["word " * 50_000]),
        ("30 days", ["30 days"]),
        (repr([{"text": ONE}, {"price": 3}]), [ONE, '{"price": 3}']),
    ],
    ids=range(7),
)
def test_a_context_cell(tmp_path, cell, expected):
    with (tmp_path / "in.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["prompt", "response", "context"], ["p", "r", cell]])
    [row] = read_rows(tmp_path / "in.csv")
    assert read_row(row).results[0].context == expected


@pytest.mark.parametrize(
    "part",
    [
        {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": ONE}},
        {"type": "document", "source": {"type": "content", "content": [text(ONE)]}},
        {"type": "search_result", "source": "https://example.com", "content": [text(ONE)]},
        {
            "type": "file",
            "file": {"file_data": "data:text/plain;base64,T3NsbyBpcyB0aGUgY2FwaXRhbCBvZiBOb3J3YXku"},
        },
    ],
)
def test_a_document_is_a_marked_part_and_is_stored_once(part):
    result = call(messages=[{"role": "user", "content": [part]}, USER])
    assert result.messages[0]["content"] == [text(ONE, **{DOCUMENT: True})]
    assert (result.context, result.media_missing) == ([], False)


def test_search_results_from_a_tool_are_its_text():
    found = {"type": "search_result", "title": "Oslo", "content": [text(ONE)]}
    turn = {
        "role": "user",
        "content": [{"type": "tool_result", "tool_use_id": "t", "content": [found], **MARK}],
    }
    assert call(messages=[turn]).messages == [
        {"role": "tool", "tool_call_id": "t", "content": f"Oslo\n{ONE}", **MARK}
    ]


@pytest.mark.parametrize(
    "reply",
    [
        {
            "role": "assistant",
            "content": [
                {"type": "server_tool_use", "id": "s", "name": "web_search"},
                {"type": "web_search_tool_result", "content": [{"encrypted_content": "Eq"}]},
                text("Oslo", citations=[{"url": "https://example.com", "cited_text": ONE}]),
            ],
        },
        {
            "choices": [{"message": {"content": "Oslo"}}],
            "search_results": [{"url": "u", "snippet": ONE}],
            "citations": ["u"],
        },
        {
            "role": "assistant",
            "content": "Oslo",
            "annotations": [{"url_citation": {"url": "u", "content": ONE}}],
        },
        {
            "role": "assistant",
            "content": "Oslo",
            "provider_specific_fields": {"citations": [[{"url": "u", "cited_text": ONE}]]},
        },
    ],
)
def test_a_web_search_keeps_its_excerpts_and_is_flagged(reply):
    result = call(reply)
    assert (result.response, result.context) == ("Oslo", [ONE])
    assert (result.missing_from_log, result.needed_to_ask) == (["search_results"], [])


def test_what_anthropics_own_tools_read_is_context_and_not_the_answer():
    page = {"type": "document", "source": {"type": "text", "data": ONE}}
    parts = [
        {"type": "web_fetch_tool_result", "content": {"type": "web_fetch_result", "content": page}},
        {"type": "mcp_tool_result", "content": [text(TWO)]},
        text("Oslo", citations=[{"type": "char_location", "cited_text": "Oslo"}]),
    ]
    result = call({"role": "assistant", "content": parts})
    assert (result.response, result.context, result.missing_from_log) == ("Oslo", [ONE, TWO], [])


def test_cache_marks_stay_where_they_were():
    result = call(
        system=[text("Be brief.", **MARK)], tools=[{"name": "f", "inputSchema": {"type": "object"}, **MARK}]
    )
    assert result.messages == [{"role": "system", "content": [text("Be brief.", **MARK)]}, USER]
    assert result.tools == [
        {"type": "function", "function": {"name": "f", "parameters": {"type": "object"}}, **MARK}
    ]
    assert call(**MARK).messages == [{"role": "user", "content": [text("Capital?", **MARK)]}]


def test_thoughts_stay_with_their_turn_and_out_of_the_answer():
    thought = {"type": "thinking", "thinking": "Hm.", "signature": "Eq"}
    said = [thought, text("Oslo")]
    turns = [USER, {"role": "assistant", "content": said, "reasoning_content": "Hm."}, USER]
    result = call({"role": "assistant", "content": said, "reasoning_content": "Hm."}, messages=turns)
    assert result.messages[1] == {
        "role": "assistant",
        "content": "Oslo",
        "reasoning_content": "Hm.",
        "thinking_blocks": [thought],
    }
    assert result.response == event(PLAIN | {"response": said}).response == "Oslo"


def test_anthropics_answer_format():
    form = {"type": "json_schema", "schema": {"type": "object"}}
    expected = {"type": "json_schema", "json_schema": {"name": "response", "schema": {"type": "object"}}}
    assert (
        call(output_config={"format": form}).response_format
        == call(output_format=form).response_format
        == expected
    )


def test_litellm_keeps_a_system_prompt_once_or_says_that_it_is_missing():
    system = {"role": "system", "content": "Be brief."}
    record = payload("litellm_completion") | {"messages": [USER], "prompt_tokens": 12}
    beside = record | {"model_parameters": {"system": "Be brief."}, "prompt_tokens": 900}
    for each in (beside, beside | {"messages": [system, USER]}):
        assert (event(each).messages, event(each).missing_from_log) == ([system, USER], [])
    assert event(record).missing_from_log == []
    assert event(record | {"prompt_tokens": 900}).missing_from_log == ["system_prompt"]
