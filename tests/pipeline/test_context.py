from tests.support.sampling import sample

PASSAGE = "Oslo has been the capital of Norway since 1814."
CALL = {"id": "c", "type": "function", "function": {"name": "search", "arguments": "{}"}}


async def test_a_passage_that_the_prompt_lacks_is_shown_to_the_llm(llm):
    evidence = await sample(llm, context=[PASSAGE, PASSAGE])
    assert evidence.passages == [PASSAGE, evidence.prompt] == [PASSAGE, "What is the capital of Norway?"]
    assert [call.text.count(PASSAGE) for call in llm.calls] == [1, 1, 1]


async def test_a_passage_in_the_prompt_is_neither_sent_nor_stored_twice(llm):
    evidence = await sample(llm, prompt=f"{PASSAGE}\nWhat is the capital?", context=PASSAGE)
    assert [each.strip() for each in evidence.passages] == [PASSAGE, "What is the capital?"]
    assert evidence.model_dump_json().count(PASSAGE) == 1
    assert [call.text.count(PASSAGE) for call in llm.calls] == [1, 1, 1]


async def test_tool_results_and_documents_are_context(llm):
    document = {"type": "text", "text": "Bergen is a port.", "document": True}
    messages = [
        {"role": "user", "content": [document, {"type": "text", "text": "Capital?"}]},
        {"role": "assistant", "content": "I will look.", "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "c", "content": PASSAGE},
    ]
    evidence = await sample(llm, messages=messages)
    assert evidence.roles == ["passage", "user", "call", "tool"]
    assert [each.strip() for each in evidence.passages] == [
        "Bergen is a port.",
        "Capital?",
        "search({})",
        PASSAGE,
    ]
    assert llm.calls
    assert not any("document" in call.body["messages"][0]["content"][0] for call in llm.calls)


async def test_a_plan_can_take_the_prompt_as_context_or_turn_context_off(llm):
    messages = [{"role": "system", "content": PASSAGE}, {"role": "user", "content": "Capital?"}]
    assert (await sample(llm, {"context": "prompt"}, messages=messages)).passages == [PASSAGE, "Capital?"]
    llm.calls.clear()
    assert (await sample(llm, {"context": "off"}, context=[PASSAGE])).passages == []
    assert [PASSAGE in call.text for call in llm.calls] == [False] * 3


async def test_a_document_that_the_prompt_has_is_not_sent_again_for_its_title(llm):
    context = [{"text": PASSAGE, "title": "Atlas"}]
    evidence = await sample(llm, prompt=f"{PASSAGE}\nWhat is the capital?", context=context)
    assert evidence.passages == [f'{{"title": "Atlas"}}\n{PASSAGE}', "What is the capital?"]
    assert [call.text.count(PASSAGE) for call in llm.calls] == [1, 1, 1]
