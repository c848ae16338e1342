"""Every query of every dashboard and of docs/switching.md, on a real Prometheus with two real replicas."""

import re
import time

import pytest

from tests.support.dashboards.every_figure import ODD_QUEUE, Shop
from tests.support.dashboards.grafana import dashboards, interpolate, panel_queries, query_variables
from tests.support.generated_files import RULE_FILE
from tests.support.product.web import get
from tests.support.servers.beanstalkd import BeanstalkdServer
from tests.support.system.programs import CHECKOUT
from tests.support.system.waiting import wait_for


@pytest.fixture
def shop(start_redis, create_database, cleanup, tmp_path, closed_port):
    redis = start_redis("--maxmemory", "64mb", "--maxmemory-policy", "allkeys-lru")
    beanstalkd = cleanup.enter_context(BeanstalkdServer())
    return Shop(tmp_path, redis, create_database("mysql"), beanstalkd, closed_port)


def test_every_query_has_data_and_a_second_replica_changes_no_figure(shop, start_daemon, start_prometheus):
    replicas = [start_daemon("--config", shop.config) for _ in range(2)]
    prometheus = start_prometheus(*(each.address for each in replicas), rule_files=[RULE_FILE])
    watched = ("failed_jobs", "horizon_up", 'paused{queue="c"}', 'backlog_jobs{connection="database"}')
    wait_for_both(prometheus, *(f"{name} offset 3s" for name in watched))
    started = time.time()
    shop.go_wrong()
    counted = ("lease_breaches", "failures", "double_runs", "failed_but_finished")
    wait_for_both(prometheus, *(f"recent_{name} == 1" for name in counted), "run_past_timeout_seconds")
    wait_for(lambda: prometheus.query('ALERTS{alertname="LaravelQueueLeaseBreached"}'))
    at = wait_until_busy(prometheus, shop)

    for dashboard in dashboards():
        check_panels(prometheus, dashboard, replicas, at)
        check_variables(prometheus, dashboard)
        check_annotation(prometheus, dashboard, started)
    check_figures(prometheus, at)
    check_switching(prometheus, at)

    for replica in replicas:
        replica.kill()
    wait_for(lambda: len(prometheus.query("up == 0")) == 2)
    for dashboard in dashboards():
        for (title, kind, _), expression in panel_queries(dashboard).items():
            assert kind != "stat" or not ask(prometheus, expression, dashboard), f"{title} must be unknown"


def wait_for_both(prometheus, *expressions):
    def lacking():
        return [each for each in expressions if len(prometheus.query(f"laravel_queue_{each}")) != 2]

    wait_for(lambda: not lacking(), interval=0.2, explain=lambda: str(lacking()))


def wait_until_busy(prometheus, shop):
    """Works jobs until both replicas have rates. Returns such a time, whose scrapes are all in."""
    rates = (
        'laravel_queue_mean_job_seconds{connection="redis", queue="default"}',
        "laravel_queue_horizon_clock_skew_seconds",
        *(
            f"rate(laravel_queue_{name}_completed_jobs_total[5s]) > 0"
            for name in ("horizon", "horizon_class")
        ),
    )

    def busy_a_scrape_ago():
        shop.complete_a_job()
        at = min(value for _, value in prometheus.query("timestamp(up)"))
        return all(len(query_at(prometheus, each, at)) == 2 for each in rates) and at

    return wait_for(busy_a_scrape_ago, interval=0.2)


def query_at(prometheus, expression, at):
    answer = get(f"{prometheus.url}/api/v1/query", query=expression, time=at or time.time()).json()
    assert answer["status"] == "success", answer
    return {frozenset(each["metric"].items()): float(each["value"][1]) for each in answer["data"]["result"]}


def ask(prometheus, expression, dashboard, at=None, **chosen):
    return query_at(prometheus, interpolate(expression, dashboard, **chosen), at)


def check_panels(prometheus, dashboard, replicas, at):
    chosen = {"application": ["shop"], "connection": ["redis", "database", "tubes"]}
    for name, expression in panel_queries(dashboard).items():
        when = None if "ALERTS" in expression else at
        both = ask(prometheus, expression, dashboard, when)
        assert both, name
        assert ask(prometheus, expression, dashboard, when, **chosen), name
        if when:
            alone = [ask(prometheus, expression, dashboard, at, instance=[each.address]) for each in replicas]
            assert set(both) == {labels for one in alone for labels in one}, name
            # Figures that move with the clock differ a little between replicas.
            assert all(value in [one.get(labels) for one in alone] for labels, value in both.items()), name


def check_figures(prometheus, at):
    """Those that a query works out, and names that need escaping."""

    def values(name, *panel, **chosen):
        dashboard = next(each for each in dashboards() if each["uid"].endswith(name))
        return list(ask(prometheus, panel_queries(dashboard)[panel], dashboard, at, **chosen).values())

    assert values("overview", "Backlog", "stat", "A", queue=[ODD_QUEUE]) == [2]
    assert values("overview", "Backlog", "stat", "A", queue=[ODD_QUEUE, "c"]) == [3]
    assert values("capacity", "Longest run and timeout", "table", "C", queue=["slow"]) == [5]
    assert values("capacity", "Run time by class", "timeseries", "A") == [pytest.approx(0.25)]
    assert values("capacity", "Supervisors", "table", "A") == [2]
    assert values("capacity", "Ran twice, 1 h", "stat", "A") == [1]


def check_switching(prometheus, at):
    page = (CHECKOUT / "docs/switching.md").read_text()
    rows = dict(re.findall(r"^\| (.+?) \| `(.*?laravel_queue_.*?)` \|", page, re.MULTILINE))

    values = {
        theirs.strip("`"): set(query_at(prometheus, ours, at).values()) for theirs, ours in rows.items()
    }

    assert [theirs for theirs, found in values.items() if not found] == []
    assert len(values) == 15
    assert values["app_horizon_status"] == values["app_horizon_master_supervisors"] == {1}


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
