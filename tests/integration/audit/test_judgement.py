"""Which lease a job gets, how findings are grouped, and what is not evaluated."""

import pytest

from laravel_queue_exporter.app_folder.app import read_app
from laravel_queue_exporter.audit.auditor import audit_app
from laravel_queue_exporter.laravel import timeouts
from laravel_queue_exporter.model.facts import Place
from tests.support.laravel.app_folders import make_app
from tests.support.laravel.audited_apps import connections, horizon, job, redis, routed, supervisor

LONG = connections(long=redis(1800, "long"))
BOTH_WORKERS = supervisor("queue:work redis", "queue:work long")


def faults(result):
    return [finding for finding in result.findings if finding.severity != "info"]


def unknown(result):
    return {gap.what: gap for gap in result.unknown}


def test_a_timeout_attribute_over_the_lease(audited):
    (finding,) = faults(audited(job(attribute="#[Timeout(120)]")))
    assert (finding.check, finding.severity) == ("timeout-exceeds-retry-after", "error")
    assert finding.numbers == {"timeout": 120, "retry_after": 90, "margin": -30}
    assert [location.place for location in finding.locations] == [Place("app/Jobs/Transcode.php", 5)]
    assert "config/queue.php:35" in finding.fix


@pytest.mark.parametrize("timeout", [0, 89, 90, 91, "limit()"])
@pytest.mark.parametrize("owner", ["job", "Horizon"])
def test_the_check_and_the_ladder_agree_with_the_one_rule_for_timeouts(audited, timeout, owner):
    own = job(body=f"public function __construct() {{ $this->timeout = {timeout}; }}")
    result = audited(own if owner == "job" else horizon(f"'timeout' => {timeout}"), horizon=owner != "job")

    unsafe = timeouts.is_unsafe(timeout if isinstance(timeout, int) else None, 90)
    (ladder,) = result.connections[0].ladders
    assert any(finding.check == "timeout-exceeds-retry-after" for finding in result.findings) == unsafe
    assert any(rung.fault == "error" for rung in ladder.rungs) == unsafe


def test_a_long_margin_is_shown_as_a_duration(audited):
    (finding,) = faults(audited(job(attribute="#[Timeout(1800)]")))
    assert "timeout 1800s, and connection redis has retry_after 90s: margin -28m 30s." in finding.message


def test_a_safe_ladder_is_clean(audited):
    result = audited(job(attribute="#[Timeout(50)]") | horizon() | supervisor("horizon"), horizon=True)
    (ladder,) = result.connections[0].ladders
    assert [rung.seconds for rung in ladder.rungs] == [50, 60, 90, 3600]
    assert (faults(result), result.unknown) == ([], ())


@pytest.mark.parametrize("laravel", [8, 11, 12, 13])
def test_a_fresh_app_is_clean(tmp_path, laravel):
    result = audit_app(read_app(make_app(tmp_path, laravel)))
    assert faults(result) == []
    assert not any(gap.hides_lease for gap in result.unknown)
    assert sum(connection.in_use for connection in result.connections) == 1


def test_many_classes_over_one_lease_are_one_finding_with_the_worst_first(audited):
    files = supervisor("queue:work", "queue:work")
    for number in range(31):
        files |= job(f"Job{number}", f"public $timeout = {100 + number};")
    (finding,) = faults(audited(files))
    assert len(finding.locations) == 31
    assert (finding.locations[0].subject, finding.numbers["margin"]) == ("App\\Jobs\\Job30", -40)


def test_each_deployment_is_checked_separately(audited):
    files = (
        job() | supervisor("queue:work") | supervisor("queue:work --queue=other --timeout=95", folder="eu")
    )
    assert [(finding.check, finding.cause) for finding in faults(audited(files))] == [
        ("timeout-exceeds-retry-after", "connection redis, supervisor eu"),
        ("queue-without-worker", "queue default, connection redis, supervisor eu"),
    ]


def test_the_lease_is_that_of_the_worker_and_not_of_the_dispatch(audited):
    assert faults(audited(LONG | BOTH_WORKERS | job(body=routed(1700, "onQueue('long')")))) == []
    misrouted = job(body=routed(1700, "onConnection('long')->onQueue('default')"))
    (finding,) = faults(audited(LONG | BOTH_WORKERS | misrouted))
    assert finding.numbers["retry_after"] == 90


@pytest.mark.parametrize("call", ["onConnection($row->connection)", "onQueue($row->queue)"])
@pytest.mark.parametrize("workers", [{}, BOTH_WORKERS], ids=["no workers", "workers"])
def test_an_unknown_route_is_checked_only_where_all_connections_agree(audited, call, workers):
    between = audited(LONG | workers | job(body=routed(600, call)))
    assert faults(between) == []
    assert "would fail on connection redis" in unknown(between)["job timeouts against retry_after"].why
    (finding,) = faults(audited(LONG | workers | job(body=routed(2000, call))))
    assert finding.numbers["retry_after"] == 1800


def test_a_queue_under_two_leases_with_no_known_worker_is_not_evaluated(audited):
    result = audited(connections(long=redis(1800)) | job(body=routed(1700, "onConnection('long')")))
    assert faults(result) == []
    assert len(unknown(result)["the lease of queue default"].locations) == 2


def test_failover_members_are_in_use_and_a_loop_among_them_ends(audited):
    files = connections(both="'driver' => 'failover', 'connections' => ['both', 'redis', 'database']")
    result = audited(
        files | job(attribute="#[Timeout(80)]"), {"QUEUE_CONNECTION": "both", "DB_QUEUE_RETRY_AFTER": 70}
    )
    assert [one.name for one in result.connections if one.in_use] == ["both", "redis", "database"]
    assert [finding.cause for finding in faults(result)] == ["connection database, jobs"]


@pytest.mark.parametrize(
    ("files", "env", "what"),
    [
        (connections(redis=redis("lease()")), {}, "the lease of connection redis"),
        ({}, {"QUEUE_CONNECTION": "sqs"}, "the lease of connection sqs"),
        ({}, {"QUEUE_CONNECTION": "typo"}, "the lease of connection typo"),
        ({"config/queue.php": "<?php return ['default' => ;"}, {}, "the queue connections"),
    ],
)
def test_an_unknown_lease_does_not_pass(audited, files, env, what):
    assert unknown(audited(files, env))[what].hides_lease


def test_a_broken_class_is_named_and_the_rest_is_audited(audited):
    result = audited(job("Broken", "public $timeout = = 5;") | job("Slow", "public $timeout = 120;"))
    assert unknown(result)["app/Jobs/Broken.php"].locations[0].place.line == 7
    assert [location.subject for location in faults(result)[0].locations] == ["App\\Jobs\\Slow"]


def test_a_timeout_from_a_row_is_listed(audited):
    result = audited(job(body="public function __construct($row) { $this->timeout = $row->limit ?? 200; }"))
    assert faults(result) == []
    assert unknown(result)["a job's timeout"].locations[0].subject == "App\\Jobs\\Transcode"


def test_a_local_env_file_does_not_pass_production_supervisors(audited):
    assert "Horizon's production supervisors" in unknown(audited(env={"APP_ENV": "local"}, horizon=True))


def test_a_sync_default_does_not_pass_the_jobs(audited):
    assert "jobs on the default connection" in unknown(audited(job(), {"QUEUE_CONNECTION": "sync"}))


def test_a_worker_on_an_unknown_connection_may_hold_the_longer_lease(audited):
    result = audited(LONG | supervisor("queue:work %(ENV_CONNECTION)s") | job(attribute="#[Timeout(600)]"))
    assert faults(result) == []
    assert "job timeouts against retry_after" in unknown(result)


def test_horizon_that_is_run_but_not_installed_is_not_evaluated(audited):
    (gap,) = (gap for gap in audited(horizon() | supervisor("horizon")).unknown if gap.what == "the workers")
    assert "Composer does not list laravel/horizon" in gap.why
    assert [location.place for location in gap.locations] == [Place("deploy/worker.conf", 2)]


def test_without_composer_files_horizons_config_shows_that_it_is_installed(audited):
    result = audited(
        horizon("'timeout' => 120, 'tries' => 1") | {"composer.json": None, "composer.lock": None}
    )
    assert "timeout-exceeds-retry-after" in [finding.check for finding in result.findings]


def test_a_failed_section_with_no_driver_is_placed_at_its_line(audited):
    queue = "<?php return [\n'default' => 'redis',\n'failed' => ['table' => 'failed_jobs']];"
    findings = audited({"config/queue.php": queue}).findings
    (finding,) = (one for one in findings if one.cause == "failed_jobs")
    assert finding.locations[0].place == Place("config/queue.php", 3)
