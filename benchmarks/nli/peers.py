"""Every contender on the same responses, model and cores."""

import contextlib
import multiprocessing
import time
from argparse import Namespace

import numpy as np
from rich.console import Console
from rich.progress import track
from transformers import AutoConfig, AutoTokenizer

from benchmarks.nli import peak, report, workload
from benchmarks.nli.contenders import stock_export
from benchmarks.nli.process import Contender, Run
from benchmarks.nli.workload import Record
from nli_onnx import resolve_model
from nli_onnx.manifest import read_manifest

_REFERENCE = "optimum's export"
_SETTLE_SECONDS = 0.1
"""Thread pools spin for a while after their work, and would slow the next contender."""


def compare_peers(options: Namespace, records: list[Record]) -> None:
    """Prints one table for each workload. Contenders take turns, so a noisy spell hits them all."""
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    kinds = workload.by_length(records, lambda text: len(tokenizer.tokenize(text)))
    kinds["mixed"] = records
    folder = resolve_model(
        options.model, cache_dir=options.cache_dir, precision=options.precision, device=options.device
    )
    precision = read_manifest(folder).precision
    ours = f"BSDetector, {precision}"
    specs = {} if options.without_pytorch else {"PyTorch, batched": ("pytorch", options.model)}
    specs |= {_REFERENCE: ("optimum", _stock_folder(options)), ours: ("bsdetector", str(folder))}
    with contextlib.ExitStack() as stack:
        field = {}
        if options.uqlm_python:
            field["UQLM"] = Contender(
                "uqlm", options.model, options.device, options.threads, options.uqlm_python
            )
        field |= {name: Contender(*spec, options.device, options.threads) for name, spec in specs.items()}
        for contender in field.values():
            stack.callback(contender.close)
            contender.score(records[:1])
        for kind in options.texts:
            if not kinds[kind]:
                print(f"\nThe files have no {kind} responses.")
                continue
            chosen, lone = _choose(kinds[kind], options)
            bulk = _take_turns(field, [chosen] * options.rounds, f"{kind}: throughput")
            single = _take_turns(field, [[record] for record in lone], f"{kind}: latency")
            pairs = {pair for record in chosen for pair in workload.pairs_of(record)}
            lengths = [len(tokenizer(*pair)["input_ids"]) for pair in pairs]
            report.print_table(
                f"{kind}: {len(chosen)} responses, {len(pairs)} distinct pairs, {sum(lengths)} tokens; "
                f"latency of {len(lone)} responses with ten pairs",
                [_row(name, bulk, single[name]) for name in field],
            )
            if options.device == "cpu" and precision != "fp16":
                needed = peak.dense_operations(AutoConfig.from_pretrained(options.model), lengths)
                _print_share(needed / _best(bulk[ours]), precision, options.threads)


def _stock_folder(options: Namespace) -> str:
    folder = options.cache_dir / f"{options.model.replace('/', '--')}-stock"
    if not folder.exists():
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(stock_export, (options.model, folder))
    return str(folder)


def _choose(records: list[Record], options: Namespace) -> tuple[list[Record], list[Record]]:
    """Records for throughput and for latency."""
    full = [record for record in records if workload.has_ten_pairs(record)]
    return records[: options.responses], full[: options.lone_responses]


def _take_turns(field: dict[str, Contender], calls: list[list[Record]], label: str) -> dict[str, list[Run]]:
    runs: dict[str, list[Run]] = {name: [] for name in field}
    turns = [(name, records) for records in calls for name in field]
    for name, records in track(turns, label, console=Console(stderr=True), transient=True):
        time.sleep(_SETTLE_SECONDS)
        runs[name].append(field[name].score(records))
    return runs


def _best(runs: list[Run]) -> float:
    return min(run.seconds for run in runs)


def _row(name: str, bulk: dict[str, list[Run]], single: list[Run]) -> dict[str, str]:
    runs = bulk[name]
    latencies = [run.seconds * 1000 for run in single]
    return {
        "": name,
        "responses/s": f"{len(runs[0].scores) / _best(runs):.3f}",
        **{
            f"× {peer}": f"{_best(bulk[peer]) / _best(runs):.2f}"
            for peer in ("UQLM", _REFERENCE)
            if peer in bulk
        },
        "cores used": f"{max(run.cpu_seconds / run.seconds for run in runs):.2f}",
        **{f"p{rank} ms": f"{np.percentile(latencies, rank):.0f}" for rank in (50, 99) if latencies},
        "peak MB": f"{(runs + single)[-1].peak_mb:.0f}",
        "drift: mean / p99 / max": report.drift(runs[0].scores, bulk[_REFERENCE][0].scores),
    }


def _print_share(reached: float, precision: str, threads: int) -> None:
    most = peak.measure_peak(precision, threads)
    print(
        f"\nBSDetector reaches {reached / most:.0%} of the measured {precision} matrix-multiply peak "
        f"({reached / 1e9:.0f} of {most / 1e9:.0f} billion operations/s).",
        flush=True,
    )
