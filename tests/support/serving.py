"""`bsdetector serve` in the test's own process, and OTLP exports to post to it."""

import json
from contextlib import asynccontextmanager

import httpx2
from prometheus_client.parser import text_string_to_metric_families

from bsdetector.http.server import open_server
from bsdetector.settings import Settings

TRACE_ID = "0af7651916cd43dd8448eb211c80319c"


@asynccontextmanager
async def serving(nli_folder, llm=None, **settings):
    """Gives an HTTP client of a server on a free port."""
    settings = {
        "openai_base_url": llm and llm.url,
        "nli_model": str(nli_folder),
        "nli_device": "cpu",
    } | settings
    async with (
        open_server(Settings(http_port=0, **settings)) as port,
        httpx2.AsyncClient(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=90) as http,
    ):
        yield http


async def metric(http, name, **labels):
    """The sum of the series that have these labels."""
    families = text_string_to_metric_families((await http.get("/metrics")).text)
    samples = (sample for family in families for sample in family.samples)
    return sum(
        s.value for s in samples if s.name == f"bsdetector_{name}" and labels.items() <= s.labels.items()
    )


def llm_span(number, answer="Oslo"):
    """A span in the GenAI conventions. With no answer it has no content, as when capture is off."""
    attributes = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "m"}
    if answer:
        for side, role, text in ("input", "user", "Capital of Norway?"), ("output", "assistant", answer):
            messages = [{"role": role, "parts": [{"type": "text", "content": text}]}]
            attributes[f"gen_ai.{side}.messages"] = json.dumps(messages)
    values = [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()]
    return {"traceId": TRACE_ID, "spanId": f"{number:016x}", "name": "chat m", "attributes": values}


def export(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}
