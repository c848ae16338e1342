"""Every query of every dashboard, on a real Prometheus that scrapes two replicas of the real daemon."""

import re
import time

from tests.support.generated_files import RULE_FILE
from tests.support.grafana import dashboards, interpolate, panel_queries, query_variables
from tests.support.payloads import payload
from tests.support.stored_queues import REDIS_PREFIX, DatabaseQueues, RedisQueues
from tests.support.waiting import wait_for

ODD_QUEUE = "{reports}.a\\b|c"
RETRY_AFTER = 3
# These move with the clock, so two replicas need not agree on them.
TIMED = re.compile(r"_seconds\{|_ratio\{|late_lease_looks")


def test_every_query_has_data_and_a_second_replica_changes_no_figure(
    start_redis, sqlite_database, start_daemon, start_prometheus
):
    redis = start_redis("--maxmemory", "64mb", "--maxmemory-policy", "allkeys-lru")
    redis.client.set(f"{REDIS_PREFIX}cache:illuminate:queue:paused:redis:c", 1)
    queues = RedisQueues(redis.client, retry_after=RETRY_AFTER)
    for queue in (ODD_QUEUE, ODD_QUEUE, "c", "{reports}xa\\b"):
        queues.ready(payload(timeout=60, created_at=time.time()), queue=queue)
    flags = ("--redis-url", redis.url, "--database-url", sqlite_database.url, "--name", "shop")
    replicas = [start_daemon(*flags, "--retry-after", RETRY_AFTER, "--interval", 1) for _ in range(2)]
    prometheus = start_prometheus(*(each.address for each in replicas), rule_files=[RULE_FILE])
    wait_for_both(prometheus, "laravel_queue_failed_jobs offset 3s", "laravel_queue_paused offset 3s == 1")
    started = time.time()
    queues.reserved(payload(timeout=60))
    DatabaseQueues(sqlite_database).failed(connection="redis")
    names = ("recent_lease_breaches", "recent_failures", "expired_leases")
    wait_for_both(prometheus, *(f"laravel_queue_{name} == 1" for name in names))
    wait_for(lambda: prometheus.query('ALERTS{alertname="LaravelQueueLeaseBreached"}'))

    for dashboard in dashboards():
        check_panels(prometheus, dashboard, replicas[0].address)
        check_variables(prometheus, dashboard)
        check_annotation(prometheus, dashboard, started)
    overview = next(each for each in dashboards() if each["uid"].endswith("overview"))
    backlog = panel_queries(overview)["Backlog", "stat", "A"]
    assert list(ask(prometheus, backlog, overview, queue=[ODD_QUEUE]).values()) == [2]
    assert list(ask(prometheus, backlog, overview, queue=[ODD_QUEUE, "c"]).values()) == [3]

    for replica in replicas:
        replica.kill()
    wait_for_both(prometheus, "up == 0")
    for dashboard in dashboards():
        for (title, kind, _), expression in panel_queries(dashboard).items():
            assert kind != "stat" or not ask(prometheus, expression, dashboard), f"{title} must be unknown"


def wait_for_both(prometheus, *expressions):
    def answers():
        return [prometheus.query(expression) for expression in expressions]

    wait_for(lambda: {len(each) for each in answers()} == {2}, interval=0.2, explain=lambda: str(answers()))


def ask(prometheus, expression, dashboard, **chosen):
    result = prometheus.query(interpolate(expression, dashboard, **chosen))
    return {frozenset(labels.items()): value for labels, value in result}


def check_panels(prometheus, dashboard, instance):
    for name, expression in panel_queries(dashboard).items():
        both = ask(prometheus, expression, dashboard)
        assert both, name
        assert ask(prometheus, expression, dashboard, application=["shop"], connection=["redis"]), name
        if "ALERTS" not in expression:
            one = ask(prometheus, expression, dashboard, instance=[instance])
            assert set(both) == set(one), name
            assert both == one or TIMED.search(expression), name


def check_variables(prometheus, dashboard):
    for variable in query_variables(dashboard):
        series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
        assert any(label in dict(labels) for labels in ask(prometheus, series, dashboard)), label


def check_annotation(prometheus, dashboard, started):
    """The first breach of a class is marked, once, and the mark ends."""
    [annotation] = dashboard["annotations"]["list"]
    marks = interpolate(annotation["expr"], dashboard)
    wait_for(lambda: not prometheus.query(marks))
    assert [each["queue"] for each in prometheus.query_range(marks, started, time.time())] == ["default"]
