import random

from hypothesis import given, settings
from hypothesis import strategies as st

from bsdetector.kafka.offsets import MAX_SPAN, Offsets

STEPS = st.sampled_from(["take"] * 4 + ["finish"] * 3 + ["commit", "revoke", "crash"])


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.lists(st.integers(1, 3), max_size=60), st.lists(st.tuples(STEPS, st.integers(0, 99)), max_size=200))
def test_any_order_of_completions_and_revocations(gaps, steps):
    """Nothing unfinished is ever passed over, and nothing that was finished at a commit is done again."""
    log = [sum(gaps[: n + 1]) for n in range(len(gaps))]
    finished, safe, running = set(), set(), []
    stored, offsets, unread = (None, ""), Offsets(), list(log)

    for step, choice in [*steps, ("revoke", 0), *[("take", 0), ("finish", 0)] * len(log)]:
        if step == "take" and unread:
            offset = unread.pop(0)
            assert offsets.take(offset) == (offset not in safe)
            running += [] if offset in safe else [offset]
        elif step == "finish" and running:
            offset = running.pop(choice % len(running))
            offsets.finish(offset)
            finished.add(offset)
        if step in ("commit", "revoke") and (checkpoint := offsets.checkpoint()):
            assert checkpoint[0] >= (stored[0] or 0)
            stored, safe = checkpoint, set(finished)
            assert all(offset in finished for offset in log if offset < stored[0])
        if step in ("revoke", "crash"):
            finished, running, offsets = set(safe), [], Offsets(*stored)
            unread = [offset for offset in log if offset >= (stored[0] or 0)]

    assert finished == set(log)
    assert offsets.checkpoint() == ((log[-1] + 1, "") if log else None)


def test_a_slow_record_closes_the_partition_and_its_metadata_still_fits():
    offsets, dice = Offsets(), random.Random(1)
    for offset in range(MAX_SPAN):
        assert offsets.has_room
        offsets.take(offset)
        if offset and dice.random() < 0.5:
            offsets.finish(offset)
    assert not offsets.has_room
    assert len(offsets.checkpoint()[1]) < 4096


def test_metadata_of_another_offset_or_tool_marks_nothing():
    offsets = Offsets()
    for offset in (5, 6):
        offsets.take(offset)
    offsets.finish(6)
    _, metadata = offsets.checkpoint()

    assert not Offsets(5, metadata).take(6)
    for foreign in (Offsets(4, metadata), Offsets(5, "reset by hand"), Offsets(5, "bsdetector1:5:???")):
        assert foreign.take(5)
        assert foreign.take(6)


def test_a_log_that_starts_again_is_read_again():
    first = Offsets()
    for offset in (1, 2):
        first.take(offset)
    first.finish(2)

    offsets = Offsets(*first.checkpoint())
    assert [offsets.take(offset) for offset in (0, 1, 2)] == [True] * 3
    assert offsets.checkpoint() == (0, "")
