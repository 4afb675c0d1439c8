"""Starting and stopping the broker's JVM."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from bsdetector.demo.broker.config import JVM_OPTIONS, STARTED, broker_properties
from bsdetector.demo.broker.ports import HOST, free_ports, port_problem
from bsdetector.demo.broker.runtime import NEEDS_JAVA, KafkaUnavailable, fetch_jars, find_java

_START_SECONDS = 180

# Ctrl-C reaches only the caller, which can then drain its clients before it stops the broker.
_OWN_GROUP: dict[str, Any] = {
    "start_new_session": True,
    "creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
}


@dataclass
class LocalKafka:
    """Real Apache Kafka runs for the `with` block, as one node on loopback with a temporary folder.

    Every method blocks, and raises `KafkaUnavailable` on failure. Neither the JVM nor the folder outlives
    this process. `properties` override the broker's, and `format_args` go to `kafka-storage format`.
    `progress` gets the jars done and the jars to do while a first start fetches them into `cache_dir`.
    """

    cache_dir: Path
    port: int | None = None
    properties: Mapping[str, str] = field(default_factory=dict)
    format_args: Sequence[str] = ()
    maven_url: str | None = None
    progress: Callable[[int, int], None] = lambda done, total: None

    @property
    def bootstrap(self) -> str:
        """The address for clients."""
        return f"{HOST}:{self.port}"

    def __enter__(self) -> Self:
        spare_port, controller_port = free_ports(2)
        self.port = self.port or spare_port
        if problem := port_problem(self.port):
            raise KafkaUnavailable(f"Kafka cannot listen on port {self.port}: {problem}; choose another port")
        java = find_java()
        jars = fetch_jars(self.cache_dir.expanduser().absolute() / "kafka", self.maven_url, self.progress)
        self._java = [java, *JVM_OPTIONS, "-cp", os.pathsep.join(map(str, jars))]
        self._jvm: subprocess.Popen[bytes] | None = None
        self._folder = Path(tempfile.mkdtemp(prefix="bsdetector-kafka-"))
        cleanup = [sys.executable, "-I", "-S", str(Path(__file__).with_name("cleanup.py")), str(self._folder)]
        self._cleanup = subprocess.Popen(cleanup, bufsize=0, stdin=subprocess.PIPE, **_OWN_GROUP)
        try:
            self._format(broker_properties(self.port, controller_port) | dict(self.properties))
            self.start()
        except BaseException as error:
            self.__exit__()
            if isinstance(error, OSError):
                raise KafkaUnavailable(f"cannot start Kafka: {error}") from None
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()  # A clean shutdown would only save data that is about to go.
        self._cleanup.communicate()

    def start(self) -> None:
        """Returns once the broker serves clients. After `kill`, it comes back with its data and its port."""
        jvm, deadline = self._spawn("kafka.Kafka", "server.properties"), time.monotonic() + _START_SECONDS
        while STARTED not in self._log():
            if jvm.poll() is not None:
                raise KafkaUnavailable(f"Kafka did not start: {self._cause(jvm.returncode)}")
            if time.monotonic() > deadline:
                raise KafkaUnavailable(f"Kafka did not start within {_START_SECONDS} s")
            time.sleep(0.05)

    def kill(self) -> None:
        """Ends the broker with SIGKILL, and keeps its data."""
        if jvm := self._jvm:
            jvm.kill()
            self._track(None)
            jvm.wait()

    def wait(self) -> None:
        """Blocks while the broker runs, and raises if it ends by itself."""
        if (jvm := self._jvm) and jvm.wait() is not None and self._jvm is jvm:
            raise KafkaUnavailable(f"Kafka stopped: {self._cause(jvm.returncode)}")

    def _format(self, properties: Mapping[str, str]) -> None:
        # Java reads the escapes of a JSON string in a properties file too.
        lines = [f"{name}={json.dumps(value)[1:-1]}\n" for name, value in properties.items()]
        (self._folder / "server.properties").write_text("".join(lines))
        options = [f"--cluster-id={uuid.uuid4().hex[:22]}", "--config=server.properties", *self.format_args]
        if status := self._spawn("kafka.tools.StorageTool", "format", *options).wait():
            raise KafkaUnavailable(f"Kafka did not start: {self._cause(status)}; {NEEDS_JAVA}")

    def _spawn(self, *arguments: str) -> subprocess.Popen[bytes]:
        with (self._folder / "kafka.log").open("wb") as log:
            streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            jvm = subprocess.Popen([*self._java, *arguments], cwd=self._folder, **streams, **_OWN_GROUP)
        self._track(jvm)
        return jvm

    def _track(self, jvm: subprocess.Popen[bytes] | None) -> None:
        """Notes which JVM runs, here and in the process that cleans up."""
        self._jvm = jvm
        assert self._cleanup.stdin is not None
        with suppress(OSError):
            self._cleanup.stdin.write(f"{jvm.pid if jvm else ''}\n".encode())

    def _log(self) -> str:
        return (self._folder / "kafka.log").read_text(errors="replace")

    def _cause(self, status: int) -> str:
        """Returns the last exception in the log, or else how the JVM ended."""
        if status < 0:
            return f"it got signal {-status}"
        causes = re.findall(r"\w*(?:Exception|Error|error): .*", self._log())
        return causes[-1].strip()[:300] if causes else f"its exit status was {status}"
