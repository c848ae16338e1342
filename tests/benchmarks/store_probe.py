"""Reads an app's queues directly, so that the exporter is not judged by its own answers."""

import json
import time

from tests.support.laravel.stored_queues import RedisQueues


def stored_jobs(app, queues):
    if not app.redis:
        return app.database.count("jobs")
    key = RedisQueues(app.redis.client).key
    with app.redis.client.pipeline() as pipeline:  # A transaction, since jobs move between the keys.
        for queue in queues:
            pipeline.llen(key(queue)).zcard(key(queue, ":delayed")).zcard(key(queue, ":reserved"))
        return sum(pipeline.execute())


def expired_leases(app, queues):
    """The (uuid, attempt) of each lease that is past its deadline right now."""
    now = time.time()
    if not app.redis:
        rows = app.database.execute(
            "SELECT payload, attempts FROM jobs WHERE reserved_at <= :limit", limit=int(now) - app.retry_after
        )
        return {(json.loads(payload)["uuid"], attempts) for payload, attempts in rows}
    key = RedisQueues(app.redis.client).key
    jobs = [
        json.loads(member)
        for queue in queues
        for member in app.redis.client.zrangebyscore(key(queue, ":reserved"), "-inf", now)
    ]
    return {(job["uuid"], job["attempts"]) for job in jobs}
