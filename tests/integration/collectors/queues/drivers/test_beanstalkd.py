"""The beanstalkd driver against a real server."""

import time

import pytest
import yaml

from laravel_queue_exporter.collectors.queues.drivers.registry import open_store
from laravel_queue_exporter.model.errors import SourceError
from laravel_queue_exporter.model.readings import QueueKey
from laravel_queue_exporter.model.settings import Connection
from laravel_queue_exporter.settings.other_addresses import parse_beanstalkd_url
from tests.support.laravel.payloads import JOB_CLASS, encode, payload
from tests.support.servers.beanstalkd import BeanstalkdServer
from tests.support.system.waiting import wait_for


class Reader:
    """The driver, and every expiry that it has reported, as (tube, uuid, attempt)."""

    def __init__(self, url):
        self.store = open_store(Connection(name="tubes", address=parse_beanstalkd_url(url)), ())
        self.expiries = []

    def count(self, *known):
        reading = self.store.count([QueueKey("", name) for name in known])
        counts = {queue.name: count for queue, count in reading.queues.items()}
        for name, count in counts.items():
            self.expiries += [(name, e.job and e.job.uuid, e.attempt) for e in count.expiries]
        return counts

    def settled_expiries(self):
        for _ in range(3):
            self.count()
        return self.expiries


@pytest.fixture
def server(cleanup):
    return cleanup.enter_context(BeanstalkdServer())


@pytest.fixture
def read(cleanup):
    def create(url):
        reader = Reader(url)
        cleanup.callback(reader.store.close)
        return reader

    return create


@pytest.fixture
def reader(server, read):
    reader = read(server.url)
    reader.count()
    return reader


def put(client, **options):
    job = payload()
    return client.put(encode(job), **options), job["uuid"]


def hold(worker, reader):
    """Reserves a job, and has the reader see it running."""
    job = worker.reserve(timeout=5)
    reader.count()
    return job


def wait_for_timeouts(count, *workers):
    """The workers ask, since the server can overlook a deadline until its job's worker sends a command."""
    wait_for(lambda: {worker.stats()["job-timeouts"] for worker in workers} == {count})


def test_it_counts_each_tube_and_changes_nothing(server, reader):
    mail = server.client("mail")
    for _ in range(4):
        put(mail, ttr=90)
    put(mail, delay=600)
    mail.bury(mail.reserve())
    mail.reserve()
    mail.pause_tube("mail", 600)

    counts = reader.count("default", "absent", "no tube\r\nkick 9")

    tube = counts["mail"]
    assert (tube.ready, tube.delayed, tube.reserved, tube.buried) == (2, 1, 1, 1)
    assert (tube.watchers, tube.paused, tube.lease_seconds) == (1, True, 90)
    assert tube.next_job.job_class == JOB_CLASS
    assert (counts["default"].watchers, counts["default"].paused, counts["absent"].size) == (0, False, 0)
    assert mail.tubes() == ["default", "mail"]
    assert mail.stats_tube("mail")["current-using"] == 1
    stats = mail.stats()
    assert (stats["cmd-reserve"], stats["cmd-reserve-with-timeout"], stats["cmd-kick"]) == (2, 0, 0)


def test_a_delay_or_an_earlier_attempt_is_not_waiting(server, read):
    plain, delayed, released = (server.client(name) for name in ("plain", "delayed", "released"))
    put_at = time.time()
    put(plain)
    put(delayed, delay=2)
    put(released)
    job = released.reserve()
    wait_for(lambda: delayed.stats_tube("delayed")["current-jobs-ready"])
    released_at = time.time()
    released.release(job)

    counts = read(server.url).count()

    assert put_at <= counts["plain"].waiting.since <= time.time() - 2
    assert counts["delayed"].waiting.since >= put_at + 2
    assert counts["released"].waiting.since >= released_at


def test_completions_are_counted_unless_the_tube_was_made_again(server, reader):
    with server.client("mail") as mail:
        ids = [put(mail)[0] for _ in range(5)]
        reader.count()
        mail.delete(ids.pop())
        assert reader.count()["mail"].completed == 1
        for job_id in ids:
            mail.delete(job_id)
    wait_for(lambda: server.client().tubes() == ["default"])
    put(server.client("mail"))

    assert reader.count()["mail"].completed is None


def test_each_expiry_is_counted_once_on_its_tube_even_if_the_job_is_gone(server, reader):
    kept, deleted, healthy = (server.client(name) for name in ("007", "deleted", "healthy"))
    (_, kept_uuid), (_, deleted_uuid) = put(kept, ttr=3), put(deleted, ttr=3)
    for _ in range(20):
        healthy.delete(put(healthy)[0])
    put(healthy, ttr=600)
    hold(healthy, reader)
    hold(kept, reader)
    job = hold(deleted, reader)
    wait_for_timeouts(2, kept, deleted)
    deleted.delete(job)
    assert sorted(reader.settled_expiries()) == [("007", kept_uuid, 1), ("deleted", deleted_uuid, 1)]

    kept.reserve()
    wait_for_timeouts(3, kept)

    assert reader.settled_expiries()[2:] == [("007", kept_uuid, 2)]


def test_a_silent_worker_breaches_once_whether_or_not_the_server_notices_in_time(server, reader):
    workers = [server.client("mail") for _ in range(8)]
    expected = [("mail", put(worker, ttr=3)[1], 1) for worker in workers]
    for worker in workers:
        hold(worker, reader)

    wait_for(lambda: reader.count() and len(reader.expiries) >= 8, interval=0.2)
    wait_for_timeouts(8, *workers)

    assert sorted(reader.settled_expiries()) == sorted(expected)


def test_a_running_job_is_found_behind_a_large_backlog(server, reader):
    mail = server.client("mail")
    _, uuid = put(mail, ttr=2)
    for _ in range(1000):
        put(mail)
    before = mail.stats()["cmd-stats-job"]
    job = hold(mail, reader)
    assert mail.stats()["cmd-stats-job"] - before < 10
    wait_for_timeouts(1, mail)
    mail.delete(job)

    assert reader.settled_expiries() == [("mail", uuid, 1)]


def test_an_expiry_that_no_poll_saw_coming_is_blamed_on_no_tube(server, reader):
    mail = server.client("mail")
    put(mail, ttr=1)
    job = mail.reserve()
    wait_for_timeouts(1, mail)
    mail.delete(job)

    assert reader.settled_expiries() == [("__other__", None, None)]


def test_a_disconnect_a_finished_job_and_an_old_expiry_are_no_breach(server, read):
    old, dying, finishing = (server.client(name) for name in ("old", "dying", "finishing"))
    put(old, ttr=1)
    old.reserve()
    wait_for_timeouts(1, old)
    reader = read(server.url)
    for worker in (dying, finishing):
        put(worker, ttr=60)
    hold(dying, reader)
    finishing.delete(hold(finishing, reader))
    dying.close()
    wait_for(lambda: reader.count()["dying"].ready)

    assert reader.settled_expiries() == []


def test_jobs_are_still_found_after_a_restart_from_a_binlog(cleanup, read):
    server = cleanup.enter_context(BeanstalkdServer(binlog=True))
    reader = read(server.url)
    with server.client("later") as later:
        for _ in range(50):
            later.delete(put(later)[0])
        put(later, delay=600)
    reader.count()
    server.kill()
    with pytest.raises(SourceError):
        reader.count()
    server.start()
    reader.count()
    reader.count()
    mail = server.client("mail")
    _, uuid = put(mail, ttr=2)
    job = hold(mail, reader)
    wait_for_timeouts(1, mail)
    mail.delete(job)

    assert reader.settled_expiries() == [("mail", uuid, 1)]


def test_another_kind_of_server_is_named(redis_server, read):
    with pytest.raises(SourceError, match="did not answer as beanstalkd does"):
        read(f"beanstalkd://{redis_server.address}").count()


def test_the_daemon_names_a_laravel_job_that_outlives_its_ttr_and_outlasts_a_freeze(
    server, start_daemon, tmp_path
):
    connection = {"driver": "beanstalkd", "url": server.url, "worker_timeout": 60}
    config = tmp_path / "config.yaml"
    config.write_text(yaml.safe_dump({"applications": {"shop": {"connections": {"tubes": connection}}}}))
    for _ in range(2):
        server.start_worker("--tries=1")
    daemon = start_daemon("--config", config)
    daemon.wait_for_value("watchers", 2, queue="default")

    # The second worker takes the job as it expires, fails it and deletes it.
    uuid = server.dispatch(retry_after=4, sleep=30)

    metrics = daemon.wait_for_value(
        "lease_breaches_total", 1, queue="default", job_class="App\\Jobs\\SlowJob", timeout="unsafe"
    )
    assert metrics.value("timeout_margin_seconds", queue="default") == 4 - 60
    assert metrics.value("buried_jobs", queue="default") == 0
    with server.frozen():
        assert not daemon.wait_for_value("source_up", 0, source="queues").find("jobs")
    daemon.wait_for_value("source_up", 1, source="queues")
    assert daemon.logged_breaches() == [(uuid, 1)]
