"""Starts and stops the broker's JVM."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from bsdetector.demo.broker.config import JVM_OPTIONS, STARTED, broker_properties, properties_file
from bsdetector.demo.broker.errors import KafkaUnavailable
from bsdetector.demo.broker.jars import Progress, fetch_jars
from bsdetector.demo.broker.java import find_java
from bsdetector.demo.broker.ports import HOST, free_ports, port_problem

_START_SECONDS = 180

# Ctrl-C reaches only the caller, which can then drain its clients before it stops the broker.
_OWN_GROUP: dict[str, Any] = {
    "start_new_session": True,
    "creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
}


class LocalKafka:
    """Real Apache Kafka, as one node on loopback, with its data in a temporary folder.

    Every method blocks, and raises `KafkaUnavailable` on failure. Neither the JVM nor the folder outlives
    this process. `properties` override the broker's, and `format_args` go to `kafka-storage format`.
    `progress` gets the jars done and the jars to do while a first start fetches them into `cache_dir`.
    """

    def __init__(
        self,
        cache_dir: Path,
        *,
        port: int | None = None,
        properties: Mapping[str, str] | None = None,
        format_args: Sequence[str] = (),
        maven_url: str | None = None,
        progress: Progress | None = None,
    ) -> None:
        spare_port, self._controller_port = free_ports(2)
        self.port = port or spare_port
        self._jar_folder = cache_dir.expanduser().absolute() / "kafka"
        self._properties = dict(properties or {})
        self._format_args = list(format_args)
        self._maven_url = maven_url
        self._progress = progress
        self._java: list[str] = []
        self._folder: Path | None = None
        self._cleanup: subprocess.Popen[bytes] | None = None
        self._jvm: subprocess.Popen[bytes] | None = None

    @property
    def bootstrap(self) -> str:
        """The address for clients."""
        return f"{HOST}:{self.port}"

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.stop()

    def start(self) -> None:
        """Return once the broker serves clients. After `kill`, it comes back with its data and its port."""
        if self._jvm and self._jvm.poll() is None:
            return
        if problem := port_problem(self.port):
            raise KafkaUnavailable(f"Kafka cannot listen on port {self.port}: {problem}; choose another port")
        try:
            if self._folder is None:
                self._prepare()
            self._await_start(self._spawn("kafka.Kafka", "server.properties"))
        except BaseException as error:
            self.stop()
            if isinstance(error, OSError):
                raise KafkaUnavailable(f"cannot start Kafka: {error}") from None
            raise

    def kill(self) -> None:
        """End the broker with SIGKILL, and keep its data."""
        jvm, self._jvm = self._jvm, None
        if jvm:
            jvm.kill()
            self._tell_cleanup("")
            jvm.wait()

    def stop(self) -> None:
        """End the broker and remove its data. Does nothing the second time."""
        self.kill()  # A clean shutdown would only save data that is about to go.
        if self._cleanup:
            self._cleanup.communicate()
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)
        self._cleanup = self._folder = None

    def wait(self) -> None:
        """Block until another thread calls `stop` or `kill`. Raises if the broker ends by itself."""
        if jvm := self._jvm:
            jvm.wait()
            if self._jvm is jvm:
                raise KafkaUnavailable(f"Kafka stopped: {self._cause(jvm)}")

    def _prepare(self) -> None:
        java = find_java()
        jars = fetch_jars(self._jar_folder, self._maven_url, self._progress)
        folder = self._folder = Path(tempfile.mkdtemp(prefix="bsdetector-kafka-"))
        self._cleanup = subprocess.Popen(
            [sys.executable, "-I", "-S", Path(__file__).with_name("cleanup.py"), folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            **_OWN_GROUP,
        )
        class_path = os.pathsep.join(map(str, jars))
        self._java = [java, *JVM_OPTIONS, f"-Djava.io.tmpdir={folder}", "-cp", class_path]
        properties = broker_properties(folder / "data", self.port, self._controller_port) | self._properties
        (folder / "server.properties").write_text(properties_file(properties))

        cluster = f"--cluster-id={uuid.uuid4().hex[:22]}"
        formatter = self._spawn(
            "kafka.tools.StorageTool", "format", cluster, "--config=server.properties", *self._format_args
        )
        if formatter.wait() != 0:
            raise KafkaUnavailable(f"Kafka did not start: {self._cause(formatter)}")

    def _spawn(self, *arguments: str) -> subprocess.Popen[bytes]:
        with self._log.open("wb") as log:
            jvm = self._jvm = subprocess.Popen(
                [*self._java, *arguments],
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **_OWN_GROUP,
            )
        self._tell_cleanup(str(jvm.pid))
        return jvm

    def _await_start(self, jvm: subprocess.Popen[bytes]) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while STARTED not in self._log.read_text(errors="replace"):
            if jvm.poll() is not None:
                raise KafkaUnavailable(f"Kafka did not start: {self._cause(jvm)}")
            if time.monotonic() > deadline:
                raise KafkaUnavailable(f"Kafka did not start within {_START_SECONDS} s")
            time.sleep(0.05)

    def _tell_cleanup(self, line: str) -> None:
        if self._cleanup and self._cleanup.stdin:
            with suppress(OSError):
                self._cleanup.stdin.write(f"{line}\n".encode())

    @property
    def _log(self) -> Path:
        assert self._folder is not None
        return self._folder / "kafka.log"

    def _cause(self, jvm: subprocess.Popen[bytes]) -> str:
        """The last exception in the log, or else how the JVM ended."""
        if jvm.returncode < 0:
            return f"it got signal {-jvm.returncode}"
        log = self._log.read_text(errors="replace")
        causes = re.findall(r"\w*(?:Exception|Error|error): .*", log)
        return causes[-1].strip()[:300] if causes else f"its exit status was {jvm.returncode}"
