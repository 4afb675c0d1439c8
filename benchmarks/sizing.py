"""What a response of each kind of traffic costs: `python -m benchmarks.sizing FILE... --rows 20`.

Each line of a file is a response event with its `context` or `samples`. All the stages run on one core, and
no LLM is called.
"""

import argparse
import asyncio
import random
from pathlib import Path

from benchmarks import usage
from bsdetector import Settings
from bsdetector.runners.wiring import open_pipeline
from bsdetector_schemas import ResponseEvent


async def cpu_seconds(events: list[ResponseEvent]) -> float:
    """The mean CPU time of a response. The first one only warms up."""
    samples = max(len(event.samples) for event in events)
    settings = Settings(
        samples=samples, reflections=0, nli_threads=1, openai_base_url=None, openai_api_key=None
    )
    async with open_pipeline(settings) as pipeline:
        await pipeline.score(events[0])
        started = usage.cpu_seconds()
        for event in events[1:]:
            await pipeline.score(event)
        return (usage.cpu_seconds() - started) / len(events[1:])


def main() -> None:
    """Prints one line for each file."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--rows", type=int, default=20, help="Rows drawn from each file.")
    arguments = parser.parse_args()
    for path in arguments.files:
        lines = path.read_bytes().splitlines()
        random.Random(0).shuffle(lines)
        events = [ResponseEvent.model_validate_json(line) for line in lines[: arguments.rows + 1]]
        seconds = asyncio.run(cpu_seconds(events))
        print(f"{path.stem}: {seconds:.3f} CPU seconds a response, over {len(events) - 1}", flush=True)


if __name__ == "__main__":
    main()
