"""Grounding's accuracy on labelled responses, with no LLM, at the default threshold.

    python -m benchmarks.grounding.accuracy results replies.jsonl ragtruth.jsonl --by kind

Rows are response events with `correct`, and perhaps `spans`. `bsdetector score` writes each file's results
into the folder, and a second run scores only what is missing there. An unscored row counts as confident.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

Row = dict[str, Any]


def scored(file: Path, folder: Path) -> list[Row]:
    """Each row of the file, with its `result`."""
    output = folder / file.name
    command = ["score", str(file), "--samples", "0", "--reflections", "0", "-o", str(output), "--resume"]
    subprocess.run([sys.executable, "-m", "bsdetector", *command], check=True)
    results = {each["id"]: each for each in map(json.loads, output.read_bytes().splitlines())}
    return [row | {"result": results[row["id"]]} for row in map(json.loads, file.read_bytes().splitlines())]


def marked_words(row: Row) -> list[bool]:
    """For each marked word, whether it touches a span that is labelled wrong."""
    words = []
    for mark in (mark for part in row["result"]["parts"] for mark in part.get("marks", ())):
        start = mark["start"]
        for word in row["result"]["response"][start : mark["end"]].split(" "):
            spans = row.get("spans") or ()
            words.append(any(span["start"] < start + len(word) and span["end"] > start for span in spans))
            start += len(word) + 1
    return words


def report(name: str, rows: list[Row]) -> None:
    """Prints one line of figures."""
    results = [row["result"] for row in rows]
    right, alerts = np.array([row["correct"] for row in rows]), np.array([each["alert"] for each in results])
    confidences = [1 if each["confidence"] is None else each["confidence"] for each in results]
    figures = [f"{len(rows)} rows"]
    if right.any() and not right.all():
        figures.append(f"AUROC {roc_auc_score(right, confidences):.3f}")
    for label, chosen in (("right", right), ("wrong", ~right)):
        figures += [f"{alerts[chosen].mean():.0%} of {chosen.sum()} {label} alert"] if chosen.any() else []
    if right.sum() > 1:
        by_length = alerts[right][
            np.argsort([len(row["result"]["response"]) for row in rows if row["correct"]])
        ]
        shorter, longer = np.array_split(by_length, 2)
        figures.append(f"the shorter and longer half of the right: {shorter.mean():.0%}, {longer.mean():.0%}")
    if any(row.get("spans") for row in rows) and (words := [w for row in rows for w in marked_words(row)]):
        figures.append(f"{np.mean(words):.0%} of {len(words)} marked words are in a span")
    print(f"{name}: {'; '.join(figures)}", flush=True)


def main() -> None:
    """Prints the figures of each file, and of each group of its rows."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("results", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--by", help="A key of the rows, to give figures for each of its values.")
    arguments = parser.parse_args()
    arguments.results.mkdir(exist_ok=True)
    for file in arguments.files:
        rows = scored(file, arguments.results)
        report(file.stem, rows)
        for value in sorted({row[arguments.by] for row in rows if arguments.by in row}):
            report(f"  {value}", [row for row in rows if row.get(arguments.by) == value])


if __name__ == "__main__":
    main()
