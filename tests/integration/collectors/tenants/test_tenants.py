"""One entry watches every matching database or schema, with exactly the grants that are printed."""

import json
from dataclasses import replace

import pytest
import yaml

from laravel_queue_exporter.alerting.vocabulary import VOCABULARY
from laravel_queue_exporter.collectors.tenants import collector
from laravel_queue_exporter.daemon.monitor import Monitor
from laravel_queue_exporter.daemon.single_run import run_once
from laravel_queue_exporter.grants.sql import sql_grants
from laravel_queue_exporter.settings.flags import Given
from laravel_queue_exporter.settings.resolve import resolve
from tests.support.product.cli import run_cli
from tests.support.product.metrics import Metrics
from tests.support.servers.least_privilege import MONITOR_USER, apply_grants, statements_in
from tests.support.servers.tenants import LAYOUTS, Tenants
from tests.support.system.waiting import wait_for

every_layout = pytest.mark.parametrize("tenants", LAYOUTS, indirect=True, ids="-".join)


@pytest.fixture
def tenants(request, create_database, cleanup):
    dialect, kind = getattr(request, "param", LAYOUTS[0])
    made = Tenants(create_database(dialect), kind)
    cleanup.callback(made.close)
    return made


@pytest.fixture
def configure(tenants, tmp_path):
    """Writes the file, grants what it needs, and returns its settings."""

    def write(url=tenants.url, pattern=tenants.pattern, **alerts):
        shop = {
            tenants.kind: pattern,
            "connections": {"database": {"driver": "database", "url": url, "retry_after": 90}},
            "failed_jobs": {"url": tenants.central.url + "?search_path=public" * (tenants.kind == "schemas")},
        }
        file = tmp_path / "config.yaml"
        file.write_text(yaml.safe_dump({"applications": {"shop": shop}, "alerts": alerts}))
        settings = resolve({"config": Given(str(file), "--config")}, {}, VOCABULARY)
        apply_grants(printed_grants(settings))
        return replace(settings, interval=0.1, state_dir=tmp_path / "state")

    return write


@pytest.fixture
def start(cleanup):
    def start_monitor(settings):
        monitor = Monitor(settings)
        monitor.start()
        cleanup.callback(monitor.stop)
        return monitor

    return start_monitor


def printed_grants(settings):
    return "\n\n".join(map(str, sql_grants(settings.applications, MONITOR_USER)))


def published(monitor, condition):
    return wait_for(lambda: (now := monitor.current()) and condition(now.snapshot) and now)


def backlogs(snapshot):
    return {queue.application: queue.ready for queue in snapshot.queues if queue.queue == "mail"}


def errors(snapshot):
    return [source.error for source in snapshot.sources if not source.up]


@every_layout
def test_a_single_run_reads_each_match_and_the_central_table_once(tenants, configure):
    plain, odd = f"{tenants.prefix}a", tenants.prefix + """'b "`%$grants$ é"""
    for name in (plain, odd, tenants.prefix.replace("_", "x")):
        tenants.add(name)
        tenants.dispatch(name)
    tenants.dispatch(odd)

    snapshot = run_once(configure())

    assert backlogs(snapshot) == {f"shop/{plain}": 1, f"shop/{odd}": 2}
    assert [view.application for view in snapshot.failed_jobs] == ["shop"]
    assert errors(snapshot) == []
    assert [unseen.what for unseen in snapshot.unseen if "shop" in unseen.what] == [
        "Job locks are not monitored for shop",
        f"Worker timeout is unknown for shop/{tenants.pattern}/database, in 2 tenants",
        f"Pauses are not monitored for shop/{tenants.pattern}/database, in 2 tenants",
    ]


@every_layout
def test_tenants_come_and_go_with_no_reload(tenants, configure, start):
    kept, dropped, new = (tenants.prefix + letter for letter in "abc")
    for name in (kept, dropped):
        tenants.add(name)
        tenants.dispatch(name)
    settings = configure(overrides=[{"alert": "LaravelQueueStalled", "threshold": 0}])
    monitor = start(settings)

    def stalls(snapshot):
        stalled = (each for each in snapshot.problems if each.name == "LaravelQueueStalled")
        return {each.labels["application"]: each.since for each in stalled}

    before = published(monitor, lambda snapshot: len(stalls(snapshot)) == 2)

    tenants.create(new)
    empty = published(monitor, lambda snapshot: any("the table" in each.why for each in snapshot.unseen))
    assert errors(empty.snapshot) == []
    last_step = [each for each in statements_in(printed_grants(settings)) if each.startswith("DO ")]
    tenants.migrate(new, *last_step)
    tenants.dispatch(new)
    tenants.drop(dropped)
    expected = {f"shop/{kept}": 1, f"shop/{new}": 1}
    after = published(monitor, lambda snapshot: backlogs(snapshot) == expected and not errors(snapshot))
    monitor.stop()

    assert f"shop/{dropped}" not in stalls(after.snapshot)
    assert stalls(after.snapshot)[f"shop/{kept}"] == stalls(before.snapshot)[f"shop/{kept}"]
    reloaded_at = "config_last_reload_success_timestamp_seconds"
    assert len({Metrics(each.metrics.decode()).total(reloaded_at) for each in (before, after)} - {0}) == 1
    assert dropped not in after.metrics.decode()
    assert dropped not in "".join(file.read_text() for file in settings.state_dir.iterdir())


@pytest.mark.parametrize("tenants", [("pgsql", "databases")], indirect=True)
def test_known_tenants_are_watched_while_the_listing_fails_even_after_a_restart(tenants, configure, start):
    name = f"{tenants.prefix}a"
    tenants.add(name)
    tenants.dispatch(name)
    settings = configure()
    first = start(settings)
    published(first, backlogs)
    first.stop()
    central = tenants.central
    tenants.server.admin.execute(f"REVOKE CONNECT ON DATABASE {central.name} FROM {MONITOR_USER}")
    tenants.server.admin.execute(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = :name", name=central.name
    )

    snapshot = published(start(settings), backlogs).snapshot

    assert backlogs(snapshot) == {f"shop/{name}": 1}
    assert "New and dropped tenants of shop are not noticed" in [unseen.what for unseen in snapshot.unseen]
    assert all("permission denied" in error for error in errors(snapshot))


def test_a_tenants_table_that_goes_missing_during_a_restart_is_down(tenants, configure, start):
    name = f"{tenants.prefix}a"
    tenants.add(name)
    tenants.dispatch(name)
    settings = configure()
    first = start(settings)
    published(first, backlogs)
    first.stop()
    tenants.drop(name)
    tenants.create(name)

    sources = published(start(settings), errors).snapshot.sources

    assert [source.application for source in sources if not source.up] == [f"shop/{name}"]


@every_layout
def test_the_servers_own_names_never_match(configure):
    for pattern in ("mysq?", "sy?", "*_schema", "postgre?", "template?", "pg_*"):
        assert {source.application for source in run_once(configure(pattern=pattern)).sources} == {"shop"}


def test_tenants_over_the_limit_are_reported(tenants, configure, monkeypatch):
    monkeypatch.setattr(collector, "MAX_TENANTS", 1)
    for letter in "ab":
        tenants.add(tenants.prefix + letter)
        tenants.dispatch(tenants.prefix + letter)

    snapshot = run_once(configure())

    assert backlogs(snapshot) == {f"shop/{tenants.prefix}a": 1}
    assert errors(snapshot)[0].startswith(f"2 databases match {tenants.pattern}, and only 1 are watched")


def test_status_says_that_nothing_matches(tenants, configure, tmp_path):
    configure()

    result = run_cli("status", "--config", tmp_path / "config.yaml", "--format", "json")

    down = [source["error"] for source in json.loads(result.stdout)["sources"] if not source["up"]]
    assert down == [f"no databases match {tenants.pattern}; check the pattern, and this user's grants"]


def test_mysqls_narrower_grants_are_enough(tenants, configure):
    name = f"{tenants.prefix}a"
    tenants.add(name)
    tenants.dispatch(name)
    settings = configure()
    (wildcard,) = (each for each in statements_in(printed_grants(settings)) if ".* TO" in each)
    tenants.server.admin.execute(wildcard.replace("GRANT", "REVOKE").replace(" TO ", " FROM "))
    for line in printed_grants(settings).splitlines():
        if line.startswith("-- GRANT"):
            tenants.server.databases[name].execute(line.removeprefix("-- "))

    assert backlogs(run_once(settings)) == {f"shop/{name}": 1}
