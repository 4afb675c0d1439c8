"""Options of a one-node broker that starts quickly and stays small."""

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
    "-Djava.io.tmpdir=.",
    "-Djava.awt.headless=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",  # It logs STARTED.
)


def broker_properties(port: int, controller_port: int) -> dict[str, str]:
    """Returns those of one KRaft node on loopback, which keeps its data in its working folder."""
    return {
        "process.roles": "broker,controller",
        "node.id": "1",
        "log.dirs": "data",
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
