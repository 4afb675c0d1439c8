"""A throw-away Apache Kafka on loopback, for the demo, for tests and for trying things out."""

from bsdetector.demo.broker.broker import LocalKafka
from bsdetector.demo.broker.errors import KafkaUnavailable
from bsdetector.demo.broker.jars import KAFKA_VERSION

__all__ = ["KAFKA_VERSION", "KafkaUnavailable", "LocalKafka"]
