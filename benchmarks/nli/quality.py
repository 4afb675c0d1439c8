"""What each model and precision costs, and how well it separates right from wrong."""

import contextlib
import json
from argparse import Namespace
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.nli import report
from benchmarks.nli.process import Contender
from benchmarks.nli.workload import Record, read_records
from nli_onnx import Engine, resolve_model
from nli_onnx.datatypes import LABELS


def compare_models(options: Namespace) -> None:
    """Prints a row for each model and precision. Drift is from the first precision; AUROC is by file."""
    files = [read_records([path]) for path in options.files]
    rows = []
    for model in options.models:
        exact = None
        for precision in options.precisions:
            folder = resolve_model(
                model, cache_dir=options.cache_dir, precision=precision, device=options.device
            )
            contender = Contender("bsdetector", str(folder), options.device, options.threads)
            with contextlib.closing(contender):
                runs = [contender.score(records) for records in files]
            scores = [score for run in runs for score in run.scores]
            exact = exact or scores
            aurocs = [_auroc(records, run.scores) for records, run in zip(files, runs, strict=True)]
            seconds = sum(run.seconds for run in runs)
            row = {
                "model": model,
                "precision": precision,
                "responses/s": f"{len(scores) / seconds:.1f}",
                "cores used": f"{sum(run.cpu_seconds for run in runs) / seconds:.2f}",
                "peak MB": f"{runs[-1].peak_mb:.0f}",
                "AUROC of each file": " ".join(f"{auroc:.4f}" for auroc in aurocs),
                "mean AUROC": f"{np.mean(aurocs):.4f}",
                "drift: mean / p99 / max": "" if exact is scores else report.drift(scores, exact),
            }
            if options.labelled_pairs:
                engine = Engine(folder, device=options.device, threads=options.threads)
                row["accuracy on pairs"] = f"{_accuracy(engine, options.labelled_pairs):.2%}"
            rows.append(row)
    report.print_table(f"{sum(map(len, files))} responses", rows)


def _auroc(records: list[Record], scores: list[float]) -> float:
    labelled = [
        (record["correct"], score)
        for record, score in zip(records, scores, strict=True)
        if record["correct"] is not None
    ]
    return float(roc_auc_score(*zip(*labelled, strict=True))) if labelled else np.nan


def _accuracy(engine: Engine, path: Path) -> float:
    rows = [json.loads(line) for line in path.read_text("utf-8").splitlines() if line]
    judgements = engine.predict([(row["premise"], row["hypothesis"]) for row in rows])
    verdicts = [max(LABELS, key=vars(judgement).get) for judgement in judgements]
    return float(np.mean([verdict == row["label"] for verdict, row in zip(verdicts, rows, strict=True)]))
