"""Reads pauses and maintenance mode from the names of cache keys."""

from collections.abc import Collection, Iterable, Iterator

from laravel_queue_exporter.model.snapshot import QueueView
from laravel_queue_exporter.model.workers import Pause

_MARK = "illuminate:"
_QUEUE_PAUSED = "illuminate:queue:paused:"
_WHOLE_APP = {
    "illuminate:queues:paused": Pause("queue:pause"),
    "illuminate:foundation:down": Pause("maintenance"),
}


def cache_prefix_of(key: str) -> str:
    return key.partition(_MARK)[0]


def keys_to_probe(prefixes: Collection[str], queues: Iterable[QueueView]) -> set[str]:
    """The keys that would pause these queues. Only one with work waiting is worth asking about."""
    names = [*_WHOLE_APP, *(f"{_QUEUE_PAUSED}{q.connection}:{q.queue}" for q in queues if q.ready)]
    return {prefix + name for prefix in prefixes for name in names}


def pauses_in(keys: Iterable[str]) -> Iterator[Pause]:
    for key in sorted(keys):
        name = key.removeprefix(cache_prefix_of(key))
        if name in _WHOLE_APP:
            yield _WHOLE_APP[name]
        elif name.startswith(_QUEUE_PAUSED):
            connection, _, queue = name.removeprefix(_QUEUE_PAUSED).partition(":")
            yield Pause("queue:pause", connection, queue)
