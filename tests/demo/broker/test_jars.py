import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from bsdetector.demo.broker import KafkaUnavailable, runtime


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A Maven repository on loopback, with two jars pinned in place of Kafka's."""
    pins = {}
    for name in ("a", "b"):
        (tmp_path / f"{name}.jar").write_text(name)
        pins[f"{name}.jar"] = hashlib.sha256(name.encode()).hexdigest()
    monkeypatch.setattr(runtime, "pinned_jars", lambda: pins)
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_fetches_only_what_is_missing_or_damaged(tmp_path, mirror):
    def fetch():
        steps = []
        paths = runtime.fetch_jars(tmp_path / "cache", mirror, lambda *step: steps.append(step))
        assert [path.read_text() for path in paths] == ["a", "b"]
        return steps

    assert fetch() == [(0, 2), (1, 2), (2, 2)]
    assert fetch() == []
    (tmp_path / "cache/a.jar").write_text("cut short")
    assert fetch() == [(0, 1), (1, 1)]


def test_a_changed_jar_is_refused(tmp_path, mirror):
    (tmp_path / "a.jar").write_text("something else")
    with pytest.raises(KafkaUnavailable, match=r"a\.jar came with the wrong checksum"):
        runtime.fetch_jars(tmp_path / "cache", mirror, print)
    assert not (tmp_path / "cache/a.jar").exists()


def test_a_missing_jar_names_the_setting(tmp_path, mirror):
    (tmp_path / "b.jar").unlink()
    with pytest.raises(KafkaUnavailable, match=r"b\.jar \(HTTP 404\).*BSDETECTOR_MAVEN_URL"):
        runtime.fetch_jars(tmp_path / "cache", mirror, print)
