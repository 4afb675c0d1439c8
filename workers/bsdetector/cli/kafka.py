"""`bsdetector kafka`."""

import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Annotated

from typer import Option

from bsdetector.cli.display import err, status
from bsdetector.settings import Settings, load_settings

if TYPE_CHECKING:
    from bsdetector.demo.broker import LocalKafka


def kafka(port: Annotated[int, Option(min=1, max=65535, help="The port on 127.0.0.1.")] = 9092) -> None:
    """Run a throw-away Apache Kafka on loopback, until Ctrl-C."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), local_kafka(load_settings(), port) as broker:
        print(f"Kafka is ready at {broker.bootstrap}. Ctrl-C stops it and deletes its data.", flush=True)
        broker.wait()


@contextmanager
def local_kafka(settings: Settings, port: int | None = None) -> Iterator["LocalKafka"]:
    """A running broker, started with progress on show."""
    from bsdetector.demo.broker import LocalKafka

    with ExitStack() as stack:
        with status() as say:

            def fetched(done: int, total: int) -> None:
                if done == total:
                    say(f"Fetched {total} jars; starting Apache Kafka")
                elif err.is_terminal:
                    say(f"Fetching Apache Kafka: {done} of {total} jars")

            say("Starting Apache Kafka")
            broker = LocalKafka(settings.cache_dir, port=port, maven_url=settings.maven_url, progress=fetched)
            stack.enter_context(broker)
        yield broker
