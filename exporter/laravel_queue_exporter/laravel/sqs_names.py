"""The names and URLs of SQS queues. A name may be a whole URL, and a failure is recorded under the URL."""

import re
from collections.abc import Collection, Iterable

from laravel_queue_exporter.laravel.queue_owners import configured_queues
from laravel_queue_exporter.model.addresses import SqsAddress
from laravel_queue_exporter.model.settings import Connection


def is_url(name: str) -> bool:
    return name.startswith(("https://", "http://"))


def queue_url(address: SqsAddress, name: str) -> str:
    """Builds the URL as Laravel does. A full URL is kept, and the suffix is added once, before `.fifo`."""
    if is_url(name):
        return name
    stem = name.removesuffix(".fifo")
    bare = re.sub(f"(?:{re.escape(address.suffix)})+$", "", stem)
    return f"{address.prefix.rstrip('/')}/{bare}{address.suffix}{name[len(stem) :]}"


def names_by_url(address: SqsAddress, names: Iterable[str], listed: Collection[str]) -> dict[str, str]:
    """Two names can mean one queue. The listed name is used, or else the shorter one."""
    ranked = sorted(names, key=lambda name: (name in listed, -len(name), name))
    return {queue_url(address, name): name for name in ranked}


def queue_name(connections: Iterable[Connection], connection: str, recorded: str) -> str:
    """The name that the app uses for the queue in a `failed_jobs` row."""
    if not is_url(recorded):
        return recorded
    own, suffix = next((each for each in connections if each.name == connection), None), ""
    if own and isinstance(own.address, SqsAddress):
        if name := names_by_url(own.address, configured_queues(own), own.queues).get(recorded):
            return name
        suffix = own.address.suffix
    stem, fifo, _ = recorded.rpartition("/")[2].partition(".fifo")
    return stem.removesuffix(suffix) + fifo
