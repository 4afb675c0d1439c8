"""A throw-away Apache Kafka on loopback, for the demo, for tests and for trying things out."""

from bsdetector.demo.broker.broker import LocalKafka
from bsdetector.demo.broker.runtime import KafkaUnavailable

__all__ = ["KafkaUnavailable", "LocalKafka"]
