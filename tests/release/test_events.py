"""Released events go through today's code, and today's events through released subscribers."""

import asyncio
import json
from pathlib import Path

import jsonschema
import pytest

from bsdetector import Settings
from bsdetector.outputs.metrics import Metrics
from bsdetector.pipeline.notifier import Notifier
from bsdetector.runners.wiring import open_pipeline
from bsdetector.topology import ROUTES
from bsdetector_schemas import AlertEvent, ConfidenceEvent, ResponseEvent, ScoredEvent
from tests.release.fixtures import FIRST, SECOND, each_release, holds, lines_of
from tests.release.v0_1_0 import models as released
from tests.support.webhook import Webhook

TODAYS_SCHEMAS = Path(__file__).parents[2] / "schemas" / "json"
EVENTS = {route.kind: route.event for route in ROUTES.values()}


def stored(kind, release=FIRST):
    lines = (release / "events" / f"{kind}.jsonl").read_bytes().splitlines()
    return [EVENTS[kind].model_validate_json(line) for line in lines]


def validator(folder, kind):
    return jsonschema.Draft202012Validator(json.loads((folder / f"{kind}.json").read_text()))


def check_as_a_released_subscriber(event):
    text = event.model_dump_json()
    validator(FIRST / "schemas", ROUTES[type(event)].kind).validate(json.loads(text))
    parsed = getattr(released, type(event).__name__).model_validate_json(text)
    assert holds(json.loads(text), parsed.model_dump(mode="json"))


@pytest.fixture
def pipeline(llm, nli_folder):
    own = {"openai_base_url": llm.url, "nli_model": str(nli_folder), "nli_device": "cpu"}
    return lambda **settings: open_pipeline(Settings(**own, **settings))


@each_release
def test_a_released_event_opens_whole_and_fits_the_published_schema(release):
    for path in (release / "events").iterdir():
        schema = validator(TODAYS_SCHEMAS, path.stem)
        for event, line in zip(stored(path.stem, release), lines_of(path), strict=True):
            assert holds(event.model_dump(mode="json"), line)
            schema.validate(line)
            if hasattr(released, type(event).__name__):
                check_as_a_released_subscriber(event)


@pytest.mark.parametrize(
    ("release", "kind"),
    [
        *((FIRST, kind) for kind in ("responses", "retry", "evidence", "scored")),
        (SECOND, "evidence"),
        (SECOND, "scored"),
    ],
    ids=lambda value: getattr(value, "name", value),
)
async def test_events_left_in_a_topic_still_end_in_the_same_result(pipeline, release, kind):
    results = {event.id: event for event in stored("confidence", release)}
    for event in stored(kind, release):
        expected = results[event.id]
        async with pipeline(method=expected.method, samples=2) as stages:
            (result,) = [each for each in await stages.run(event) if isinstance(each, ConfidenceEvent)]
        assert (result.status, result.alert, result.labels) == (
            expected.status,
            expected.alert,
            expected.labels,
        )
        if kind == "scored" and "grounding" in event.signals:  # Samples no longer outweigh the source.
            assert result.confidence <= expected.confidence + 1e-6
        elif kind == "scored":
            assert result.confidence == pytest.approx(expected.confidence, abs=1e-6)
            assert result.best_answer == expected.best_answer


@pytest.mark.parametrize("include_text", [True, False])
async def test_released_subscribers_read_what_the_stages_write(pipeline, include_text):
    plans = {"labels.app=atlas": {"samples": 1, "reflections": 1, "threshold": 0.9, "best_answer": True}}
    grounded = ResponseEvent(
        id="grounded",
        model="m",
        prompt="How long is the warranty?",
        response="It lasts 24 months. Returns are free.",
        context=["The X200 comes with a 24-month warranty."],
    )
    part = {"kind": "field", "path": "/0/name", "confidence": 0.1, "evidence": "clock"}
    with_parts = ScoredEvent(**dict(stored("scored")[0]) | {"parts": [part]})
    async with pipeline(plans=plans, samples=2, include_text=include_text) as stages:
        runs = await asyncio.gather(*map(stages.run, [*stored("responses")[:6], grounded, with_parts]))
    events = [grounded, with_parts, *(event for run in runs for event in run)]
    for event in events:
        check_as_a_released_subscriber(event)
    for field in ("plan", "signals", "parts"):
        assert any(getattr(event, field, None) for event in events), field
    assert {ROUTES[type(event)].kind for event in events} >= {"evidence", "scored", "confidence", "alerts"}


async def test_the_webhook_body_keeps_all_that_it_had():
    for body in lines_of(FIRST / "webhook.jsonl"):
        alerts = [AlertEvent(**each) for each in body.get("least_confident") or [body["alert"]]]
        alerts.sort(key=lambda alert: body["ids"].index(alert.id))
        async with (
            Webhook() as webhook,
            Notifier(Settings(webhook_url=webhook.url, webhook_burst=1), Metrics()) as notify,
        ):
            await asyncio.gather(*map(notify, alerts))
        (post,) = webhook.accepted
        assert holds(post.json, body)
