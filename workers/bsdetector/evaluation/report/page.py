"""The page: headline figures, trends, plots, and the responses to review."""

import base64
import hashlib
import re
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from bsdetector import __version__
from bsdetector.evaluation import metrics
from bsdetector.evaluation.report import failures, plots
from bsdetector.evaluation.report.trends import Split, Trends, date
from bsdetector.evaluation.store import LABELLED, SCORED, ResultStore
from bsdetector.scoring.parts import cut_at_marks

# Controls cannot be shown, and a change of direction could make a text read as another.
_UNSHOWABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MOST_BYTES = 9_500_000
_LONGEST_TEXTS = (4000, 1000, 240, 60)
_PROVENANCE = {"Method": "method", "Models": "model", "NLI": "nli", "Checker": "checker"}


def render(store: ResultStore, title: str, split: Split, *, rows: int, sample: int) -> str:
    """The page as HTML, with the `rows` least confident responses and a random `sample` to review.

    Texts are shortened until the page is under 10 MB. It loads nothing, and only its own script can run.
    """
    trends, scored = Trends(store, split), store.count(SCORED)
    # Each application gets its turn, so that a large one does not fill the list.
    turn = "row_number() OVER (PARTITION BY hash(app) ORDER BY confidence, place)"
    worst = store.results(SCORED, f"{turn}, confidence, place LIMIT {rows}")
    needs_sample = scored > sample and store.count(f"{SCORED} AND correct IS NULL")
    drawn = store.results(SCORED, f"md5(id), place LIMIT {sample if needs_sample else 0}")
    context = {
        "title": title,
        "version": __version__,
        "provenance": {name: _distinct(store, column) for name, column in _PROVENANCE.items()},
        "unscored": store.query(
            "SELECT coalesce(reason, 'no reason') AS why, count(*) FROM results "
            "WHERE confidence IS NULL GROUP BY why ORDER BY count(*) DESC, why LIMIT 30"
        ),
        "trends": trends,
        "over_time": lambda group: plots.over_time(group, trends),
        "failing": {kind: failures.most_failing(store, kind) for kind in ("field", "claim")},
        "scored": scored,
        "apps": store.count(SCORED, of="DISTINCT hash(app)"),
        "worst": sorted(worst, key=lambda each: each.event.confidence or 0),
        "drawn": list(drawn),
        "lopsided": store.lopsided_labels(SCORED, LABELLED),
        **_scores(store),
    }
    template = _templates().get_template("page.html")
    for longest in _LONGEST_TEXTS:
        pieces, size = [], 0
        for piece in template.generate(context, longest=longest):
            pieces.append(_UNSHOWABLE.sub("\ufffd", piece))
            size += len(pieces[-1].encode())
            if size > _MOST_BYTES and longest != _LONGEST_TEXTS[-1]:
                break
        else:
            break
    return "".join(pieces)


def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    templates.filters |= {
        "sha256": lambda text: base64.b64encode(hashlib.sha256(text.encode()).digest()).decode(),
        "thousands": "{:,}".format,
        "amount": plots.amount,
        "date": date,
        "passages": failures.passages,
        "cut_at_marks": cut_at_marks,
        "least_confident_parts": failures.least_confident_parts,
    }
    return templates


def _distinct(store: ResultStore, column: str) -> str:
    rows = store.query(
        f"SELECT {column}, count(*) OVER () FROM (SELECT DISTINCT {column} FROM results "
        f"WHERE {column} <> '') ORDER BY 1 LIMIT 5"
    )
    more = f" and {rows[0][1] - 5:,} more" if rows and rows[0][1] > 5 else ""
    return ", ".join(name for name, _ in rows) + more


def _scores(store: ResultStore) -> dict[str, Any]:
    """The headline figures and the plots of the scores."""
    scores, alerts, labels, chances = store.columns(
        "SELECT confidence, alert, coalesce(correct::TINYINT, -1), coalesce(probability, -1) "
        f"FROM results WHERE {SCORED}"
    )
    tiles = [("Responses", f"{store.count():,}", f"{len(scores):,} scored")]
    figures = []
    if len(scores):
        tiles.append(("Alerts", f"{alerts.sum():,}", f"{alerts.mean():.1%} of those scored"))
        tiles.append(("Mean confidence", f"{scores.mean():.2f}", ""))
        thresholds = store.query(f"SELECT DISTINCT threshold FROM results WHERE {SCORED} LIMIT 2")
        figures.append(plots.distribution(scores, labels, None if thresholds[1:] else thresholds[0][0]))
    known = labels >= 0
    scores, alerts, correct, chances = scores[known], alerts[known], labels[known] == 1, chances[known]
    if known.any():
        tiles.append(("Right", f"{correct.mean():.1%}", f"of {len(correct):,} labelled"))
        if metrics.has_both(correct):
            auroc = metrics.delong_auroc(scores, correct)
            tiles.append(("AUROC", f"{auroc.value:.3f}", f"95%: {auroc.low:.3f} to {auroc.high:.3f}"))
            figures.append(plots.roc(scores, correct))
        caught = metrics.alert_quality(alerts, correct)
        if caught.precision is not None and caught.recall is not None:
            precision = f"alert precision {caught.precision:.1%}"
            tiles.append(("Wrong answers alerted", f"{caught.recall:.1%}", precision))
        shown, name = (chances, "Calibrated probability") if chances.min() >= 0 else (scores, "Confidence")
        figures += [plots.reliability(shown, correct, name), plots.risk_coverage(scores, correct)]
    return {"tiles": tiles, "plots": figures, "labelled": known.any()}
