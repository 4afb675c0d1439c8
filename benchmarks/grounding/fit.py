"""Fits the weights of grounding, and measures them by cross-validation over `group`.

    python -m benchmarks.grounding.fit qa.jsonl summaries.jsonl --also other.jsonl --write

Rows are response events with `context`, `correct`, `group` and `spans` (the wrong parts of the response).
The package's weights choose which claims the NLI model reads, so run it again after `--write`.
"""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import GroupKFold

from benchmarks.grounding.rows import judge, subjects
from bsdetector.scoring.claims import support
from bsdetector.scoring.fusion import in_doubt
from bsdetector.scoring.pairs import Relations
from bsdetector.scoring.replies.refusal import is_refusal
from bsdetector.scoring.signals.grounding import ClaimGrounding
from bsdetector.settings import Settings
from bsdetector.stages.thresholds import DEFAULT_THRESHOLDS

_FOLDS = 5
_THRESHOLD = DEFAULT_THRESHOLDS["plus"]
_WRONG_CLAIM_WEIGHT = 2
"""A missed claim counts as this many false alarms, which puts the default threshold near the best F1."""


@dataclass
class Row:
    """One response. `signal` is None if it would be unscored."""

    dataset: str
    group: str
    is_wrong: bool
    spans: list[dict[str, int]]
    signal: ClaimGrounding | None

    def marks(self, start: int | None, end: int | None) -> bool:
        """Whether a span that is marked as wrong overlaps this one."""
        return any(span["start"] < (end or 0) and span["end"] > (start or 0) for span in self.spans)


def read(path: Path, settings: Settings) -> list[Row]:
    """The rows of one data set."""
    rows = []
    for row, subject in subjects(path, settings):
        evidence = subject.evidence
        is_scored = ClaimGrounding.fits(subject) and not is_refusal(evidence.response, evidence.prompt)
        signal = ClaimGrounding(subject) if is_scored else None
        rows.append(Row(path.stem, row["group"], not row["correct"], row.get("spans", []), signal))
    return rows


def fit(rows: list[Row], relations: Relations) -> dict[str, float]:
    """A logistic regression of whether a claim is wrong on its features."""
    examples = [
        (features, row.marks(claim.start, claim.end))
        for row in rows
        if row.signal
        for claim, features in row.signal.evidence(relations).items()
    ]
    features, wrong = zip(*examples, strict=True)
    model = LogisticRegression(class_weight={True: _WRONG_CLAIM_WEIGHT, False: 1}, max_iter=1000)
    model.fit(np.array(features, dtype=float), wrong)
    values = [*model.intercept_, *model.coef_[0]]
    return {
        name: round(float(value), 3)
        for name, value in zip(["intercept", *support.Features._fields], values, strict=True)
    }


def score(rows: list[Row], relations: Relations, weights: dict[str, float]) -> list[tuple[Row, float, list]]:
    """Each row with its confidence, and each claim's label and confidence. An unscored row counts as 1."""
    support.WEIGHTS.update(weights)
    scored = []
    for row in rows:
        found = row.signal.measure(relations) if row.signal else None
        claims = [(row.marks(part.start, part.end), part.confidence) for part in found.parts] if found else []
        scored.append((row, 1 if not found or found.value is None else found.value, claims))
    return scored


def report(name: str, scored: list[tuple[Row, float, list]]) -> float:
    """Prints one line of figures, and gives the AUROC."""
    wrong = np.array([row.is_wrong for row, _, _ in scored])
    confidence = np.array([value for _, value, _ in scored])
    alerts, doubts = confidence < _THRESHOLD, np.array([in_doubt(value, _THRESHOLD) for value in confidence])
    claims = np.array([claim for _, _, claims in scored for claim in claims])
    by_claim = f"{roc_auc_score(claims[:, 0], -claims[:, 1]):.3f}" if claims[:, 0].any() else "-"
    auroc = roc_auc_score(wrong, -confidence)
    print(
        f"{name}: {len(scored)} rows, AUROC {auroc:.3f}, by claim {by_claim}, "
        f"F1 {f1_score(wrong, alerts):.3f}, "
        f"alerts on {alerts[wrong].mean():.0%} of wrong and {alerts[~wrong].mean():.0%} of right rows; "
        f"escalates {doubts.mean():.0%} of rows, with {doubts[alerts != wrong].mean():.0%} of the mistakes"
    )
    return auroc


def main() -> None:
    """Prints held-out figures, and then the weights that all the rows give."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--also", type=Path, nargs="+", default=[], help="Sets to measure and not to fit on.")
    parser.add_argument("--judgements", type=Path, default=Path("judgements.jsonl"), help="A cache of NLI.")
    parser.add_argument("--write", action="store_true", help="Replace the package's weights.")
    arguments = parser.parse_args()
    settings = Settings(samples=0, reflections=0)
    rows = [row for path in arguments.files for row in read(path, settings)]
    others = {path.stem: read(path, settings) for path in arguments.also}
    everything = rows + [row for other in others.values() for row in other]
    pairs = (pair for row in everything if row.signal for pair in row.signal.pairs())
    relations = judge(pairs, arguments.judgements, settings)

    scored = []
    for fitted, held_out in GroupKFold(_FOLDS).split(rows, groups=[row.group for row in rows]):
        weights = fit([rows[place] for place in fitted], relations)
        scored += score([rows[place] for place in held_out], relations, weights)
    names = [path.stem for path in arguments.files]
    aurocs = [report(name, [each for each in scored if each[0].dataset == name]) for name in names]
    report("pooled", scored)
    print(f"mean AUROC {np.mean(aurocs):.3f}")

    weights = fit(rows, relations)
    for name, other in others.items():
        report(f"{name} (not fitted on)", score(other, relations, weights))
    print(weights)
    if arguments.write:
        Path(support.__file__).with_name("weights.json").write_text(json.dumps(weights, indent=2) + "\n")


if __name__ == "__main__":
    main()
