"""The two names of a queue on a cluster, where its keys must share a hash tag.

From 13.5, Laravel stores `default` as `{default}`, and keeps the bare name for workers, failures and pauses.
Before, people typed the braces, which then show everywhere. The keys are the same either way. So a queue
has its bare name until the settings, Horizon, a failed job or a pause names it with braces.
"""

import re
from collections.abc import Collection, Iterable, Iterator

from laravel_queue_exporter.clients.redis.client import RedisClient, queue_key
from laravel_queue_exporter.model.hash_tags import has_hash_tag
from laravel_queue_exporter.model.readings import QueueKey
from laravel_queue_exporter.model.snapshot import Unseen

_WRAPPED = re.compile(r"\{([^}]+)\}")
_PAUSE = re.compile(r"illuminate:queue:paused:[^:]*:(\{[^}]+\})$")
_SUFFIXES = ("", ":delayed", ":reserved")
_MAX_KNOWN_QUEUES = 20_000


def with_hash_tag(queue: QueueKey) -> QueueKey:
    return queue if has_hash_tag(queue.name) else QueueKey(queue.prefix, f"{{{queue.name}}}")


class HashTags:
    """Maps queue names to stored names. Threads share it, so its sets are replaced and never changed."""

    def __init__(self) -> None:
        self._found: frozenset[QueueKey] = frozenset()
        self._asked: frozenset[QueueKey] = frozenset()

    def names_of(self, found: Collection[QueueKey], other_keys: Iterable[str]) -> frozenset[QueueKey]:
        """Returns the queues that a scan found, under the names that the app uses for them."""
        if found:
            too_many = len(self._found) > _MAX_KNOWN_QUEUES
            kept = self._found.intersection(self.stored(self._asked).values()) if too_many else self._found
            self._found = kept.union(found)
        names = {
            QueueKey(queue.prefix, wrapped[1]) if (wrapped := _WRAPPED.fullmatch(queue.name)) else queue
            for queue in found
        }
        for pause in filter(None, map(_PAUSE.search, other_keys)):
            names |= {q for q in self._found if q.name == pause[1] and pause.string.startswith(q.prefix)}
        return frozenset(names)

    def note_asked(self, queues: Iterable[QueueKey]) -> None:
        self._asked = frozenset(queues)

    def stored(self, queues: Collection[QueueKey]) -> dict[QueueKey, QueueKey]:
        """Returns the name in each queue's keys. If two names share their keys, the bare one is left out."""
        stored = {}
        for queue in queues:
            tagged = with_hash_tag(queue)
            if tagged != queue and (tagged in queues or tagged in self._asked):
                if queue in self._found:
                    stored[queue] = queue
            elif tagged in self._found or not (queue in self._found or has_hash_tag(queue.prefix)):
                stored[queue] = tagged
            else:
                stored[queue] = queue
        return stored

    def unreachable_jobs(self, client: RedisClient, stored: dict[QueueKey, QueueKey]) -> Iterator[Unseen]:
        """Reports the queues that have jobs which no worker can take."""
        suspects = [
            queue
            for queue, name in stored.items()
            if queue in self._found and (name != queue or not has_hash_tag(queue_key(queue)))
        ]
        for queue in suspects:
            if 1 not in client.run([("EXISTS", queue_key(queue, suffix)) for suffix in _SUFFIXES]):
                continue
            if stored[queue] != queue:
                yield Unseen(
                    f"The jobs of {queue.name} that are stored without braces",
                    f"the queue is now stored as {stored[queue].name}, and only those jobs are counted",
                )
            else:
                yield Unseen(
                    f"Any work on the queue {queue.name}",
                    "it has no hash tag, so on a cluster no worker can take its jobs; "
                    f"name it {with_hash_tag(queue).name}, or use Laravel 13.5 or later",
                )


def stored_key(client: RedisClient, queue: QueueKey, suffix: str = "") -> str:
    """Returns a queue's key for a reader that has not scanned for it. On a cluster, it needs a hash tag."""
    untagged = not has_hash_tag(queue_key(queue)) and client.layout() is not None
    return queue_key(with_hash_tag(queue) if untagged else queue, suffix)
