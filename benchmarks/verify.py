"""What `--verify` costs and mends at three widths of its band, with a judge that is never wrong.

    python -m benchmarks.verify replies.jsonl ragtruth.jsonl

Rows are response events with `correct`, and perhaps `spans`. The judge is a server on loopback. It rejects a
claim that touches a span, or any claim of a wrong row that has no spans. So these figures are an upper bound
on what an LLM would mend. An unscored row counts as confident.
"""

import argparse
import asyncio
import json
from pathlib import Path
from typing import Any

from bsdetector.outputs.metrics import Metrics
from bsdetector.pipeline.combiner import Combiner
from bsdetector.pipeline.sampler import Sampler
from bsdetector.runners.in_process import Pipeline
from bsdetector.runners.wiring import open_llm, open_nli
from bsdetector.settings import Settings
from bsdetector_schemas import ConfidenceEvent, Event, ResponseEvent, ScoredEvent
from tests.support.fake_llm import Call, FakeLlm

Row = dict[str, Any]

BANDS: dict[str, dict[str, Any]] = {
    "no call": {"verify": False},
    "0.3 to 0.55": {"verify_band": [0.3, 0.55]},
    "0 to 0.55 (default)": {},
    "0 to 0.8": {"verify_band": [0, 0.8]},
}


def wrong_claims(row: Row, event: Event) -> set[str]:
    """The claims that the row's labels reject, as a request shows them."""
    if row["correct"] or not (isinstance(event, ScoredEvent) and event.verification):
        return set()
    shift, spans = max(0, row["response"].find(event.evidence.response)), row.get("spans")
    return {
        " ".join(claim.text.split())
        for claim in event.verification.claims
        if not spans
        or claim.part.start is None
        or any(
            claim.part.start < each["end"] - shift and each["start"] - shift < claim.part.end
            for each in spans
        )
    }


def judge(call: Call, wrong: set[str]) -> str:
    """The reply to a request for verdicts."""
    lines = call.text.rpartition("\n<claims-")[2].rpartition("\n</claims-")[0].splitlines()[1:]
    claims = (line.split(". ", 1) for line in lines)
    verdicts = [
        {"claim": int(n), "reason": "The label.", "supported": text not in wrong} for n, text in claims
    ]
    return json.dumps({"verdicts": verdicts})


async def measure(dataset: str, rows: list[Row], server: FakeLlm) -> None:
    """Prints one line for each band. The checker reads each row once."""
    settings = Settings(
        samples=0, reflections=0, verify=True, openai_base_url=server.url, openai_api_key=None
    )
    async with (
        open_llm(settings, Metrics(), print, wait_out_outages=False) as llm,
        open_nli(settings, None, print) as nli,
    ):
        sampler, wrong = Sampler(llm, settings, can_park=False), set[str]()
        server.reply = lambda call: judge(call, wrong)
        checking = Pipeline({"sampler": sampler, "nli": nli})
        checked = [(await checking.run(ResponseEvent(**row | {"model": "judge"})))[-1] for row in rows]
        for name, changes in BANDS.items():
            pipeline = Pipeline(
                {"sampler": sampler, "combiner": Combiner(settings.model_copy(update=changes))}
            )
            results = []
            for row, event in zip(rows, checked, strict=True):
                wrong = wrong_claims(row, event)
                events = [event, *await pipeline.run(event)]
                results.append(next(each for each in events if isinstance(each, ConfidenceEvent)))
            report(f"{dataset}, {name}", rows, results)


def report(name: str, rows: list[Row], results: list[ConfidenceEvent]) -> None:
    """Prints the share of responses that cost a call, and the errors that are left."""
    right = [result.alert for row, result in zip(rows, results, strict=True) if row["correct"]]
    wrong = [result.alert for row, result in zip(rows, results, strict=True) if not row["correct"]]
    calls = sum(result.usage.calls for result in results) / len(results)
    errors = f"{sum(right)} of {len(right)} right alert; {wrong.count(False)} of {len(wrong)} wrong pass"
    print(f"{name}: {calls:.0%} cost a call; {errors}", flush=True)


def main() -> None:
    """Prints the figures of each file."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+")
    with FakeLlm() as server:
        for file in parser.parse_args().files:
            rows = [json.loads(line) for line in file.read_bytes().splitlines()]
            asyncio.run(measure(file.stem, rows, server))


if __name__ == "__main__":
    main()
