"""The error of the local Kafka."""

from bsdetector.errors import BsdetectorError


class KafkaUnavailable(BsdetectorError):
    """The local Kafka could not be fetched or started, or it stopped by itself."""
