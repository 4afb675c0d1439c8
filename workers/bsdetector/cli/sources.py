"""Where `evaluate`, `calibrate` and `report` get results and labels: files, or the topics."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import aclosing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from bsdetector.cli.display import note
from bsdetector.cli.running import run
from bsdetector.errors import BsdetectorError
from bsdetector.evaluation.labels import Complain, Truth, ambiguous_labels
from bsdetector.evaluation.results import Label, read_labels
from bsdetector.evaluation.store import ResultStore, Selection
from bsdetector.inputs import FormatError, decode_event, read_rows
from bsdetector.inputs.json_values import as_object, parse_json
from bsdetector.settings import Settings
from bsdetector.settings.selectors import Selector
from bsdetector.times import parse_time
from bsdetector_schemas import FeedbackEvent

_APP_LABEL = "app"


@dataclass(frozen=True)
class Sources:
    """The flags that say what to read. With no `files`, it is the confidence and feedback topics."""

    files: Sequence[Path]
    labels: Sequence[Path]
    only: Sequence[str]
    since: str | None
    until: str | None
    app_label: str | None = None

    @contextmanager
    def open(
        self, settings: Settings, complain: Complain, variant_label: str | None = None
    ) -> Iterator[ResultStore]:
        """The selected results, joined to their labels. Raises `BsdetectorError` if there is none."""
        since = parse_time(self.since, "--since") if self.since else None
        until = parse_time(self.until, "--until") if self.until else None
        if since and until and since >= until:
            raise BsdetectorError("--since must be earlier than --until")
        try:
            TypeAdapter(list[Selector]).validate_python(self.only)
        except ValidationError as error:
            raise BsdetectorError(
                f"--only: {error.errors()[0]['msg'].removeprefix('Value error, ')}"
            ) from None
        selection = Selection(
            self.only, since.timestamp() if since else None, until.timestamp() if until else None
        )
        app_label = self.app_label or next(iter(settings.metric_labels), _APP_LABEL)
        with ResultStore(selection, app_label.removeprefix("labels."), variant_label) as store:
            for label in read_labels(self.labels, settings.encoding, complain):
                store.add_label(label)
            for number, path in enumerate(self.files):
                _read_file(path, number, store, complain)
            if not self.files:
                run(_read_topics(settings, since, store))
            if store.timeless and (since or until):
                why = "their time cannot be read, or is ambiguous as 3/2/2026 is"
                note(f"{store.timeless:,} results are left out, since {why}")
            if not store.join():
                raise BsdetectorError(self._why_none(store.offered, settings))
            if shared := store.shared_ids():
                complain(ambiguous_labels(shared))
            yield store

    def _why_none(self, offered: int, settings: Settings) -> str:
        flags = [("--only", " ".join(self.only)), ("--since", self.since), ("--until", self.until)]
        if offered:
            return f"none of the {offered:,} results fits " + " ".join(f"{f} {v}" for f, v in flags if v)
        if self.files:
            return "there are no results; make some with `bsdetector score FILE -o RESULTS`"
        return f"the topic {settings.topic_confidence} has no results{' that recent' if self.since else ''}"


def _read_file(path: Path, number: int, store: ResultStore, complain: Complain) -> None:
    for row in read_rows(path):
        try:
            if row.error:
                raise row.error
            store.add(row.data, number)
        except FormatError as error:
            complain(f"{path}, line {row.line}: {error}")


async def _read_topics(settings: Settings, since: datetime | None, store: ResultStore) -> None:
    """A bad record is counted and passed over, since nobody can take it out of its topic."""
    from bsdetector.kafka.follow import read_records
    from bsdetector.kafka.topics import MissingTopic

    note(f"Reading {settings.topic_confidence} and {settings.topic_feedback} at {settings.kafka_bootstrap}")
    bad: Counter[str] = Counter()
    # A result is written after its response is given, and feedback at any time, so neither has an end.
    for topic, start in ((settings.topic_confidence, since), (settings.topic_feedback, None)):
        try:
            async with aclosing(read_records(settings, [topic], since=start)) as records:
                async for record in records:
                    try:
                        if topic == settings.topic_confidence:
                            store.add(as_object(parse_json(record.value or b"")))
                        else:
                            store.add_label(_label(decode_event(record.value, FeedbackEvent), record.time))
                    except FormatError as error:
                        if not bad[topic]:
                            note(f"{topic}-{record.partition}-{record.offset}: {error}")
                        bad[topic] += 1
        except MissingTopic:
            if topic == settings.topic_confidence:
                raise
            note(f"Kafka has no topic {topic}, so there is no feedback")
    for topic, count in bad.items():
        note(f"warning: {count:,} records of {topic} cannot be read, and are left out")


def _label(feedback: FeedbackEvent, written_at: datetime | None) -> Label:
    time = feedback.timestamp or written_at
    return Label(feedback.id, Truth(feedback.correct, ()), feedback.sampled, time.timestamp() if time else 0)
