"""Records that would never finish, among ordinary ones."""

import asyncio
import json
from pathlib import Path

from tests.support.cluster import response
from tests.support.serving import serving
from tests.support.waiting import until

SETTINGS = {"samples": 1, "reflections": 0, "record_seconds": 1}
ENDLESS = response("endless", response=f"SELECT {'STRUCT(' * 30}a{')' * 30} FROM t")
SLOW = [
    {"id": path.stem, "model": "m", **json.loads(path.read_text())}
    for path in sorted((Path(__file__).parents[1] / "cases" / "slow").iterdir())
]
ORDINARY = [response(f"r-{n}", samples=["Oslo"]) for n in range(200)]
RECORDS = [*ORDINARY[:20], ENDLESS, *SLOW, *ORDINARY[20:]]


def check(results):
    by_id = {each["id"]: each for each in results}
    assert by_id.keys() == {each["id"] for each in RECORDS}
    assert {by_id[each["id"]]["status"] for each in ORDINARY} == {"scored"}
    assert (by_id["endless"]["status"], by_id["endless"]["reason"]) == ("unscored", "time_limit")


async def test_on_kafka_the_rest_are_scored_and_a_restart_goes_on(cluster):
    await cluster.send(*RECORDS)
    first = await cluster.start("all", **SETTINGS | {"record_seconds": 100}).ready()
    await until(lambda: first.metric("bsdetector_records_total", stage="sampler") >= 20)
    assert first.get("/healthz")[0] == 200
    first.kill()
    cluster.start("all", **SETTINGS)

    async def has_all():
        return len({each["id"] for each in await cluster.events("confidence")}) == len(RECORDS)

    await until(has_all, "every result", 240)
    check(await cluster.events("confidence"))


async def test_over_http_the_rest_are_scored_and_a_deadline_holds(nli_folder, llm):
    async with serving(nli_folder, llm, **SETTINGS) as http:
        callers = asyncio.Semaphore(20)

        async def post(record):
            async with callers:
                return (await http.post("/v1/score", json=record, timeout=240)).json()

        check(await asyncio.gather(*map(post, RECORDS)))
        assert (await http.post("/v1/score?deadline_ms=300", json=ENDLESS)).json()["reason"] == "deadline"
