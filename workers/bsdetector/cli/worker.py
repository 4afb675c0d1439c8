"""`bsdetector worker`."""

from contextlib import suppress
from typing import Annotated, Literal

from typer import Argument, Option

from bsdetector.cli import options
from bsdetector.cli.running import Stopped, run
from bsdetector.logs import log_to_stderr
from bsdetector.settings import load_settings


def worker(
    stage: Annotated[
        Literal["sampler", "nli", "combiner", "notifier", "exporter", "all"], Argument(help="What to run.")
    ],
    bootstrap: options.Bootstrap = None,
    port: Annotated[
        int | None, Option(help="Of /metrics, /healthz and /readyz (BSDETECTOR_HTTP_PORT).")
    ] = None,
    create_topics: Annotated[bool | None, Option(help="Create missing topics; on by default.")] = None,
    method: options.Method = None,
    samples: options.Samples = None,
    reflections: options.Reflections = None,
    threshold: options.Threshold = None,
    nli_model: options.NliModel = None,
    checker_model: options.CheckerModel = None,
    embedded: options.Embedded = False,
    escalate: options.Escalate = False,
) -> None:
    """Run a stage on Kafka.

    SIGTERM or Ctrl-C lets the records in flight finish.
    """
    settings = load_settings(
        kafka_bootstrap=bootstrap,
        http_port=port,
        create_topics=create_topics,
        method=method,
        samples=samples,
        reflections=reflections,
        threshold=threshold,
        nli_model=nli_model,
        checker_model=checker_model,
        embedded=embedded or None,
        escalate=escalate or None,
    )
    from bsdetector.runners.worker import run_worker

    log_to_stderr(settings.log_level)
    with suppress(Stopped):
        run(run_worker(stage, settings))
