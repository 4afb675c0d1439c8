"""Fits the three numbers that turn the checker's findings into a confidence.

    python -m training.calibrate DATA --checker adapter.safetensors

It prints `CALIBRATION` for `bsdetector.scoring.signals.grounding`, from the groups that training held out.
"""

import argparse
import math
from pathlib import Path
from random import Random

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.utils.class_weight import compute_sample_weight

from bsdetector.pipeline.thresholds import DEFAULT_THRESHOLDS
from bsdetector.scoring.signals.grounding import features
from bsdetector.settings import Settings
from nli_onnx import DEFAULT_CHECKER, Check, Checker, resolve_checker
from training.examples import Response, is_held_out, read_groups
from training.mixture import find
from training.scenes import FOLDER, read_scenes

SETS = ("rag_qa", "rag_summary", "rag_data", "bump", "wice", "quintd")
_MOST_RESPONSES = 80
FALSE_ALERTS = 0.1
"""The share of the right responses that fall under the default threshold."""


def held_out(folder: Path) -> dict[str, list[Response]]:
    """Responses that training has not seen, by set."""
    random = Random(0)
    scenes = (each for path in sorted(FOLDER.glob("*.txt")) for each in read_scenes(path).items())
    found = {
        "scenes": [each for name, scene in scenes if is_held_out(name) for each in scene.twins(random, 0)]
    }
    for name in SETS:
        groups = [group for key, group in read_groups(find(folder, name)).items() if is_held_out(key)]
        responses = [response for group in groups for response in group]
        found[name] = random.sample(responses, min(len(responses), _MOST_RESPONSES))
    return found


def fit(worst: list[tuple[float, float, float]], is_wrong: list[bool], sets: list[str]) -> tuple[float, ...]:
    """A logistic regression on each response's worst claim, with its intercept moved to `FALSE_ALERTS`.

    Each set's right and wrong responses weigh the same, or the many short scenes would decide alone.
    """
    table, wrong = np.array(worst)[:, 1:], np.array(is_wrong)
    balance = compute_sample_weight("balanced", [f"{a} {b}" for a, b in zip(sets, is_wrong, strict=True)])
    weights = LogisticRegression().fit(table, wrong, sample_weight=balance).coef_[0]
    threshold = DEFAULT_THRESHOLDS["plus"]
    intercept = math.log((1 - threshold) / threshold) - np.quantile(table[~wrong] @ weights, 1 - FALSE_ALERTS)
    return tuple(round(float(each), 2) for each in (intercept, *weights))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.calibrate", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public sets")
    parser.add_argument("--checker", default=DEFAULT_CHECKER, help="an adapter, or an exported folder")
    arguments = parser.parse_args()
    checker = Checker(resolve_checker(arguments.checker, cache_dir=Settings().models_dir, progress=print))
    by_set = held_out(arguments.data)
    responses = [each for some in by_set.values() for each in some]
    sets = [name for name, some in by_set.items() for _ in some]
    found = checker.predict([Check.of(each.passages, each.text) for each in responses])
    worst = [max(features(findings)) for findings in found]
    print(f"CALIBRATION = {fit(worst, [bool(each.faults) for each in responses], sets)}")


if __name__ == "__main__":
    main()
