"""Writes to Redis what Horizon 5's repositories write, and reads it one poll at a time."""

import json
import time
from dataclasses import replace

from laravel_queue_exporter.alerting.problems import problems_of_single_run
from laravel_queue_exporter.collectors.horizon.collector import HorizonCollector
from laravel_queue_exporter.daemon.snapshots import measure
from laravel_queue_exporter.grants.redis import redis_grants
from laravel_queue_exporter.metrics.exposition import Renderer
from laravel_queue_exporter.model.settings import Application, Connection, Settings, Timers
from laravel_queue_exporter.settings.addresses import parse_redis_url
from tests.support.laravel.payloads import JOB_CLASS, encode, payload
from tests.support.product.collectors import open_collectors
from tests.support.product.metrics import Metrics
from tests.support.servers.least_privilege import MONITOR_USER, apply_grants
from tests.support.system.waiting import wait_for

TOO_MANY_ATTEMPTS = "Illuminate\\Queue\\MaxAttemptsExceededException: A has been attempted too many times."
# Horizon's own 15 s could run out on a loaded machine.
LONG_LIFE = 3600


class Horizon:
    """One app's Horizon. A job is its payload, as a dict."""

    def __init__(self, client, prefix="shop_horizon:", redis_prefix="shop_database_"):
        self.client, self.prefix, self.redis_prefix = client, prefix, redis_prefix

    def beat(self, master="web-1-aB3d", *, pools=None, status="running", skew=0, life=LONG_LIFE, **options):
        """`pools={}` is a master with no supervisors."""
        pools = {"redis:default": 2} if pools is None else pools
        self._record("master", master, skew, life, status=status, environment="staging")
        options = {"balance": "auto", "timeout": "60", "maxTries": "3", "maxProcesses": "10"} | options
        if pools:
            fields = {"processes": json.dumps(pools), "options": json.dumps({"minProcesses": "1"} | options)}
            self._record("supervisor", f"{master}:supervisor-1", skew, 2 * life, status=status, **fields)

    def kill(self, ago):
        for kind in ("master", "supervisor"):
            for name in self.client.zrange(f"{self.prefix}{kind}s", 0, -1):
                self.client.delete(f"{self.prefix}{kind}:{name}")
                self.client.zadd(f"{self.prefix}{kind}s", {name: int(time.time()) - ago})

    def terminate(self):
        self.kill(0)
        self.client.delete(f"{self.prefix}masters", f"{self.prefix}supervisors")

    def push(self, queue="default", **fields):
        job = payload(attempts=0, **fields)
        self.client.rpush(self._queue(queue), encode(job))
        self.note(job, connection="redis", queue=queue, name=job["displayName"], status="pending")
        return job

    def reserve(self, job, attempt, *, ago=0, queue="default"):
        self.client.lrem(self._queue(queue), 0, encode(job))
        self.end_lease(job)
        job = job | {"attempts": attempt}
        self.client.zadd(self._queue(queue) + ":reserved", {encode(job): int(time.time() - ago) + 90})
        self.note(job, status="reserved", payload=encode(job), reserved_at=time.time() - ago)
        return job

    def end_lease(self, job):
        self.client.zrem(self._queue("default") + ":reserved", encode(job))

    def complete(self, job):
        """By a run that may no longer hold the lease."""
        self.note(job, status="completed", completed_at=time.time())

    def fail(self, job, exception="RuntimeException: card 4242 was declined", *, skew=0):
        self.end_lease(job)
        now = time.time() + skew
        self.client.zadd(f"{self.prefix}failed_jobs", {job["uuid"]: -now})
        times = {"reserved_at": now - 0.004, "completed_at": now - 0.001, "failed_at": now}
        self.note(job, status="failed", payload=encode(job), exception=exception, **times)

    def note(self, job, **fields):
        self.client.hset(self.prefix + job["uuid"], mapping=fields)

    def count(self, jobs, milliseconds, queue="default", name=JOB_CLASS):
        for kind, key in (("queue", f"{self.prefix}queue:{queue}"), ("job", f"{self.prefix}job:{name}")):
            before, mean = (float(each or 0) for each in self.client.hmget(key, "throughput", "runtime"))
            mean = (before * mean + jobs * milliseconds) / (before + jobs)
            self.client.hset(key, mapping={"throughput": int(before + jobs), "runtime": mean})
            self.client.sadd(f"{self.prefix}measured_{kind}s", key)

    def snapshot(self, at, midway=lambda: None):
        """`midway` runs when the meters are deleted and their snapshots not yet stored."""
        keys = self.client.sunion(f"{self.prefix}measured_queues", f"{self.prefix}measured_jobs")
        taken = {key: self.client.hmget(key, "throughput", "runtime") for key in keys}
        self.client.delete(*keys)
        midway()
        for key, (throughput, runtime) in taken.items():
            member = json.dumps({"throughput": throughput, "runtime": runtime, "time": at})
            self.client.zadd(f"{self.prefix}snapshot:{key.removeprefix(self.prefix)}", {member: at})

    def clear_metrics(self):
        for pattern in ("measured_*", "queue:*", "job:*", "snapshot:*"):
            for key in self.client.keys(self.prefix + pattern):
                self.client.delete(key)

    def _queue(self, name):
        return f"{self.redis_prefix}queues:{name}"

    def _record(self, kind, name, skew, life, **fields):
        self.client.hset(f"{self.prefix}{kind}:{name}", mapping={"name": name, **fields})
        self.client.zadd(f"{self.prefix}{kind}s", {name: int(time.time()) + skew})
        self.client.expire(f"{self.prefix}{kind}:{name}", life)


def address_of(server, database=0):
    return replace(parse_redis_url(server.url), database=database)


def application(server, name="shop", prefix="shop_database_", **fields):
    timers = Timers(retry_after=90)
    connection = Connection(name="redis", address=address_of(server), prefix=prefix, timers=timers)
    return Application(name=name, connections=(connection,), **fields)


class PolledMonitor:
    """All of a monitor's collectors, polled on the caller's thread."""

    def __init__(self, *applications, saved=None, **settings):
        settings = Settings(applications=applications, **settings)
        apply_grants("\n\n".join(map(str, redis_grants(applications, MONITOR_USER, with_config=False))))
        self._collectors = open_collectors(settings, saved)
        runners = self._collectors.runners()
        self.horizon_runners = [each for each in runners if isinstance(each.collector, HorizonCollector)]
        self._other_runners = [each for each in runners if each not in self.horizon_runners]

    def poll(self):
        """Polls the queues and then Horizon. Returns the metrics, and keeps `snapshot`."""
        for runner in (*self._other_runners, *self.horizon_runners):
            runner.run_once()
        snapshot, samples = measure(self._collectors, (), 1)
        problems = problems_of_single_run(snapshot, samples, self._collectors.context.settings)
        self.snapshot = replace(snapshot, problems=problems)
        return Metrics(Renderer().render(samples).decode())

    def poll_until(self, condition):
        return wait_for(lambda: metrics if condition(metrics := self.poll()) else None, interval=0.2)

    def problems(self, name):
        return [problem for problem in self.snapshot.problems if problem.name == f"LaravelQueue{name}"]

    def save(self):
        return self._collectors.save()

    def close(self):
        self._collectors.close()
