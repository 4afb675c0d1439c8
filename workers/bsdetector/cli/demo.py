"""`bsdetector demo`."""

import signal
from contextlib import ExitStack
from typing import Annotated

from typer import Option

from bsdetector.cli import options
from bsdetector.cli.display import note, progress, show_alert, show_result, status
from bsdetector.cli.kafka import local_kafka
from bsdetector.cli.running import run
from bsdetector.settings import Settings, load_settings
from bsdetector_schemas import AlertEvent, ConfidenceEvent

_HOSTED_MODEL = "gpt-4o-mini"
_FOR_A_SMALL_MODEL = {"temperature": 0.4, "beta": 1.0, "alert_on_reflections": False}


def demo(
    model: Annotated[
        str | None,
        Option(metavar="NAME", help=f"The configured LLM's model to ask; {_HOSTED_MODEL} by default."),
    ] = None,
    embedded: options.Embedded = False,
    nli_model: options.NliModel = None,
) -> None:
    """Run the whole pipeline on this machine.

    It starts Kafka and the workers, sends eight responses, shows their results, and stops.
    """
    settings = _with_an_llm(
        load_settings(default_model=model, embedded=embedded or None, nli_model=nli_model)
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    from bsdetector.demo import run as pipeline
    from bsdetector.demo.broker import KafkaUnavailable
    from bsdetector.runners.wiring import load_models

    with status() as say:
        load_models(settings, say)
    results: list[ConfidenceEvent] = []

    def show(result: ConfidenceEvent, alert: AlertEvent | None) -> None:
        show_result(result, header=not results)
        if alert:
            show_alert(alert)
        results.append(result)
        advance()

    with ExitStack() as stack:
        try:
            bootstrap, route = stack.enter_context(local_kafka(settings)).bootstrap, pipeline.on_kafka
            note(f"Kafka is up at {bootstrap}. Sending {len(pipeline.RESPONSES)} responses, half wrong.")
        except KafkaUnavailable as error:
            bootstrap, route = "", pipeline.in_process
            note(f"No Kafka ({error}). The same stages will run in this process.")
        with progress("Scoring", len(pipeline.RESPONSES)) as advance:
            run(route(pipeline.isolated(settings, bootstrap), show))
    alerts = sum(result.alert for result in results)
    confident = sum(result.confidence is not None and not result.alert for result in results)
    note(f"Confident answers: {confident}. Alerts: {alerts}. The demo has stopped all its parts.")


def _with_an_llm(settings: Settings) -> Settings:
    if settings.has_llm and not settings.embedded:
        model = settings.default_model or _HOSTED_MODEL
        note(f"Asking {model} at the configured endpoint; --model names another.")
        return settings.model_copy(update={"default_model": model})
    note(f"Asking the embedded {settings.embedded_model}. So small a model is only for trying things out.")
    note("It rambles and calls most answers incorrect, so here it samples at a low temperature, and its")
    note("verdicts are shown but carry no weight. Set OPENAI_API_KEY or OPENAI_BASE_URL to use a real LLM.")
    unset = {
        name: value for name, value in _FOR_A_SMALL_MODEL.items() if name not in settings.model_fields_set
    }
    return settings.model_copy(update={"embedded": True, **unset})
