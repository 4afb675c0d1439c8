"""Measures `bsdetector serve`, in a process of its own on 127.0.0.1, with an LLM on loopback.

python -m benchmarks.serve overhead
python -m benchmarks.serve deadline FILE    # JSON Lines of response events that have `context`
python -m benchmarks.serve overload FILE
python -m benchmarks.serve stalls tests/cases/slow/*

The NLI model comes from the settings. A row that is sent again is numbered, so that no cache answers for it.
"""

import argparse
import asyncio
import itertools
import json
import random
import statistics
import subprocess
import time
from collections import Counter
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import aiohttp

from benchmarks import usage
from bsdetector import Scorer, Settings
from tests.support.fake_llm import FakeLlm
from tests.support.processes import COMMAND, environment

_ROUNDS = 500
SHORT = {"model": "m", "prompt": "What is the capital of Norway?", "response": "Oslo"}


@dataclass
class Answer:
    status: int
    body: dict
    seconds: float

    @property
    def has_signals(self):
        return bool(self.body.get("signals"))


@asynccontextmanager
async def server(llm, *flags):
    """Gives a function that posts one event, and the server's process."""
    env = environment(
        {"openai_base_url": llm.url, "http_host": "127.0.0.1", "kafka_bootstrap": "", "reuse_seconds": 0}
    )
    process = await asyncio.create_subprocess_exec(
        *COMMAND, "serve", "--port=0", *flags, env=env, stderr=subprocess.PIPE
    )
    try:
        while not (port := json.loads(await process.stderr.readline()).get("port")):
            pass
        process.port = port
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:

            async def post(event, **params):
                started = time.perf_counter()
                async with session.post(
                    f"http://127.0.0.1:{port}/v1/score", json=event, params=params
                ) as reply:
                    return Answer(reply.status, await reply.json(), time.perf_counter() - started)

            await post(SHORT | {"samples": ["Bergen"] * 5, "reflections": ["Verdict: A"] * 2})
            yield post, process
    finally:
        if process.returncode is None:
            process.terminate()
        await process.communicate()


async def overhead(llm, *_):
    """The same response through `Scorer` and through HTTP, in turns. It brings its replies."""
    event = SHORT | {
        "samples": ["Oslo", "It is Oslo.", "Bergen", "Oslo", "Oslo"],
        "reflections": ["Verdict: A"] * 2,
    }
    direct, served = [], []
    async with server(llm) as (post, _), Scorer(Settings(openai_base_url=llm.url)) as scorer:
        await scorer.score(**event)
        for _ in range(_ROUNDS):
            started = time.perf_counter()
            await scorer.score(**event)
            direct.append(time.perf_counter() - started)
            answer = await post(event)
            assert answer.body["status"] == "scored"
            served.append(answer.seconds)
    direct_ms, served_ms = (1000 * statistics.median(each) for each in (direct, served))
    print(
        f"median ms: {direct_ms:.2f} in process, {served_ms:.2f} over HTTP, {served_ms - direct_ms:.2f} added"
    )


async def deadline(llm, rows, options):
    """A few callers, each with one request open, while every LLM call takes 10 seconds."""
    llm.reply = lambda call: asyncio.sleep(10, "Verdict: A")
    async with server(llm) as (post, _):
        answers = await _closed_loop(
            post, rows, options.callers, options.seconds, deadline_ms=options.deadline_ms
        )
        await asyncio.sleep(0.2)
        _report(answers, options.deadline_ms)
        print(f"{len(llm.calls)} LLM calls made, {llm.open} left open")


async def overload(llm, rows, options):
    """Finds the capacity, then offers twice that as a Poisson stream, and ends with SIGTERM."""
    async with server(llm, "--samples=0", "--reflections=0") as (post, process):
        started = time.perf_counter()
        finished = await _closed_loop(post, rows, 4, min(options.seconds / 4, 30))
        capacity = len(finished) / (time.perf_counter() - started)
        dice, tasks, memory = random.Random(1), [], {}
        started = due = time.perf_counter()
        for row in rows:
            due += dice.expovariate(2 * capacity)
            if due > started + options.seconds:
                break
            await asyncio.sleep(due - time.perf_counter())
            tasks.append(asyncio.create_task(post(row, deadline_ms=options.deadline_ms)))
            memory[round((due - started) / options.seconds * 10)] = usage.resident_mb(process.pid)
        seconds = time.perf_counter() - started
        await asyncio.sleep(0.2)
        still_open = sum(not task.done() for task in tasks)
        process.terminate()
        answers = await asyncio.gather(*tasks)
        status = await process.wait()
    print(f"capacity {capacity:.1f}/s; offered {len(answers) / seconds:.1f}/s for {seconds:.0f} s")
    _report(answers, options.deadline_ms)
    print("MiB with the scoring processes, at each tenth of the time:", list(memory.values()))
    print(f"SIGTERM with {still_open} requests open: all were answered, and the exit status was {status}")


async def stalls(llm, rows, options):
    """Posts 200 short responses with the files' slow records among them, while it times `/healthz`."""
    endless = SHORT | {"response": f"SELECT {'STRUCT(' * 30}a{')' * 30} FROM t"}
    slow = [endless, *({"model": "m"} | json.loads(path.read_bytes()) for path in options.files)]
    async with server(llm) as (post, process), aiohttp.ClientSession() as session:
        records = iter([*[SHORT] * 20, *slow, *[SHORT] * 180])
        posting, waits = asyncio.create_task(_closed_loop(post, records, 20, 600)), []
        while not posting.done():
            started = time.perf_counter()
            async with session.get(f"http://127.0.0.1:{process.port}/healthz"):
                waits.append(time.perf_counter() - started)
            await asyncio.sleep(0.05)
    print(dict(Counter((each.status, each.body.get("reason")) for each in posting.result())))
    print(f"/healthz answered {len(waits)} times, at worst in {1000 * max(waits):.0f} ms")


async def _closed_loop(post, rows, callers, seconds, **params):
    answers, until = [], time.perf_counter() + seconds

    async def caller():
        while time.perf_counter() < until and (row := next(rows, None)):
            answers.append(await post(row, **params))

    await asyncio.gather(*(caller() for _ in range(callers)))
    return answers


def _report(answers, deadline_ms):
    accepted = [each for each in answers if each.status == 200]
    in_time = [each for each in accepted if 1000 * each.seconds <= deadline_ms]
    print(
        f"{len(answers)} requests:", dict(Counter((each.status, each.body.get("reason")) for each in answers))
    )
    print(
        f"{len(accepted)} accepted, {len(in_time)} in time, {sum(each.has_signals for each in in_time)} in "
        f"time with their signals; the slowest took {1000 * max(each.seconds for each in accepted):.0f} ms"
    )


def _rows(paths):
    rows = [json.loads(line) for path in paths for line in path.read_bytes().splitlines()]
    random.Random(0).shuffle(rows)
    for number, row in enumerate(itertools.cycle(rows)):
        event = {
            name: row[name] for name in ("model", "prompt", "messages", "response", "context") if name in row
        }
        if number >= len(rows):
            event["response"] = f"Answer {number}: {event['response']}"
        yield event


def main():
    benchmarks = {each.__name__: each for each in (overhead, deadline, overload, stalls)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--deadline-ms", type=int, default=1500)
    parser.add_argument("--callers", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    with FakeLlm() as llm:
        asyncio.run(benchmarks[options.benchmark](llm, _rows(options.files), options))


if __name__ == "__main__":
    main()
