"""`bsdetector serve`."""

from contextlib import suppress
from typing import Annotated

from typer import Option

from bsdetector.cli import options
from bsdetector.cli.running import Stopped, run
from bsdetector.logs import log_to_stderr
from bsdetector.settings import load_settings


def serve(
    host: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="127.0.0.1 by default. Any other needs BSDETECTOR_API_TOKEN."),
    ] = None,
    port: Annotated[int | None, Option(metavar="P", help="8080 by default; 0 takes a free one.")] = None,
    bootstrap: options.Bootstrap = None,
    method: options.Method = None,
    samples: options.Samples = None,
    reflections: options.Reflections = None,
    threshold: options.Threshold = None,
    escalate: options.Escalate = False,
    early_stop: options.EarlyStop = False,
    model: options.Model = None,
    nli_model: options.NliModel = None,
    checker_model: options.CheckerModel = None,
    embedded: options.Embedded = False,
) -> None:
    """Score responses and receive traces over HTTP.

    It needs no broker. Given one, it publishes its results there too. SIGTERM or Ctrl-C lets the accepted
    requests finish.
    """
    settings = load_settings(
        http_host=host,
        http_port=port,
        kafka_bootstrap=bootstrap,
        method=method,
        samples=samples,
        reflections=reflections,
        threshold=threshold,
        escalate=escalate or None,
        early_stop=early_stop or None,
        default_model=model,
        nli_model=nli_model,
        checker_model=checker_model,
        embedded=embedded or None,
    )
    from bsdetector.http.server import run_server

    log_to_stderr(settings.log_level)
    with suppress(Stopped):
        run(run_server(settings))
