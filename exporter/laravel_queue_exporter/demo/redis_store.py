"""Laravel's Redis queue driver."""

import json
import secrets
import threading
import time
from collections.abc import Callable, Mapping
from typing import cast

from redis import Redis

from laravel_queue_exporter.demo.job_class import encode
from laravel_queue_exporter.demo.store import Reservation


class RedisStore:
    """A QueueDriver on a client that decodes its replies.

    Laravel makes each step atomic with a script. Here every writer is in one process, so a lock keeps
    workers apart, and MULTI stops the monitor from seeing half a step.
    """

    def __init__(
        self, client: Redis, prefix: str, retry_after: int, clock: Callable[[], float] = time.time
    ) -> None:
        self._client = client
        self._prefix = prefix
        self._retry_after = retry_after
        self._clock = clock
        self._lock = threading.Lock()

    def push(self, queue: str, payload: Mapping[str, object], delay: int | None = None) -> None:
        key, member = self._key(queue), encode({**payload, "id": secrets.token_hex(16), "attempts": 0})
        with self._lock, self._client.pipeline() as step:
            if delay is None:
                step.rpush(key, member)
                step.rpush(f"{key}:notify", 1)
            else:
                step.zadd(f"{key}:delayed", {member: int(self._clock()) + delay})
            step.execute()

    def pop(self, queue: str) -> Reservation | None:
        key = self._key(queue)
        with self._lock:
            self._migrate(f"{key}:delayed", key)
            self._migrate(f"{key}:reserved", key)
            payload = cast("str | None", self._client.lindex(key, 0))
            if payload is None:
                return None
            fields = json.loads(payload)
            fields["attempts"] += 1
            member = encode(fields)
            with self._client.pipeline() as step:
                step.lpop(key)
                step.lpop(f"{key}:notify")
                step.zadd(f"{key}:reserved", {member: int(self._clock()) + self._retry_after})
                step.execute()
        return Reservation(queue=queue, payload=payload, attempt=fields["attempts"], receipt=member)

    def delete(self, job: Reservation) -> None:
        """The member holds the attempt, so a worker that lost its lease removes nothing."""
        with self._lock:
            self._client.zrem(f"{self._key(job.queue)}:reserved", job.receipt)

    def release(self, job: Reservation, delay: int) -> None:
        key = self._key(job.queue)
        with self._lock, self._client.pipeline() as step:
            step.zrem(f"{key}:reserved", job.receipt)
            step.zadd(f"{key}:delayed", {str(job.receipt): int(self._clock()) + delay})
            step.execute()

    def size(self, queue: str) -> int:
        key = self._key(queue)
        with self._client.pipeline() as step:
            step.llen(key)
            step.zcard(f"{key}:delayed")
            step.zcard(f"{key}:reserved")
            return int(sum(step.execute()))

    def _key(self, queue: str) -> str:
        return f"{self._prefix}queues:{queue}"

    def _migrate(self, timed_set: str, ready_list: str) -> None:
        """Moves the members whose time has come to the back of the list."""
        due = cast("list[str]", self._client.zrangebyscore(timed_set, "-inf", int(self._clock())))
        if due:
            with self._client.pipeline() as step:
                step.zrem(timed_set, *due)
                step.rpush(ready_list, *due)
                step.rpush(f"{ready_list}:notify", *[1] * len(due))
                step.execute()
