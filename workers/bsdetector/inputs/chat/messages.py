"""Messages as LangChain, ragas and ShareGPT write them, with the names of Chat Completions."""

from typing import Any

from bsdetector.inputs.json_values import Object, as_list, as_object, embedded_json, pick

_ROLES = {
    **{role: role for role in ("system", "developer", "user", "assistant", "tool", "function")},
    **dict.fromkeys(("ai", "model", "gpt", "chatgpt", "bard", "bing", "bot"), "assistant"),
    **dict.fromkeys(("observation", "function_response"), "tool"),
    "human": "user",
}


def chat_message(item: Any) -> Object | None:
    """The item with `content` and OpenAI's name for its `role`; None if it is no known form of message."""
    match item:
        case {"role": str(role)}:
            more = as_object(item.get("additional_kwargs"))
            own = pick(item, *(name for name in item if item[name] != [])) if more else dict(item)
            return more | own | {"role": _ROLES.get(role.strip().lower(), role.strip().lower())}
        case {"lc": _, "id": [*_, str(name)], "kwargs": dict(fields)} if "Message" in name:
            return chat_message({"role": name.partition("Message")[0]} | fields)
        case {"type": str(role), "data": dict(fields)} if role in _ROLES:
            return chat_message({"role": role} | fields)
        case {"type": str(role), "content": _} if role in _ROLES or role == "AIMessageChunk":
            return chat_message(as_object(item) | {"role": role.removesuffix("MessageChunk")})
        case {"from": "function_call", "value": value}:
            return {"role": "assistant", "tool_calls": as_list(calls := embedded_json(value)) or [calls]}
        case {"from": str(role)}:
            return chat_message({"role": role, "content": item.get("value", item.get("text"))})
        case [str(role), content] if role in _ROLES:
            return {"role": _ROLES[role], "content": content}
    return None


def assistant_message(item: Any) -> Object | None:
    """The item as a chat message if it is the assistant's, or else None."""
    message = chat_message(item)
    return {"content": None} | message if message and message["role"] == "assistant" else None
