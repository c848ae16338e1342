"""Reads the hashes of chosen jobs and what is new in Horizon's failed set, but never the whole history."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from laravel_queue_exporter.clients.failure_reasons import failure_reason
from laravel_queue_exporter.clients.payloads import read_job
from laravel_queue_exporter.clients.redis.client import UNKNOWN_PAYLOAD_BYTES, Command, RedisClient
from laravel_queue_exporter.collectors.horizon.readers.fields import (
    class_named,
    items,
    number,
    scores_by_member,
    text,
)
from laravel_queue_exporter.collectors.horizon.readings import JobDetails, JobRecord, NewFailures
from laravel_queue_exporter.model.horizon import FailedSetCursor
from laravel_queue_exporter.model.names import UNKNOWN_CLASS
from laravel_queue_exporter.model.readings import Failure
from laravel_queue_exporter.model.snapshot import FailureReason

_RECORD_FIELDS = ("status", "reserved_at", "completed_at", "failed_at")
_TRACE_BYTES = 20_000
_UNKNOWN = "unknown"
_FAILURES_PER_POLL = 500
# Workers' clocks differ, so a failure can be stored with an earlier time than the newest.
_OVERLAP_SECONDS = 60
_MAX_OVERLAP = 2000


class HorizonJobs:
    """One Horizon's job records."""

    def __init__(self, client: RedisClient, prefix: str) -> None:
        self._client = client
        self._prefix = prefix
        self._failed_set = f"{prefix}failed_jobs"

    def records(self, uuids: Collection[str]) -> dict[str, JobRecord]:
        replies = self._client.run([("HMGET", self._prefix + uuid, *_RECORD_FIELDS) for uuid in uuids])
        return {
            uuid: _record(items(self._client, reply, len(_RECORD_FIELDS)))
            for uuid, reply in zip(uuids, replies, strict=True)
        }

    def details(self, uuid: str, reserved_set: tuple[RedisClient, str] | None) -> JobDetails:
        """A worker ends its lease before it writes `completed`, so the lease is looked for last."""
        fields = ("connection", "queue", "payload", "exception", *_RECORD_FIELDS)
        reply = self._client.run([("HMGET", self._prefix + uuid, *fields)])[0]
        connection, queue, payload, exception, *record = items(self._client, reply, len(fields))
        job = read_job(payload or b"")
        still_reserved = False
        if job and reserved_set:
            client, key = reserved_set
            still_reserved = isinstance(client.run([("ZSCORE", key, payload)])[0], bytes)
        return JobDetails(
            connection=text(connection) or _UNKNOWN,
            queue=text(queue) or _UNKNOWN,
            job_class=job.job_class if job else UNKNOWN_CLASS,
            attempt=job.attempts if job else None,
            failed_for_attempts=bool(exception) and _reason(exception) == "max_attempts",
            still_reserved=still_reserved,
            record=_record(record),
        )

    def earlier_failures(self, now: float, limit: int) -> tuple[list[str], FailedSetCursor]:
        """Returns the latest failures, oldest first, and a cursor that continues from them."""
        listed = self._failure_times(("ZRANGE", self._failed_set, 0, _MAX_OVERLAP, "WITHSCORES"))
        return list(reversed(listed))[-limit:], _after(FailedSetCursor(read_at=now), listed, now)

    def new_failures(self, cursor: FailedSetCursor, now: float, *, described: bool) -> NewFailures:
        """Returns the failures after `cursor`, with their details if `described`."""
        top, seen = -cursor.since, cursor.seen  # Scores are negative times.
        stored, recent = self._client.run(
            [("ZCARD", self._failed_set), ("ZCOUNT", self._failed_set, "-inf", top)]
        )
        if not isinstance(stored, int):
            return NewFailures(len(items(self._client, stored)), cursor)
        newest = self._failure_times(("ZRANGE", self._failed_set, 0, 0, "WITHSCORES")) if recent else {}
        if recent == len(seen) and newest.items() <= seen.items():
            return NewFailures(stored, replace(cursor, read_at=now))
        limit = len(seen) + _FAILURES_PER_POLL
        listed = self._failure_times(
            ("ZREVRANGEBYSCORE", self._failed_set, top, "-inf", "WITHSCORES", "LIMIT", 0, limit)
        )
        # A worker's clock may be wrong, but the failure was stored since the last read.
        ages = {
            uuid: max(now - max(at, cursor.read_at), 0) for uuid, at in listed.items() if seen.get(uuid) != at
        }
        cursor = replace(cursor, read_at=now) if len(listed) < limit else cursor
        failures = self._describe(ages) if described else ()
        return NewFailures(stored, _after(cursor, listed, now), tuple(ages), failures)

    def _failure_times(self, command: Command) -> dict[str, float]:
        scores = scores_by_member(self._client, self._client.run([command])[0])
        return {
            uuid.decode(errors="replace"): -score for uuid, score in scores.items() if math.isfinite(score)
        }

    def _describe(self, ages: Mapping[str, float]) -> tuple[Failure, ...]:
        fields = ("connection", "queue", "name", "exception")
        commands = [(("HMGET", self._prefix + uuid, *fields), _TRACE_BYTES) for uuid in ages]
        rows = {}
        for uuid, reply in zip(ages, self._client.fetch(commands), strict=True):
            connection, queue, name, exception = items(self._client, reply, len(fields))
            rows[uuid] = (text(connection), text(queue), class_named(text(name) or ""), _reason(exception))
        # Only the payload has the class of a job with a custom display name.
        custom_named = [uuid for uuid, row in rows.items() if row[2] is None]
        payloads = self._client.fetch(
            [(("HMGET", self._prefix + uuid, "payload"), UNKNOWN_PAYLOAD_BYTES) for uuid in custom_named]
        )
        jobs = (read_job(items(self._client, reply, 1)[0] or b"") for reply in payloads)
        classes = {uuid: job.job_class for uuid, job in zip(custom_named, jobs, strict=True) if job}
        return tuple(
            Failure(
                connection=connection or _UNKNOWN,
                queue=queue or _UNKNOWN,
                job_class=job_class or classes.get(uuid),
                reason=reason,
                age_seconds=ages[uuid],
            )
            for uuid, (connection, queue, job_class, reason) in rows.items()
        )


def _after(cursor: FailedSetCursor, listed: Mapping[str, float], now: float) -> FailedSetCursor:
    times, since = sorted(listed.values())[-_MAX_OVERLAP:], cursor.since
    if times:
        oldest_kept = times[0] if len(listed) > _MAX_OVERLAP else 0
        since = max(since, min(times[-1], now) - _OVERLAP_SECONDS, oldest_kept)
    return replace(cursor, since=since, seen={uuid: at for uuid, at in listed.items() if at >= since})


def _record(values: Sequence[object]) -> JobRecord:
    status, reserved_at, completed_at, failed_at = values
    return JobRecord(
        status=text(status),
        reserved_at=number(reserved_at),
        completed_at=number(completed_at),
        failed_at=number(failed_at),
    )


def _reason(exception: bytes | None) -> FailureReason:
    return failure_reason((exception or b"").decode(errors="replace"))
