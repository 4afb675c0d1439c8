"""Replies for `FakeLlm` that cache prompts and bill them as OpenAI's and Anthropic's documentation says.

A token is four characters. A prompt is cached from 1,024 tokens, and only once its reply has begun.
"""

import asyncio
import json
from bisect import bisect_left

from aiohttp import web

from bsdetector_schemas import Usage
from tests.support.fake_llm import Call, agree, completion, error

SHORTEST_CACHED = 1024


def blocks_of(message):
    """Each block's text, and whether it has a `cache_control` mark."""
    content = message.get("content") or ""
    parts = content if isinstance(content, list) else [{"text": content}]
    blocks = [[part["text"], "cache_control" in part] for part in parts]
    blocks[0][0] = f"<{message['role']}>{json.dumps(message.get('tool_calls', ''))}{blocks[0][0]}"
    blocks[-1][1] |= "cache_control" in message
    return blocks


def tokens_in_common(one, other):
    tokens = range(1, len(one) // 4 + 1)
    return bisect_left(tokens, True, key=lambda count: one[: 4 * count] != other[: 4 * count])


class Provider:
    def __init__(self, answer=agree):
        self.answer = answer
        self.bill = Usage()
        self.cache = set()

    async def application_sends(self, body):
        """Caches the application's own request, and gives its cost apart from the bill."""
        before = self.bill
        self.bill = Usage()
        await self(Call(body, {}, "", 0))
        own, self.bill = self.bill, before
        return own

    async def __call__(self, call):
        if refusal := self.refusal(call):
            return refusal
        prompt, read, written, entries = self.look_up(call.body)
        await asyncio.sleep(0.01)
        self.cache |= entries
        replies = [self.answer(call) for _ in range(call.n)]
        output = sum(len(json.dumps(reply)) // 4 for reply in replies)
        price = self.price
        cost = (prompt - read - written) * price["input"] + output * price["output"]
        cost += read * price["cached_input"] + written * price.get("cache_write", 0)
        self.bill += Usage(
            calls=1,
            prompt_tokens=prompt,
            completion_tokens=output,
            cached_tokens=read,
            cache_write_tokens=written,
            cost=cost / 1e6,
        )
        usage = {"prompt_tokens": prompt, "completion_tokens": output, **self.cache_usage(read, written)}
        return web.json_response(completion(replies) | {"usage": usage})


class PrefixCache(Provider):
    """OpenAI: it has `n`, and caches any prefix in steps of 128 tokens. A schema and tools come first."""

    price = {"input": 1.25, "cached_input": 0.125, "output": 10}

    def refusal(self, call):
        if "cache_control" in json.dumps(call.body):
            return error(400, "Unknown parameter: 'messages[0].content[0].cache_control'.")
        return None

    def look_up(self, body):
        text = json.dumps([body.get("response_format"), body.get("tools")])
        text += "".join(block for message in body["messages"] for block, _ in blocks_of(message))
        shared = max((tokens_in_common(text, other) for other in self.cache), default=0)
        return len(text) // 4, shared // 128 * 128 if shared >= SHORTEST_CACHED else 0, 0, {text}

    def cache_usage(self, read, written):
        return {"prompt_tokens_details": {"cached_tokens": read}}


class BreakpointCache(Provider):
    """OpenAI from GPT-5.6 on: a prefix is cached, and found, only at a breakpoint or at the prompt's end."""

    price = {"input": 1.25, "cached_input": 0.125, "cache_write": 1.5625, "output": 10}
    refusal = PrefixCache.refusal

    def look_up(self, body):
        text, prefixes = json.dumps([body.get("response_format"), body.get("tools")]), []
        for message in body["messages"]:
            text += "".join(block for block, _ in blocks_of(message)) + "<end>"
            if "prompt_cache_breakpoint" in json.dumps(message) or message is body["messages"][-1]:
                prefixes += [text] * (len(text) // 4 >= SHORTEST_CACHED)
        read = max((len(prefix) // 4 for prefix in prefixes if prefix in self.cache), default=0)
        return len(text) // 4, read, len(prefixes[-1]) // 4 - read if prefixes else 0, set(prefixes)

    def cache_usage(self, read, written):
        return {"prompt_tokens_details": {"cached_tokens": read, "cache_write_tokens": written}}


class MarkCache(Provider):
    """Anthropic: no `n`, and only whole blocks up to a mark are cached. `tool_choice` precedes the turns."""

    price = {"input": 3, "cached_input": 0.3, "cache_write": 3.75, "output": 15}

    def refusal(self, call):
        if json.dumps(call.body).count('"cache_control"') > 4:
            return error(400, "A maximum of 4 blocks with cache_control may be provided.")
        return error(400, "anthropic does not support parameters: ['n']") if call.n > 1 else None

    def look_up(self, body):
        blocks = [[json.dumps(tool["function"]), "cache_control" in tool] for tool in body.get("tools", [])]
        blocks.append([json.dumps(body.get("response_format")), False])
        blocks += [block for m in body["messages"] if m["role"] == "system" for block in blocks_of(m)]
        blocks.append([json.dumps(body.get("tool_choice", "auto")), False])
        blocks += [block for m in body["messages"] if m["role"] != "system" for block in blocks_of(m)]
        prefixes = ["\0".join(text for text, _ in blocks[: end + 1]) for end in range(len(blocks))]
        marks = [
            at for at, (_, mark) in enumerate(blocks) if mark and len(prefixes[at]) // 4 >= SHORTEST_CACHED
        ]
        looked_at = (prefix for at in marks for prefix in prefixes[max(at - 20, 0) : at + 1])
        read = max((len(prefix) // 4 for prefix in looked_at if prefix in self.cache), default=0)
        written = len(prefixes[marks[-1]]) // 4 - read if marks else 0
        return len(prefixes[-1]) // 4, read, written, {prefixes[at] for at in marks}

    def cache_usage(self, read, written):
        return {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}


def long_text(name, tokens):
    """Text that shares no prefix with that of another name."""
    return f"{name}. {'The notes go on. ' * tokens}"[: 4 * tokens]


def marked(text):
    return [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]
