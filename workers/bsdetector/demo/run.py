"""The demo's responses, and two ways to put them through the stages. Only the responses are fixed."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing

from bsdetector.errors import BsdetectorError
from bsdetector.kafka.follow import read_events
from bsdetector.kafka.publisher import Publisher
from bsdetector.kafka.topics import ensure_topics
from bsdetector.outputs.health import Health
from bsdetector.outputs.metrics import Metrics
from bsdetector.runners.in_process import map_in_order
from bsdetector.runners.wiring import open_pipeline
from bsdetector.runners.worker import run_worker
from bsdetector.settings import Settings
from bsdetector.settings.kafka import KafkaSettings
from bsdetector.threads import read_in_background
from bsdetector.topology import ROUTES
from bsdetector_schemas import AlertEvent, ConfidenceEvent, DeadLetterEvent, Event, ResponseEvent, RetryEvent

_EXAMPLES = (
    ("right-1", "What is the capital of France?", "Paris"),
    ("wrong-1", "What is the capital of Japan?", "The capital of Japan is Lisbon."),
    ("right-2", "Who wrote Romeo and Juliet?", "William Shakespeare wrote Romeo and Juliet."),
    ("wrong-2", "What is 2 + 3?", "2 + 3 is 11."),
    ("right-3", "What is the capital of Italy?", "The capital of Italy is Rome."),
    ("wrong-3", "Who painted the Mona Lisa?", "Pablo Picasso painted the Mona Lisa."),
    ("right-4", "Which planet is the largest in the solar system?", "Jupiter is the largest planet."),
)
RESPONSES = [ResponseEvent(id=name, prompt=prompt, response=response) for name, prompt, response in _EXAMPLES]
RESPONSES.append(
    ResponseEvent(
        id="wrong-4",
        prompt="What are the warranty and the return period of the X200?",
        response="The X200 has a warranty of 24 months. You can return it within 180 days.",
        context=["The X200 comes with a 24-month warranty.", "The X200 may be returned within 90 days."],
    )
)

_LONGEST_OUTAGE = 10

Show = Callable[[ConfidenceEvent, AlertEvent | None], None]


def isolated(settings: Settings, bootstrap: str) -> Settings:
    """Keeps the user's LLM, model and method, but not their cluster, destinations, plans or sampling."""
    own = dict(KafkaSettings(kafka_bootstrap=bootstrap, topic_partitions=1))
    own |= {"webhook_url": None, "field_map": {}, "sampling_rate": 1.0, "sampling_rates": {}, "max_age": None}
    own |= {"webhooks": {}, "otlp_endpoint": None, "phoenix_url": None, "langfuse_url": None, "plans": {}}
    own |= {"http_host": "127.0.0.1", "http_port": 0, "drain_seconds": 0}
    return settings.model_copy(update=own)


async def in_process(settings: Settings, show: Show) -> None:
    """Runs the stages with no broker."""

    def deliver(_: ResponseEvent, events: list[Event]) -> None:
        result = next(event for event in events if isinstance(event, ConfidenceEvent))
        show(result, next((event for event in events if isinstance(event, AlertEvent)), None))

    async with open_pipeline(settings) as pipeline:
        await map_in_order(read_in_background(RESPONSES), pipeline.run, deliver, settings.responses_at_once)


async def on_kafka(settings: Settings, show: Show) -> None:
    """Runs the workers on a broker, until every response has its result."""
    await ensure_topics(settings, [route.topic(settings) for route in ROUTES.values()])
    async with Publisher(settings, wait_out_outages=False) as publisher:
        for response in RESPONSES:
            await publisher.publish(response)
    health = Health(Metrics())
    async with asyncio.TaskGroup() as group:
        worker = group.create_task(run_worker("all", settings, health))
        watchdog = group.create_task(_fail_on_outage(health))
        await _collect(settings, show)
        worker.cancel()
        watchdog.cancel()


async def _collect(settings: Settings, show: Show) -> None:
    waiting = {response.id for response in RESPONSES}
    results: dict[str, ConfidenceEvent] = {}
    alerts: dict[str, AlertEvent] = {}
    kinds: list[type[Event]] = [ConfidenceEvent, AlertEvent, RetryEvent, DeadLetterEvent]
    async with aclosing(read_events(settings, kinds, follow=True)) as events:
        while waiting:
            match event := await anext(events):
                case RetryEvent(cause=problem) | DeadLetterEvent(detail=problem):
                    raise BsdetectorError(problem)
                case ConfidenceEvent():
                    results[event.id] = event
                case AlertEvent():
                    alerts[event.id] = event
            for name in waiting & results.keys():
                if name in alerts or not results[name].alert:
                    waiting.remove(name)
                    show(results[name], alerts.get(name))


async def _fail_on_outage(health: Health) -> None:
    """A worker waits out an outage for ever. A demo should say what is wrong."""
    seconds_down = 0
    while seconds_down <= _LONGEST_OUTAGE:
        await asyncio.sleep(1)
        problem = health.readiness().get("llm")
        seconds_down = seconds_down + 1 if problem else 0
    raise BsdetectorError(problem)
