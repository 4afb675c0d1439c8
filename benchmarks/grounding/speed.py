"""Grounding's speed and memory, beside ModernBERT reading each context and response once in PyTorch.

    python -m benchmarks.grounding.speed ragtruth.jsonl --rows 40

That is LettuceDetect's work, on its base model. Both use the same cores, one after the other. Each row has
another context, and none is scored twice, so no cache helps.
"""

import argparse
import asyncio
import json
import random
import resource
import time
from pathlib import Path
from typing import Any

from benchmarks import usage
from bsdetector import Scorer, Settings

PEER = "answerdotai/ModernBERT-base"

Row = dict[str, Any]


async def time_ours(runs: list[list[Row]], settings: Settings) -> list[float]:
    """The seconds that all the stages take for each run of rows."""
    seconds = []
    async with Scorer(settings) as scorer:
        await scorer.score("Warm?", "The rod is 2 m long.", context=["The rod has a length of 2 yards."])
        for rows in runs:
            started = time.perf_counter()
            await asyncio.gather(
                *(scorer.score(row["prompt"], row["response"], context=row["context"]) for row in rows)
            )
            seconds.append(time.perf_counter() - started)
        peak, total = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10, usage.resident_mb()
        print(f"peak memory {peak} MB; now {total} MB with the scoring processes")
    return seconds


def time_peer(rows: list[Row], threads: int) -> float:
    """The seconds for the rows, in fp32. Larger batches gain nothing on a CPU."""
    import torch
    from transformers import AutoModelForTokenClassification, AutoTokenizer

    torch.set_num_threads(threads)
    tokenizer = AutoTokenizer.from_pretrained(PEER)
    network = AutoModelForTokenClassification.from_pretrained(PEER).eval()
    with torch.inference_mode():
        network(**tokenizer("Warm.", "Warm.", return_tensors="pt"))
        started = time.perf_counter()
        for row in rows:
            network(**tokenizer("\n".join(row["context"]), row["response"], return_tensors="pt"))
        return time.perf_counter() - started


def with_ten_times_the_context(row: Row, contexts: list[list[str]], draw: random.Random) -> Row:
    """The row with other rows' passages around its own."""
    passages = list(row["context"])
    size = 10 * sum(map(len, passages))
    for other in draw.sample(contexts, len(contexts)):
        if sum(map(len, passages)) < size and other != row["context"]:
            passages = passages + other if draw.random() < 0.5 else other + passages
    return row | {"context": passages}


def main() -> None:
    """Prints the seconds a row of each, and their ratios."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--rows", type=int, default=40)
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    draw = random.Random(0)
    everything = [json.loads(line) for line in arguments.file.read_bytes().splitlines()]
    by_context = {tuple(row["context"]): row for row in draw.sample(everything, len(everything))}
    rows = draw.sample(list(by_context.values()), arguments.rows)
    contexts = [list(each) for each in by_context]
    longer = [with_ten_times_the_context(row, contexts, draw) for row in rows]
    settings = Settings(samples=0, reflections=0, nli_threads=arguments.threads, nli_device="cpu")
    ours, ours_longer = asyncio.run(time_ours([rows, longer], settings))
    peer = time_peer(rows, arguments.threads)
    print(
        f"{ours / len(rows):.2f} s a row, the peer {peer / len(rows):.2f} s: {peer / ours:.2f} times as fast"
    )
    print(f"ten times the context takes {ours_longer / ours:.2f} times as long")


if __name__ == "__main__":
    main()
