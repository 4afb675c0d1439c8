from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

from bsdetector.outputs.metrics import Metrics
from bsdetector.pipeline.escalation import escalated
from bsdetector.settings.worker import WorkerSettings
from bsdetector_schemas import ConfidenceEvent, ResponseEvent, Usage
from tests.support.webhook import alert


def test_model_labels_are_bounded():
    metrics = Metrics(max_models=3)
    labels = [metrics.model(name) for name in ("a", None, "x" * 1000, "d", "a")]
    assert labels == ["a", "unknown", "x" * 100, "other", "a"]


def result(labels, **fields):
    scored = {"status": "scored", "confidence": 0.3, "signals": {"grounding": 0.25}, "model": "m"}
    fixed = {"id": "r", "method": "plus", "explanation": "", "scored_at": 0, "labels": labels}
    return ConfidenceEvent(**fixed, **scored | fields)


def test_results_are_counted_by_the_chosen_labels():
    metrics = Metrics.of(WorkerSettings(metric_labels=["app", "service.name", "job"]))
    labels = {"app": 'bill"ing\n', "service.name": "api", "user": "u-1"}
    for event in (
        result(labels, flags=["escalated"], usage=Usage(cost=0.5)),
        result(labels),
        alert(model="m", labels=labels),
    ):
        metrics.count_published("combiner", "confidence", event)

    series = {"model": "m", "app": labels["app"], "service_name": "api", "label_job": "unknown"}
    families = text_string_to_metric_families(generate_latest(metrics.registry).decode())
    samples = [sample for family in families for sample in family.samples]
    values = {
        each.name.removeprefix("bsdetector_"): each.value
        for each in samples
        if series.items() <= each.labels.items()
    }
    expected = {
        "responses_total": 2,
        "alerts_total": 1,
        "escalated_total": 1,
        "scoring_cost_total": 0.5,
        "signal_sum": 0.5,
    }
    assert expected.items() <= values.items()


def test_a_hundred_thousand_label_values_leave_the_series_capped():
    metrics, event = Metrics(labels=["app"]), alert()
    for n in range(100_000):
        event.labels["app"] = str(n)
        metrics.count_published("combiner", "alerts", event)
    counts = {
        each.labels["app"]: each.value
        for each in metrics.alerts.collect()[0].samples
        if each.name.endswith("total")
    }
    assert counts == {str(n): 1 for n in range(100)} | {"other": 99_900}


def test_an_escalation_is_not_counted_as_parked():
    metrics, retry = Metrics(), escalated(ResponseEvent(id="r", model="m", prompt="?", response="!"))
    for event in (retry, retry.model_copy(update={"cause": "HTTP 503"})):
        metrics.count_published("combiner", "retry", event)
    assert metrics.registry.get_sample_value("bsdetector_parked_total", {"model": "m"}) == 1
