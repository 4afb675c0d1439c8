"""Puts together the records of an export that tell of one answer."""

from collections.abc import Iterable, Iterator

from bsdetector.inputs.formats.exports import STEP, step_of
from bsdetector.inputs.json_values import Object, as_text
from bsdetector.inputs.printed import NOTHING_FOUND, passages
from bsdetector.inputs.reading import Parsed

MOST_STEPS = 500
"""How many records of one trace are held together."""

_REQUEST, _RESULT = {"custom_id", "method", "url", "body"}, {"custom_id", "id", "response", "error"}


def joined_traces(records: Iterable[Parsed]) -> Iterator[Parsed]:
    """The same records. Where those of one trace stand together, its LLM calls get what was retrieved.

    Its root, which repeats the last call's answer, is then marked as a duplicate. Other records never wait.
    """
    held: list[tuple[int, Object]] = []
    for place, record in records:
        trace = step.trace if (step := step_of(record)) else ""
        if held and (trace != held[0][1][STEP].trace or len(held) == MOST_STEPS):
            yield from _joined(held)
            held = []
        if trace and isinstance(record, dict):
            held.append((place, record))
        else:
            yield place, record
    yield from _joined(held)


def joined_batches(records: Iterable[Parsed]) -> Iterator[Parsed]:
    """The same records, with the request and the result of each call of an OpenAI batch merged.

    The first half waits in memory. Halves that get no other come last.
    """
    waiting: dict[str, tuple[int, Object]] = {}
    for place, record in records:
        if not (isinstance(record, dict) and _is_half(record)):
            yield place, record
            continue
        name = as_text(record["custom_id"])
        earlier = waiting.pop(name, None)
        if earlier and ("body" in earlier[1]) != ("body" in record):
            yield place, earlier[1] | record
            continue
        if earlier:
            yield earlier
        waiting[name] = place, record
    yield from waiting.values()


def _is_half(record: Object) -> bool:
    return "custom_id" in record and (record.keys() <= _REQUEST or record.keys() <= _RESULT)


def _joined(held: list[tuple[int, Object]]) -> list[tuple[int, Object]]:
    calls, roots, retrievers = (
        [each for _, each in held if each[STEP].kind == kind] for kind in ("llm", "root", "retriever")
    )
    for call in calls or roots:
        start = call[STEP].start if calls else ""
        if before := [each for each in retrievers if not start or each[STEP].start <= start]:
            found = passages([passages(each.get("context")) for each in (call, *before)])
            call["context"] = [text for text in found if text != NOTHING_FOUND] or found
    for root in roots if calls else ():
        root[STEP] = root[STEP]._replace(kind="duplicate")
    return held
