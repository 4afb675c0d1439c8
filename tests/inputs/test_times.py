import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from bsdetector.inputs import FormatError, read_row, read_rows
from bsdetector.inputs.times import read_time

SPELLINGS = ["%Y-%m-%d %H:%M", "%d.%m.%Y %H:%M", "%Y/%m/%d %H:%M:%S", "%b %d, %Y %I:%M %p", "%Y%m%d%H%M%S"]


def test_every_spelling_gives_the_time_or_says_that_it_is_ambiguous():
    draw = random.Random(0)
    for _ in range(200):
        time = datetime(2002, 1, 1, tzinfo=UTC) + timedelta(minutes=draw.randrange(15_000_000))
        serial = (time - datetime(1899, 12, 30, tzinfo=UTC)) / timedelta(days=1)
        values = [
            *map(time.strftime, SPELLINGS),
            serial,
            str(serial),
            time.timestamp(),
            time.timestamp() * 1e3,
        ]
        assert set(map(read_time, values)) == {time}
        for text in map(time.strftime, ("%m/%d/%Y %H:%M", "%d/%m/%Y %H:%M")):
            if time.day > 12 or time.day == time.month:
                assert read_time(text) == time
            else:
                with pytest.raises(FormatError, match="ambiguous"):
                    read_time(text)


@pytest.mark.parametrize("text", ["08:37", "March 2026", "yesterday", "2026-03-02 08:37 XYZT", "9" * 5000])
def test_what_is_no_whole_time_is_refused(text):
    with pytest.raises(FormatError):
        read_time(text)


def test_a_spreadsheets_rows_are_all_read():
    events = [
        read_row(row).results[0] for row in read_rows(Path(__file__).parents[1] / "cases/excel_dates.csv")
    ]
    assert [event.id for event in events] == list("12345678")
    assert (events[0].timestamp, events[0].missing_from_log) == (None, ["time"])
    assert {event.timestamp.date().isoformat() for event in events[1:6]} == {"2026-03-02"}
    assert events[6].prompt == "```x``` does what?"
