"""Locks in real cache stores, left there by real jobs."""

import json
import re
import shlex
import time

import pytest

from tests.support.laravel.captures import load_database_capture, load_redis_capture
from tests.support.laravel.stored_queues import REDIS_PREFIX, RedisQueues
from tests.support.product.cli import run_cli
from tests.support.system.programs import run_program
from tests.support.system.waiting import wait_for

CUSTOMER = "customer7731"
UNIQUE, OVERLAP = "App\\Jobs\\UniqueJob", "App\\Jobs\\OverlapJob"
FAST = ("--interval", "0.5")


def dispatch(app, job_class, *flags, **properties):
    app.artisan("lab:locking", job_class.rpartition("\\")[2], *flags, stdin=json.dumps(properties))


def single_run(*flags):
    return json.loads(run_cli("status", *flags, "--format", "json").stdout)


def counts(status):
    return {
        (count["job_class"], count["kind"], count["state"]): count["locks"]
        for view in status["locks"]
        for count in view["counts"]
    }


def delete_commands(*flags):
    return re.findall(r"^ +((?:redis-cli|DELETE) .*)$", run_cli("status", *flags).stdout, re.MULTILINE)


def deleted_by(command, server):
    """As an administrator, who types the password."""
    return int(run_program(*shlex.split(command), input=f"{server.password}\n").split()[-1])


def wait_for_counts(daemon, times=1):
    """The status once the queues and the locks have been read `times` more."""
    for _ in range(times):
        since = time.time()
        daemon.wait_for(
            lambda t=since: all((s["last_success_at"] or 0) > t for s in daemon.status()["sources"])
        )
    return daemon.status()


def test_a_killed_job_leaves_an_orphan_that_one_command_deletes(create_app, redis_server, start_daemon):
    app = create_app(redis=redis_server, retry_after=2, env={"CACHE_STORE": "redis"})
    flags = [*app.source_flags, "--redis-prefix", REDIS_PREFIX]
    daemon = start_daemon(*flags, *FAST)
    dispatch(app, OVERLAP, key=f"{CUSTOMER} it's", kills=1, tries=3)
    app.start_worker()
    app.wait_for_events("end", outcome="kill")
    daemon.wait_for_value("locks", 1, job_class=OVERLAP, state="unconfirmed")

    app.start_worker()  # It takes the job again, finds the lock held, and drops the job.
    scrape = daemon.wait_for_value("locks", 1, job_class=OVERLAP, kind="overlap", state="orphaned")

    assert scrape.value("source_up", source="locks") == 1
    assert "LaravelQueueLockOrphaned" in {problem["name"] for problem in daemon.status()["problems"]}
    remote = run_cli("status", "--url", daemon.url).stdout
    assert "A daemon does not show lock keys" in remote
    outputs = [
        remote,
        json.dumps(single_run(*flags)),
        *(daemon.get(p).data.decode() for p in ("/metrics", "/api/status")),
    ]
    daemon.terminate()
    outputs += [daemon.log, *(path.read_text() for path in daemon.state_dir.glob("*.json"))]
    assert not [text for text in outputs if CUSTOMER in text]
    (command,) = delete_commands(*flags)
    assert deleted_by(command, redis_server) == 1
    dispatch(app, OVERLAP, key=f"{CUSTOMER} it's")
    app.wait_for_events("end", outcome="ok")


def test_a_unique_lock_whose_push_failed_is_an_orphan_in_a_table(create_app, database):
    app = create_app(database=database, env={"CACHE_STORE": "database"})
    dispatch(app, UNIQUE, "--push-fails", uniqueId=f"{CUSTOMER}:o'brien\\")
    dispatch(app, UNIQUE, uniqueId=f"{CUSTOMER}:o'brien\\")
    assert database.count("jobs") == 0
    database.execute("UPDATE cache_locks SET expiration = expiration - 60")

    status = single_run(*app.source_flags)

    # Laravel 8 puts nothing between the class and the id, and no job of the class was seen.
    assert counts(status) == {("unknown", "unique", "orphaned"): 1}
    assert CUSTOMER not in json.dumps(status)
    (command,) = delete_commands(*app.source_flags)
    database.execute(command.replace(":", "\\:"))
    assert database.count("cache_locks") == 0


def test_an_orphan_is_found_before_any_queue_has_shown_the_prefix(create_app, redis_server):
    app = create_app(redis=redis_server, env={"CACHE_STORE": "redis"})
    dispatch(app, UNIQUE, "--push-fails", uniqueId=CUSTOMER)

    status = single_run(*app.source_flags)

    assert counts(status) == {("unknown", "unique", "orphaned"): 1}
    assert status["locks"][0]["application"] == "laravel"


def test_locks_of_running_waiting_and_delayed_jobs_are_quiet(create_app, redis_server, start_daemon):
    app = create_app(redis=redis_server, env={"CACHE_STORE": "redis"})
    dispatch(app, OVERLAP, key=CUSTOMER, sleep=60)
    app.start_worker()
    app.wait_for_events("start")
    dispatch(app, UNIQUE, uniqueId="waiting")
    dispatch(app, UNIQUE, uniqueId="delayed", delay=3600)
    dispatch(app, UNIQUE, uniqueId="expiring", uniqueFor=3600)
    daemon = start_daemon(*app.source_flags, *FAST)
    daemon.wait_for_value("locks", 2, job_class=UNIQUE, state="unconfirmed")

    assert counts(wait_for_counts(daemon, 4)) == {
        (OVERLAP, "overlap", "unconfirmed"): 1,
        (UNIQUE, "unique", "unconfirmed"): 2,
        (UNIQUE, "unique", "expiring"): 1,
    }


@pytest.mark.parametrize(
    "capture",
    ["laravel-8/redis", "laravel-13/redis", "laravel-8/mysql", "laravel-13/pgsql", "laravel-13/sqlite"],
)
def test_the_captures_hold_no_orphan_and_no_label_takes_in_an_id(capture, start_redis, create_database):
    if capture.endswith("redis"):
        load_redis_capture(capture, store := start_redis())
    else:
        load_database_capture(capture, store := create_database(capture.split("/")[1]))

    status = single_run("--redis-url" if capture.endswith("redis") else "--database-url", store.url)

    unique = UNIQUE if capture == "laravel-13/redis" else "unknown"
    assert counts(status) == {
        (job_class, kind, state): 1
        for job_class, kind in ((OVERLAP, "overlap"), (unique, "unique"))
        for state in ("unconfirmed", "expiring")
    }


def test_a_guessed_store_that_is_not_there_is_only_named(sqlite_database):
    sqlite_database.execute("DROP TABLE cache_locks")

    status = single_run("--database-url", sqlite_database.url)

    assert "locks" not in {source["source"] for source in status["sources"]}
    assert not status["problems"]
    assert len([each for each in status["unseen"] if "job locks" in each["what"].lower()]) == 1


def test_another_apps_locks_and_odd_keys_are_left_out(redis_server):
    client, ours = redis_server.client, f"{REDIS_PREFIX}cache_laravel-queue-overlap:"
    client.set("blog_database_cache_laravel-queue-overlap:App\\Jobs\\Theirs:1", "owner")
    client.hset(f"{ours}App\\Jobs\\Hash:1", "field", "value")
    client.set(f"{ours}App\\Jobs\\Long:{'x' * 5000}", "owner")
    client.set(f"{ours}{CUSTOMER}\n\x1b[2J", "owner")
    flags = ("--redis-url", redis_server.url, "--redis-prefix", REDIS_PREFIX)

    assert counts(single_run(*flags)) == {("unknown", "overlap", "orphaned"): 1}
    (command,) = delete_commands(*flags)
    assert deleted_by(command, redis_server) == 1


def test_a_flood_of_locks_is_capped_and_hides_no_overlap_lock(redis_server):
    prefix = f"{REDIS_PREFIX}cache_"
    redis_server.client.mset({f"{prefix}laravel_unique_job:{UNIQUE}:{n}": "owner" for n in range(10_000)})
    redis_server.client.set(f"{prefix}laravel-queue-overlap:{OVERLAP}:1", "owner")
    RedisQueues(redis_server.client).delayed()

    status = single_run("--redis-url", redis_server.url)

    assert counts(status) == {(OVERLAP, "overlap", "orphaned"): 1, (UNIQUE, "unique", "unconfirmed"): 1999}
    assert status["locks"][0]["capped"]


def test_a_store_apart_from_the_queues_is_scanned_and_its_outage_shows(start_redis, start_daemon, tmp_path):
    queues, cache = start_redis(), start_redis()
    cache.client.set(f"shop_laravel_unique_job:{UNIQUE}:1", "owner")
    cache.guard.foreign_keys = "blog_"
    cache.client.set(f"blog_laravel_unique_job:{UNIQUE}:1", "owner")
    connection = {"driver": "redis", "url": queues.url, "prefix": "shop_"}
    shop = {"connections": {"redis": connection}, "locks": {"url": cache.url, "prefix": "shop_"}}
    (config := tmp_path / "config.yaml").write_text(json.dumps({"applications": {"shop": shop}}))
    daemon = start_daemon("--config", config, *FAST)
    daemon.wait_for_value("locks", 1, application="shop", state="orphaned")

    cache.kill()

    wait_for(lambda: daemon.value("source_up", source="locks") == 0)
    assert daemon.value("locks", state="orphaned") is None
