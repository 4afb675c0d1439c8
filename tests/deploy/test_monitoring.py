"""The rules, the dashboard and their manuals, against promtool and the catalogue of metrics."""

import re

import pytest
import yaml
from prometheus_client.metrics import MetricWrapperBase

from bsdetector.outputs.metrics import Metrics
from bsdetector.topology import ROUTES
from tests.support.monitoring import ALERTS, DASHBOARD, RULES, panel_queries
from tests.support.tools import ROOT, run

RULE_TESTS = sorted((ROOT / "tests/deploy").glob("rules*_test.yaml"))
FROM_PROMETHEUS = {"namespace", "job"}
QUERIES = [
    *((rule.get("alert") or rule["record"], rule["expr"]) for rule in RULES),
    *panel_queries(),
    *((item["name"], item["query"]) for item in DASHBOARD["templating"]["list"] if item["type"] == "query"),
]


def catalogue(**options):
    return [metric for metric in vars(Metrics(**options)).values() if isinstance(metric, MetricWrapperBase)]


def known_series():
    """The labels of every series that a worker exposes or a rule records."""
    series = {}
    for metric in catalogue(labels=["app"]):
        child = metric.labels(*metric._labelnames) if metric._labelnames else metric
        for sample in child.collect()[0].samples:
            series[sample.name] = {*metric._labelnames, *sample.labels, *FROM_PROMETHEUS}
    for rule in RULES:
        if "record" in rule:
            series[rule["record"]] = set(re.search(r"by \((.*?)\)", rule["expr"])[1].split(", "))
    return series


def test_the_rules_fire_and_stay_quiet_as_their_tests_say():
    run("promtool", "test", "rules", *RULE_TESTS)


def test_every_alert_is_tested_both_firing_and_quiet():
    tests = [test for file in RULE_TESTS for test in yaml.safe_load(file.read_text())["tests"]]
    checks = [check for test in tests for check in test["alert_rule_test"]]
    tested = {(check["alertname"], bool(check["exp_alerts"])) for check in checks}
    assert tested == {(alert, firing) for alert in ALERTS for firing in (True, False)}


@pytest.mark.parametrize(("name", "query"), QUERIES, ids=[name for name, _ in QUERIES])
def test_a_query_names_only_metrics_and_labels_that_exist(name, query):
    series = known_series()
    selectors = re.findall(r"([\w:]+)\{(.*?)\}", query) + re.findall(r"label_values\(([\w:]+)(),", query)
    assert selectors
    assert set(re.findall(r"[\w:]*bsdetector_[\w:]*", query)) <= set(series)
    labels = set()
    for metric, matchers in selectors:
        labels |= series[metric]
        assert set(re.findall(r'(\w+)(?:=|!=|=~|!~)"', matchers)) <= series[metric]
    for grouping in re.findall(r"(?:by|without) \((.*?)\)", query):
        assert set(grouping.split(", ")) <= labels
    assert set(re.findall(r'stage!?="(\w+)"', query)) <= {route.reader for route in ROUTES.values()}
    assert set(re.findall(r'kind="(\w+)"', query)) <= {route.kind for route in ROUTES.values()}


def test_every_panel_query_parses(tmp_path):
    rules = [{"record": f"panel{n}", "expr": query} for n, (_, query) in enumerate(panel_queries())]
    (tmp_path / "panels.yaml").write_text(yaml.safe_dump({"groups": [{"name": "panels", "rules": rules}]}))
    assert f"{len(rules)} rules found" in run("promtool", "check", "rules", tmp_path / "panels.yaml")


def test_every_alert_has_a_runbook_entry():
    manual = (ROOT / "docs/alerts.md").read_text()
    assert re.findall(r"^### (Bsdetector\w+)$", manual, re.MULTILINE) == ALERTS


def test_the_manual_lists_every_metric_with_its_type_and_labels():
    manual = (ROOT / "docs/alerts.md").read_text()
    rows = re.findall(r"^\| `(bsdetector_\w+)` \| (\w+) \|(.*?)\|", manual, re.MULTILINE)
    listed = {name: (kind, tuple(re.findall(r"`(\w+)`", labels))) for name, kind, labels in rows}
    assert listed == {
        metric._name + ("_total" if metric._type == "counter" else ""): (metric._type, metric._labelnames)
        for metric in catalogue()
    }
