"""Job data in each state on each driver, and in the tables beside the queues."""

import json
import time

from tests.support.laravel.payloads import encode, payload
from tests.support.laravel.stored_queues import REDIS_PREFIX, DatabaseQueues, RedisQueues
from tests.support.product.planted import leaks, secret
from tests.support.product.planted_logins import database_url
from tests.support.servers.beanstalkd import BeanstalkdServer
from tests.support.servers.database import DIALECTS
from tests.support.servers.sqs import SqsServer

HANDLER = "App\\Handlers\\Import"
BROKEN = f'{{"uuid":"{secret("broken")}'


def job(state):
    """Its class is named after its state, so that a figure shows which payload was read."""
    name = f"App\\Jobs\\{state}"
    return payload(
        name,
        timeout=120,
        displayName=f"{secret('displayname')} billed",
        tags=[secret("tag")],
        data={"commandName": name, "command": secret("command") * 400},  # More than one read takes.
        **{"illuminate:log:context": {"data": {"user": secret("context")}, "hidden": [secret("hidden")]}},
    )


def raw_job():
    """As a producer that is not Laravel pushes one: it names a handler, and has plain data."""
    data = {"card": secret("rawdata"), "commandName": secret("rawcommand")}
    return payload(timeout=120, displayName=f"{secret('rawname')} billed", job=f"{HANDLER}@run", data=data)


def fill(queues):
    queues.ready(job("Ready"), queue="ready")
    queues.ready(raw_job(), queue="raw")
    queues.ready(BROKEN, queue="broken")
    queues.delayed(job("Delayed"), queue="delayed")
    queues.reserved(job("Reserved"), queue="reserved", age=5)
    queues.reserved(job("Expired"), queue="expired", age=100)


def wait_until_read(daemon, application, **classes):
    """`classes` has the class that is to be seen on each queue."""
    for queue, name in {"ready": "App\\Jobs\\Ready", "raw": HANDLER, **classes}.items():
        labels = {"application": application, "queue": queue, "job_class": name}
        daemon.wait_for_value("timeout_margin_seconds", 90 - 120, **labels)
    daemon.wait_for_value("jobs", 1, application=application, queue="broken", state="ready")
    daemon.wait_for_value("jobs", 1, application=application, queue="delayed", state="delayed")


def fill_other_tables(database):
    now = int(time.time())
    batch = {"id": "batch-1", "name": secret("batchname"), "options": secret("batchoptions")}
    counts = {"total_jobs": 3, "pending_jobs": 2, "failed_jobs": 1, "created_at": now}
    database.insert("job_batches", [batch | counts | {"failed_job_ids": json.dumps([secret("failedid")])}])
    lock = f"laravel_unique_job:App\\Jobs\\Ready:{secret('lockid')}"
    database.insert("cache_locks", [{"key": lock, "owner": secret("lockowner"), "expiration": now + 3600}])


def test_redis_and_database_jobs_are_reported_without_their_data(redis_server, create_database, observe):
    databases = {dialect: create_database(dialect) for dialect in DIALECTS}
    redis = {"driver": "redis", "url": redis_server.url, "prefix": REDIS_PREFIX, "retry_after": 90}
    applications = {"redis": {"connections": {"redis": redis}}}
    fill(RedisQueues(redis_server.client))
    for dialect, database in databases.items():
        store = {"url": database_url("reader", database)}
        applications[dialect] = {
            "connections": {"database": {"driver": "database", "retry_after": 90, **store}},
            "failed_jobs": store,
            "batches": store,
            "locks": store | {"prefix": ""},
        }
        fill(DatabaseQueues(database))
        fill_other_tables(database)
        DatabaseQueues(database).failed(job("Failed"), exception=f"DomainException: {secret('exception')}")
    daemon = observe(applications, "UnsafeTimeout")
    for name in applications:
        wait_until_read(daemon, name, reserved="App\\Jobs\\Reserved")
        daemon.wait_for_value("expired_leases", 1, application=name, queue="expired")

    for dialect, database in databases.items():
        daemon.wait_for_value("failed_jobs", 1, application=dialect)
        for failing in (job("Failed"), raw_job(), BROKEN):
            DatabaseQueues(database).failed(failing, exception=f"{secret('bareexception')}: in the app")
    for dialect in databases:
        daemon.wait_for_metrics(lambda m, name=dialect: m.total("failures_total", application=name) == 3)
        metrics = daemon.wait_for_value("batches", 1, application=dialect, state="running")
        failures = metrics.find("failures_total", application=dialect)
        assert {s.labels["job_class"] for s in failures if s.value} == {
            "App\\Jobs\\Failed",
            HANDLER,
            "unknown",
        }
        daemon.wait_for_metrics(lambda m, name=dialect: m.total("locks", application=name) == 1)

    outputs = daemon.outputs()
    assert all("DomainException" in outputs[name] for name in ("document", "status"))
    assert leaks(outputs) == {}


def test_beanstalkd_and_sqs_jobs_are_reported_without_their_data(cleanup, observe):
    beanstalkd, sqs = (cleanup.enter_context(kind()) for kind in (BeanstalkdServer, SqsServer))
    sqs.client.send_message(QueueUrl=sqs.create_queue("default"), MessageBody=encode(job("Ready")))
    bodies = {state.lower(): job(state) for state in ("Ready", "Delayed", "Reserved", "Buried", "Expired")}
    bodies |= {"raw": raw_job(), "broken": BROKEN}
    tubes = {name: beanstalkd.client(name) for name in bodies}
    for name, body in bodies.items():
        tubes[name].put(encode(body), ttr=1 if name == "expired" else 90, delay=3600 * (name == "delayed"))
    tubes["buried"].bury(tubes["buried"].reserve())
    tubes["reserved"].reserve()
    login = {key: secret(f"aws{key}") for key in ("key", "secret", "token")}
    connections = {
        "tubes": {"driver": "beanstalkd", "url": beanstalkd.url},
        "sqs": {"driver": "sqs", "url": sqs.prefix, "endpoint": sqs.endpoint, **login},
    }
    daemon = observe(
        {name: {"connections": {name: one}} for name, one in connections.items()}, "LeaseBreached"
    )

    wait_until_read(daemon, "tubes", reserved="App\\Jobs\\Reserved")
    daemon.wait_for_value("buried_jobs", 1, queue="buried")
    daemon.wait_for_value("jobs", 1, application="sqs", state="ready")
    tubes["expired"].reserve()
    # The server can overlook a deadline until its job's worker speaks.
    daemon.wait_for(lambda: tubes["expired"].stats()["job-timeouts"])
    daemon.wait_for_value("lease_breaches_total", 1, job_class="App\\Jobs\\Expired")

    outputs = daemon.outputs()
    assert all(bodies["expired"]["uuid"] in outputs[name] for name in ("page", "log", "state", "sent"))
    assert leaks(outputs) == {}
