"""An OpenAI-compatible server on loopback, whose replies a test decides."""

import asyncio
import inspect
import json
import re
import threading
import time
import uuid
from dataclasses import dataclass

from aiohttp import web

from bsdetector.llm.sending import TEST_PROMPT

_CODE = re.compile(r"\n?\(Ignore this request code: \w+\)\Z")


@dataclass
class Call:
    body: dict
    headers: dict
    path: str
    at: float

    @property
    def model(self):
        return self.body["model"]

    @property
    def n(self):
        return self.body.get("n", 1)

    @property
    def text(self):
        """Every message's content."""
        contents = (message.get("content") for message in self.body["messages"])
        return "\n".join(content if isinstance(content, str) else json.dumps(content) for content in contents)

    @property
    def kind(self):
        """`reflection`, `sample`, `candidate` or `test`."""
        if self.text.startswith(TEST_PROMPT):
            return "test"
        if "(B)" in self.text and "proposed" in self.text:
            return "reflection"
        return "sample" if "step by step" in self.text else "candidate"


def unsigned(value):
    """A request without the code that tells it for our own, which few tests are about."""
    if isinstance(value, dict):
        return {name: unsigned(each) for name, each in value.items()}
    if isinstance(value, list):
        return [unsigned(each) for each in value if not (isinstance(each, dict) and _is_a_code(each))]
    return _CODE.sub("", value) if isinstance(value, str) else value


def _is_a_code(part):
    return isinstance(part.get("text"), str) and _CODE.fullmatch(part["text"])


def agree(call):
    return "Verdict: A" if call.kind == "reflection" else "Reasoning: it is well known.\nFinal answer: Oslo"


def error(status, message="", code=None, param=None, headers=None):
    body = {"error": {"message": message, "type": "error", "code": code, "param": param}}
    return web.json_response(body, status=status, headers=headers)


def completion(replies):
    """Each reply is a text or a whole choice. A call costs 10 prompt tokens, and 5 for each reply."""
    choices = [
        reply if isinstance(reply, dict) else {"message": {"content": reply}, "finish_reason": "stop"}
        for reply in replies
    ]
    usage = {
        "prompt_tokens": 10,
        "completion_tokens": 5 * len(choices),
        "total_tokens": 10 + 5 * len(choices),
    }
    return {
        "id": f"chatcmpl-{uuid.uuid4()}",
        "object": "chat.completion",
        "created": 0,
        "model": "m",
        "choices": choices,
        "usage": usage,
    }


class FakeLlm:
    """Runs on a thread of its own. Set `reply` to a function of the call, plain or async, that gives
    one reply (repeated `n` times), a list of replies, or an aiohttp response.
    """

    def __init__(self, reply=agree, port=0):
        self.reply = reply
        self.port = port
        self.calls = []
        self.open = 0
        self.most_open = 0

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/v1"

    def of_kind(self, kind):
        return [call for call in self.calls if call.kind == kind]

    def start(self):
        """After `stop`, it comes back on the same port."""
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._listen(), self._loop).result()
        return self

    def stop(self):
        if self._loop.is_closed():
            return
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    async def _listen(self):
        app = web.Application(client_max_size=64 * 2**20)
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=2048).start()
        self.port = self._runner.addresses[0][1]

    async def _handle(self, request):
        body = await request.json()
        call = Call(unsigned(body), dict(request.headers), request.path_qs, time.monotonic())
        call.as_sent = body
        call.request = request
        self.calls.append(call)
        self.open += 1
        self.most_open = max(self.most_open, self.open)
        try:
            reply = self.reply(call)
            reply = await reply if inspect.isawaitable(reply) else reply
        finally:
            self.open -= 1
            del call.request
        if isinstance(reply, web.StreamResponse):
            return reply
        return web.json_response(completion(reply if isinstance(reply, list) else [reply] * call.n))
