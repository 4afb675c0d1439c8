"""The events that a server had accepted and not finished when it stopped. Its next start takes them up."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from bsdetector.errors import BsdetectorError
from bsdetector.inputs import FormatError, decode_event
from bsdetector.settings import Settings
from bsdetector.topology import ROUTES
from bsdetector_schemas import AlertEvent, ConfidenceEvent, Event, ResponseEvent

_KINDS: tuple[type[Event], ...] = (ResponseEvent, ConfidenceEvent, AlertEvent)


class Leftovers:
    """A folder with a file of JSON Lines for each kind of event, such as `responses.jsonl`.

    The folder is named after the server's address and destinations, so no other server takes it up.
    """

    def __init__(self, settings: Settings, port: int) -> None:
        hooks = [settings.webhook_url, *(each.url for each in settings.webhooks.values() if each)]
        places = [settings.http_host, port, settings.has_kafka and settings.kafka_bootstrap, Path.cwd()]
        identity = repr([*places, *(each.get_secret_value() for each in hooks if each)])
        name = hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:16]
        self.folder = settings.unfinished_dir or settings.cache_dir / "unfinished" / name

    def read(self) -> list[Event]:
        """Returns the events, which stay on disk until `keep`. Raises `BsdetectorError` for a bad file."""
        events = []
        for kind in _KINDS:
            path = self._path(kind)
            try:
                events += [decode_event(line, kind) for line in path.read_bytes().splitlines()]
            except (FileNotFoundError, NotADirectoryError):
                continue
            except (OSError, FormatError) as error:
                raise BsdetectorError(f"cannot take up {path} ({error}); move it away") from None
        return events

    def keep(self, events: Sequence[Event]) -> None:
        """Replaces what the folder holds. Raises `BsdetectorError` unless there are no events."""
        count = f"{len(events):,} accepted events were unfinished after BSDETECTOR_DRAIN_SECONDS"
        try:
            for kind in _KINDS:
                self._write(self._path(kind), [each for each in events if type(each) is kind])
        except OSError as error:
            problem = f"cannot write {self.folder} ({error.strerror})"
            raise BsdetectorError(f"{count}, and are lost: {problem}") from None
        if events:
            raise BsdetectorError(f"{count}; they are kept in {self.folder} for the next start")

    def _path(self, kind: type[Event]) -> Path:
        return self.folder / f"{ROUTES[kind].kind}.jsonl"

    def _write(self, path: Path, events: Sequence[Event]) -> None:
        if not events:
            if path.is_file():
                path.unlink()
            return
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.writelines(each.model_dump_json().encode() + b"\n" for each in events)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
