"""A request's tools and answer format, and the model's tool calls."""

from typing import Any

from bsdetector.inputs.json_values import Object, as_object, as_objects, as_text, embedded_json, pick
from bsdetector.inputs.paths import first_at


def tool_fields(request: Object) -> Object:
    """`tools`, `tool_choice` and `response_format`. Tools that the provider itself runs are left out."""
    definitions = as_objects(request.get("tools") or request.get("functions"))
    tools = [tool | pick(each, "cache_control") for each in definitions if (tool := _chat_tool(each))]
    choice = _chat_choice(request.get("tool_choice") or request.get("function_call")) if tools else None
    return {"tools": tools or None, "tool_choice": choice, "response_format": _chat_format(request)}


def calls_in(message: Object, parts: list[Object]) -> list[Object]:
    """A message's tool calls. LangChain lists each both among the parts and beside them."""
    listed = as_objects(message.get("tool_calls"))
    ids = {as_text(call.get("id")) for call in listed}
    blocks = (part for part in parts if part["type"] == "tool_use")
    return listed + [block for block in blocks if as_text(block.get("id")) not in ids]


def answer_call(call: Object) -> Object:
    """One entry of a response event's `tool_calls`."""
    name, arguments = _name_and_arguments(call)
    return {"name": name, "arguments": {} if arguments in (None, "") else embedded_json(arguments)}


def earlier_call(call: Object) -> Object:
    """One entry of an assistant message's `tool_calls`."""
    if isinstance(call.get("custom"), dict):
        return pick(call, "id", "type", "custom")
    name, arguments = _name_and_arguments(call)
    function = {"name": as_text(name), "arguments": "{}" if arguments is None else as_text(arguments)}
    # Gemini refuses a conversation whose calls have lost the signature in `extra_content`.
    kept = pick(call, "extra_content", "provider_specific_fields", "cache_control")
    return {"id": as_text(call.get("id")), "type": "function", "function": function} | kept


def _name_and_arguments(call: Object) -> tuple[Any, Any]:
    inner = as_object(call.get("function") or call.get("custom")) or call
    return inner.get("name"), inner.get("arguments", inner.get("input", inner.get("args")))


def _chat_tool(tool: Object) -> Object | None:
    match tool:
        case {"function": dict()} | {"custom": dict()}:
            return tool
        case {"toolSpec": dict(inner)}:
            return _chat_tool(inner)
        case {"name": str(), "input_schema": dict()} | {"name": str(), "inputSchema": dict()}:
            schema = first_at(tool, "inputSchema.json inputSchema.jsonSchema inputSchema input_schema")
            return _chat_tool(pick(tool, "name", "description") | {"parameters": schema or {}})
        case {"type": "custom", "name": str()}:
            custom = pick(tool, "name", "description")
            if grammar := pick(as_object(tool.get("format")), "definition", "syntax"):
                custom["format"] = {"type": "grammar", "grammar": grammar}
            return {"type": "custom", "custom": custom}
        case {"name": str()} if tool.get("type", "function") == "function":
            return {"type": "function", "function": pick(tool, "name", "description", "parameters", "strict")}
    return None


def _chat_choice(choice: Any) -> Any:
    match choice:
        case str() | {"function": dict()} | {"custom": dict()} | {"allowed_tools": dict()}:
            return choice
        case {"type": "allowed_tools", "mode": mode}:
            tools = [tool for tool in map(_chat_tool, as_objects(choice.get("tools"))) if tool]
            return {"type": "allowed_tools", "allowed_tools": {"mode": mode, "tools": tools}}
        case {"name": str(name)} | {"toolName": str(name)} if choice.get("type") != "mcp":
            kind = "custom" if choice.get("type") == "custom" else "function"
            return {"type": kind, kind: {"name": name}}
        case {"type": "any" | "required" | "none" as kind}:
            return "none" if kind == "none" else "required"
    return None


def _chat_format(request: Object) -> Object | None:
    text, config = as_object(request.get("text")), as_object(request.get("output_config"))
    form = request.get("response_format") or text.get("format") or config.get("format")
    form = as_object(form or request.get("output_format"))
    if form.get("type") == "json_schema" and "json_schema" not in form:
        schema = {"name": "response"} | pick(form, "name", "description", "schema", "strict")
        return {"type": "json_schema", "json_schema": schema}
    return None if form.get("type") in (None, "text") else form
