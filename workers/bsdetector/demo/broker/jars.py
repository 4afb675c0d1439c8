"""Fetches Kafka's jars from Maven Central. `jars.sha256` pins each one's path and content."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path

import pooch
import requests

from bsdetector.demo.broker.errors import KafkaUnavailable

KAFKA_VERSION = "4.4.0"
MAVEN_CENTRAL = "https://repo.maven.apache.org/maven2"

Progress = Callable[[int, int], None]


def pinned_jars() -> dict[str, str]:
    """The SHA-256 of each jar by its Maven path: what a broker loads of `kafka_2.13`, and a logger."""
    lines = files(__package__).joinpath("jars.sha256").read_text().splitlines()
    return {path: digest for digest, path in map(str.split, lines)}


def fetch_jars(folder: Path, maven_url: str | None = None, progress: Progress | None = None) -> list[Path]:
    """Return the class path, after downloading what is missing or damaged. Raises `KafkaUnavailable`.

    `progress` gets the jars done and the jars to do, and is called only when there is something to fetch.
    """
    pins, base = pinned_jars(), (maven_url or MAVEN_CENTRAL).rstrip("/")
    digests = {Path(path).name: digest for path, digest in pins.items()}
    urls = {Path(path).name: f"{base}/{path}" for path in pins}
    cache = pooch.Pooch(folder, base, digests, urls, retry_if_failed=2)
    pooch.get_logger().disabled = True  # It would print the mirror's URL, with any password in it.
    try:
        folder.mkdir(parents=True, exist_ok=True)
        intact = {jar.name for jar in folder.glob("*.jar") if pooch.file_hash(jar) == digests.get(jar.name)}
        missing = [name for name in digests if name not in intact]
        if progress and missing:
            progress(0, len(missing))
        with ThreadPoolExecutor(8) as pool:
            for done, _ in enumerate(pool.map(lambda name: _fetch(cache, name), missing), start=1):
                if progress:
                    progress(done, len(missing))
    except OSError as error:
        raise KafkaUnavailable(
            f"cannot keep Kafka's jars in {folder}: {error.strerror}; set BSDETECTOR_CACHE_DIR"
        ) from None
    return [folder / name for name in digests]


def _fetch(cache: pooch.Pooch, name: str) -> None:
    try:
        cache.fetch(name)
    except requests.RequestException as error:
        cause = type(error).__name__ if error.response is None else f"HTTP {error.response.status_code}"
        raise KafkaUnavailable(
            f"cannot fetch {name} ({cause}); check the network, or set BSDETECTOR_MAVEN_URL to a mirror"
        ) from None
    except ValueError:
        raise KafkaUnavailable(
            f"{name} arrived with the wrong checksum; check BSDETECTOR_MAVEN_URL"
        ) from None
