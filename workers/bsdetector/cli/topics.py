"""The commands that write and read the topics: `send`, `watch` and `replay`."""

import asyncio
import math
import sys
from collections import Counter
from contextlib import aclosing, suppress
from typing import Annotated

from typer import Argument, Option

from bsdetector.cli.checks import Complaints, check_selectors
from bsdetector.cli.display import note, one_line, progress, show_alert, show_result
from bsdetector.cli.inputs import Responses
from bsdetector.cli.options import File, flag, with_settings
from bsdetector.cli.running import Stopped, run
from bsdetector.errors import BsdetectorError
from bsdetector.runners.in_process import map_in_order
from bsdetector.settings import Settings
from bsdetector.settings.selectors import selects
from bsdetector.threads import read_in_background
from bsdetector.times import parse_time
from bsdetector.topology import ROUTES
from bsdetector_schemas import (
    AlertEvent,
    ConfidenceEvent,
    DeadLetterEvent,
    Event,
    FeedbackEvent,
    ResponseEvent,
)

_SENT_AT_ONCE = 256
_TAIL = 10


@with_settings("kafka_bootstrap", "encoding")
def send(settings: Settings, file: File) -> None:
    """Publish a file of responses or of feedback.

    A row with an id, `correct` and no response is feedback, and goes to the feedback topic.
    """
    responses = Responses(file, settings)
    for topic, count in (run(_send(responses, settings)) or {settings.topic_responses: 0}).items():
        note(f"Sent {count:,} to {topic}")
    responses.exit_if_faulty()


async def _send(responses: Responses, settings: Settings) -> Counter[str]:
    from bsdetector.kafka.publisher import Publisher, TooLarge
    from bsdetector.kafka.topics import ensure_topics

    in_turn = asyncio.Lock()
    sent: Counter[str] = Counter()

    async def publish(event: ResponseEvent | FeedbackEvent) -> None:
        async with in_turn:  # The last feedback on an id wins, so none may overtake another.
            # A topic is touched only once a row needs it, as a user may have rights to just one of them.
            if (topic := ROUTES[type(event)].topic(settings)) not in sent:
                await ensure_topics(settings, [topic])
                sent[topic] = 0
        try:
            await publisher.publish(event)
            sent[topic] += 1
        except TooLarge as error:
            responses.report(f"response {event.id}: {error}")

    async with Publisher(settings, wait_out_outages=False) as publisher:
        with progress("Sending") as advance:
            events = read_in_background(responses.with_feedback())
            await map_in_order(events, publish, lambda *_: advance(), _SENT_AT_ONCE)
    return sent


@with_settings("kafka_bootstrap")
def watch(
    settings: Settings,
    selectors: Annotated[
        list[str] | None,
        Argument(metavar="[SELECTOR]...", help="Only events that fit them all, such as labels.app=billing."),
    ] = None,
    alerts: Annotated[bool, Option("--alerts", help="Only alerts.")] = False,
    from_beginning: Annotated[bool, Option("--from-beginning", help="All that the topics hold.")] = False,
    since: Annotated[str | None, flag("TIME", "Start at an age or a time: 2h or 2026-03-01.")] = None,
    stop_at_end: Annotated[bool, Option("--stop-at-end", help="Stop where the topics end now.")] = False,
    count: Annotated[int | None, flag("N", "Stop after N results, or N alerts with --alerts.", min=1)] = None,
) -> None:
    """Follow confidence events and alerts, from the last few on.

    When piped, it prints one event a line: confidence events, or with --alerts the alerts.
    """
    from bsdetector.kafka.follow import read_events
    from bsdetector.kafka.topics import ensure_topics

    wanted = check_selectors(selectors)
    if since and from_beginning:
        raise BsdetectorError("give --since or --from-beginning, not both")
    start, tail = None if since is None else parse_time(since, "--since"), None if from_beginning else _TAIL
    kinds: list[type[Event]] = [AlertEvent] if alerts else [ConfidenceEvent]
    if sys.stdout.isatty() and not alerts:
        kinds.append(AlertEvent)

    async def follow() -> None:
        await ensure_topics(settings, [ROUTES[kind].topic(settings) for kind in kinds])
        seen, events = 0, read_events(settings, kinds, since=start, tail=tail, follow=not stop_at_end)
        async with aclosing(events):
            async for event in events:
                if not isinstance(event, ConfidenceEvent | AlertEvent):
                    note(f"skipped {event}")
                elif all(selects(selector, event) for selector in wanted):
                    _show(event, first=not seen)
                    seen += isinstance(event, kinds[0])
                    if seen == count:
                        return

    with suppress(Stopped):
        run(follow())


@with_settings("kafka_bootstrap")
def replay(
    settings: Settings,
    list_only: Annotated[bool, Option("--list", help="Only list them; send nothing.")] = False,
    cause: Annotated[str | None, Option(help="Only those with this cause, such as invalid_event.")] = None,
    stage: Annotated[str | None, Option(help="Only those from this stage, such as sampler.")] = None,
    again: Annotated[bool, Option("--all", help="Also those that an earlier replay sent.")] = False,
) -> None:
    """List dead letters, and send them round again.

    Each goes back to the topic that it came from. A replay with no filter remembers where it stopped.
    When piped, it prints one dead letter a line.
    """
    from bsdetector.kafka import replay as replaying

    done, complaints = 0, Complaints(most=math.inf)

    def report(letter: DeadLetterEvent | None, problem: str | None) -> None:
        nonlocal done
        done += not problem
        if letter:
            _show(letter)
        if problem:
            complaints(f"{letter.id} was not sent: {problem}" if letter else problem)

    run(replaying.replay(settings, replaying.Selection(cause, stage, again), report, send=not list_only))
    note(f"Dead letters {'listed' if list_only else 'sent back'}: {done:,}")
    complaints.exit_if_any()


def _show(event: ConfidenceEvent | AlertEvent | DeadLetterEvent, *, first: bool = False) -> None:
    if not sys.stdout.isatty():
        sys.stdout.buffer.write(f"{event.model_dump_json()}\n".encode())
        sys.stdout.flush()
    elif isinstance(event, ConfidenceEvent):
        show_result(event, header=first)
    elif isinstance(event, AlertEvent):
        show_alert(event)
    else:
        print(one_line(f"{event.id} ({event.stage}) {event.cause}: {event.detail}"))
