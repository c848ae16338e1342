"""Job data in Horizon's job hashes, tags and meters, and secrets in its processes' records."""

import json
import time

from tests.support.laravel.horizon import TOO_MANY_ATTEMPTS, Horizon
from tests.support.laravel.payloads import JOB_CLASS
from tests.support.product.planted import leaks, secret
from tests.support.product.planted_logins import is_logged_in, redis_login


def push(horizon):
    """A job with a secret in each field that can hold the app's data."""
    tag = f"App\\Models\\User:{secret('tag')}"
    job = horizon.push(displayName=f"{secret('name')} billed", tags=[tag], retry_of=secret("retryof"))
    horizon.note(
        job,
        context=json.dumps({"card": secret("context")}),
        retried_by=json.dumps([{"id": secret("retriedby"), "status": "pending", "retried_at": 1}]),
    )
    horizon.client.sadd(f"{horizon.prefix}monitoring", tag)
    for index in (tag, f"failed:{tag}"):
        horizon.client.zadd(horizon.prefix + index, {job["uuid"]: time.time()})
    return job


def test_horizon_is_reported_without_what_its_records_hold(redis_server, observe):
    horizon = Horizon(redis_server.client)
    horizon.beat(maxProcesses="7", workersName=secret("workersname"), directory=f"/srv/{secret('option')}")
    for key in ("master:web-1-aB3d", "supervisor:web-1-aB3d:supervisor-1"):
        assert horizon.client.hset(horizon.prefix + key, "env", secret("processfield"))
    queues = {"driver": "redis", "url": redis_server.url, "prefix": horizon.redis_prefix, "retry_after": 90}
    url = f"redis://{redis_login('horizon', redis_server)}@{redis_server.address}/0"
    shop = {"connections": {"redis": queues}, "horizon": {"url": url, "prefix": horizon.prefix}}
    ran_twice = horizon.reserve(push(horizon), 2, ago=5)
    daemon = observe({"shop": shop}, "JobRanTwice", "FailedJobFinished")
    daemon.wait_for_metrics(lambda m: m.value("source_up", source="failed_jobs") and m.value("horizon_up"))

    horizon.count(3, 10, name=f"{secret('meter')} billed")
    horizon.complete(ran_twice)
    horizon.fail(push(horizon), f"RuntimeException: {secret('exception')}\n#0 pay('{secret('trace')}')")
    finished = horizon.reserve(push(horizon), 2)
    horizon.fail(finished, TOO_MANY_ATTEMPTS.replace(" A ", f" {secret('name')} "))
    for reason in ("exception", "max_attempts"):
        daemon.wait_for_value("failures_total", 1, job_class=JOB_CLASS, reason=reason)
    horizon.complete(finished)

    daemon.wait_for_value("horizon_class_completed_jobs_total", 3, job_class="unknown")
    daemon.wait_for_value("double_runs_total", 1, job_class=JOB_CLASS)
    daemon.wait_for_value("failed_but_finished_total", 1, job_class=JOB_CLASS)
    (view,) = daemon.status()["horizon"]
    assert (view["masters"][0]["environment"], view["supervisors"][0]["max_workers"]) == ("staging", 7)
    assert is_logged_in("horizon", redis_server)
    outputs = daemon.outputs()
    assert all(ran_twice["uuid"] in outputs[name] for name in ("page", "remote", "state", "sent"))
    assert leaks(outputs) == {}
