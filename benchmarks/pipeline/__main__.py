"""Runs the chosen benchmarks on one local broker."""

import argparse
import asyncio
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.pipeline import fairness, latency, memory, nli, sampler
from benchmarks.pipeline.rig import Rig
from bsdetector.demo.broker import LocalKafka
from bsdetector.settings import load_settings
from tests.support.fake_llm import FakeLlm

BENCHMARKS = {"sampler": sampler.run, "latency": latency.run, "memory": memory.run}


def main() -> None:
    """The NLI model and the method come from the settings."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.pipeline", description=__doc__)
    parser.add_argument("benchmark", choices=[*BENCHMARKS, "nli", "fairness"])
    parser.add_argument("files", nargs="*", type=Path, help="for nli and fairness: responses with samples")
    parser.add_argument("--long-rows", type=int, default=200, help="for fairness: the size of the burst")
    parser.add_argument("--bootstrap", help="a running broker, in place of a new local one")
    arguments = parser.parse_args()
    if (arguments.benchmark in BENCHMARKS) == bool(arguments.files):
        parser.error("nli and fairness need files, and the others take none")
    benchmarks = BENCHMARKS | {
        "nli": partial(nli.run, files=arguments.files),
        "fairness": partial(fairness.run, files=arguments.files, long_rows=arguments.long_rows),
    }
    settings = load_settings()
    with ExitStack() as stack:
        broker = LocalKafka(settings.cache_dir, maven_url=settings.maven_url)
        rig = Rig(
            arguments.bootstrap or stack.enter_context(broker).bootstrap, stack.enter_context(FakeLlm())
        )
        asyncio.run(benchmarks[arguments.benchmark](rig))


if __name__ == "__main__":
    main()
