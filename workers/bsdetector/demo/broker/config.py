"""Options of a one-node broker that starts quickly and stays small."""

from collections.abc import Mapping
from pathlib import Path

from bsdetector.demo.broker.ports import HOST

STARTED = "Kafka Server started"

JVM_OPTIONS = (
    "-Xms64m",
    "-Xmx512m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "--enable-native-access=ALL-UNNAMED",  # The compression codecs.
    "-Djava.net.preferIPv4Stack=true",
    "-Djava.awt.headless=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",  # It logs STARTED.
)


def broker_properties(data: Path, port: int, controller_port: int) -> dict[str, str]:
    """One KRaft node, both broker and controller, on loopback."""
    return {
        "process.roles": "broker,controller",
        "node.id": "1",
        "log.dirs": str(data),
        "listeners": f"PLAINTEXT://{HOST}:{port},CONTROLLER://{HOST}:{controller_port}",
        "controller.listener.names": "CONTROLLER",
        "controller.quorum.voters": f"1@{HOST}:{controller_port}",
        "auto.create.topics.enable": "false",
        "group.initial.rebalance.delay.ms": "0",
        "group.min.session.timeout.ms": "1000",
        "group.coordinator.append.linger.ms": "0",
        "offsets.topic.num.partitions": "1",
        "offsets.topic.replication.factor": "1",
        "transaction.state.log.num.partitions": "1",
        "transaction.state.log.replication.factor": "1",
        "transaction.state.log.min.isr": "1",
        # A restarted broker waits for the session of the killed one to run out.
        "broker.heartbeat.interval.ms": "500",
        "broker.session.timeout.ms": "4000",
        "num.network.threads": "1",
        "num.io.threads": "2",
        "background.threads": "2",
        "log.cleaner.dedupe.buffer.size": str(2 * 2**20),
        "log.index.size.max.bytes": str(2**20),
    }


def properties_file(properties: Mapping[str, str]) -> str:
    """Java's properties format, in ASCII."""
    return "".join(f"{name}={''.join(map(_escape, value))}\n" for name, value in properties.items())


def _escape(character: str) -> str:
    if " " <= character <= "~" and character != "\\":
        return character
    units = character.encode("utf-16-be").hex(" ", 2).split()
    return "".join(f"\\u{unit}" for unit in units)
