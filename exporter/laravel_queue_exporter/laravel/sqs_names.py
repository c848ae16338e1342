"""Laravel records a failure on SQS under the queue's whole URL."""

from collections.abc import Iterable

from laravel_queue_exporter.model.addresses import SqsAddress
from laravel_queue_exporter.model.settings import Connection


def queue_name(connections: Iterable[Connection], connection: str, recorded: str) -> str:
    """The name that the app uses for the queue in a `failed_jobs` row."""
    if not recorded.startswith(("https://", "http://")):
        return recorded
    name = recorded.rpartition("/")[2]
    address = next((each.address for each in connections if each.name == connection), None)
    suffix = address.suffix if isinstance(address, SqsAddress) else ""
    stem, fifo, _ = name.partition(".fifo")
    return stem.removesuffix(suffix) + fifo
