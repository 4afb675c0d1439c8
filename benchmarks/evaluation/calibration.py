"""How a calibration does on other groups: python -m benchmarks.evaluation.calibration RESULTS MAX_ERROR

Many times, it runs `calibrate --fit-weights` on 300 labelled results, drawn by their `group`, and measures on
the other groups. Those are a small sample too, so it also prints the calibration error that exact
probabilities would show on so few rows, and the error of all splits' held-out rows together.
"""

import sys
from collections import Counter, defaultdict
from contextlib import suppress

import numpy as np

from bsdetector.errors import BsdetectorError
from bsdetector.evaluation.calibrate import ErrorTarget, calibrate
from bsdetector.evaluation.examples import Example, example_of
from bsdetector.evaluation.gold import gives_gold
from bsdetector.evaluation.metrics import auroc, calibration_error
from bsdetector.evaluation.results import Result, read_result
from bsdetector.inputs import read_rows
from bsdetector.scoring.calibration import Calibration, weighted
from bsdetector.settings import Settings

LABELS = 300
SPLITS = 50


def read_groups(path: str) -> list[list[Example]]:
    """The labelled results that have the most common signals, by group."""
    settings, groups = Settings(_env_file=None), defaultdict(list)
    for row in read_rows(path):
        event, truth = read_result(row.data)
        if truth.correct is None and truth.gold and event.response:
            truth = truth._replace(correct=gives_gold(event.prompt or "", event.response, truth.gold))
        if event.confidence is not None and truth.correct is not None:
            groups[row.data.get("group", event.id)].append(example_of(Result(event, truth), settings))
    ((scale, _),) = Counter(each.scale for group in groups.values() for each in group).most_common(1)
    return [[each for each in group if each.scale == scale] for group in groups.values()]


def confidence(example: Example, calibration: Calibration) -> float:
    return weighted(example.signals, calibration.weights) if calibration.weights else example.confidence


def main(path: str, max_error: float) -> None:
    groups, random = read_groups(path), np.random.default_rng(0)
    found, pooled = defaultdict(list), []
    for _ in range(SPLITS):
        fitted: list[Example] = []
        others: list[Example] = []
        for place in random.permutation(len(groups)):
            (fitted if len(fitted) < LABELS else others).extend(groups[place])
        calibration = calibrate(fitted[:LABELS], None, fit_weights=True).calibration
        correct = np.array([each.correct for each in others])
        scores = np.array([confidence(each, calibration) for each in others])
        chances = np.array([calibration.probability(score) for score in scores])
        default = auroc(np.array([each.confidence for each in others]), correct)
        pooled.append((chances, correct))
        found["held-out rows"].append(len(others))
        found["weights kept"].append(bool(calibration.weights))
        found["calibration error"].append(calibration_error(chances, correct))
        found["that of exact probabilities"].append(
            calibration_error(chances, random.random(len(others)) < chances)
        )
        found["default AUROC"].append(default)
        found["AUROC of the confidence, less that"].append(auroc(scores, correct) - default)
        found["AUROC of the probability, less that"].append(auroc(chances, correct) - default)
        with suppress(BsdetectorError):
            guarantee = calibrate(
                fitted[:LABELS], ErrorTarget(max_error, 0.95), fit_weights=True
            ).calibration.guarantee
            assert guarantee
            for name, rows in (("the other groups", others), ("all rows", fitted + others)):
                passed = [each for each in rows if confidence(each, calibration) >= guarantee.threshold]
                wrong = [not each.correct for each in passed if not each.denied]
                found[f"guarantee holds on {name}"].append(sum(wrong) <= max_error * len(wrong))
            found["share unflagged"].append(guarantee.coverage)
    print(f"{path}: a guarantee of {max_error:.0%} in {len(found['share unflagged'])} of {SPLITS} splits")
    for name, values in found.items():
        print(f"  {name}: {np.mean(values):.3f}" if values else f"  {name}: -")
    together = calibration_error(*map(np.concatenate, zip(*pooled, strict=True)))
    print(f"  calibration error of all splits together: {together:.3f}")


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))
