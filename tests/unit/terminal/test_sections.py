"""The exact text of each section of the status report."""

import pytest

from laravel_queue_exporter.model.quantities import duration
from laravel_queue_exporter.model.snapshot import BreachCount, FlowView
from laravel_queue_exporter.model.unverified import UnverifiedLease
from laravel_queue_exporter.presentation.queues import drain_time
from tests.unit.terminal import snapshots as make
from tests.unit.terminal.snapshots import NOW, TRANSCODE, UUID, section


def with_queues(*queues, **changes):
    return make.snapshot(queues=queues, **changes)


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(-1, "0s"), (59.9, "59s"), (60, "1m 00s"), (3599, "59m 59s"), (3660, "1h 01m"), (90_000, "1d 01h")],
)
def test_a_duration_has_its_two_largest_units(seconds, text):
    assert duration(seconds) == text


def test_only_a_duration_below_a_minute_has_decimals_and_an_unknown_one_is_marked():
    assert [duration(seconds, decimals=2) for seconds in (0.25, 2137.25, None)] == ["0.25s", "35m 37s", "?"]


def test_problems_come_worst_first_and_a_flood_of_one_kind_is_summarised():
    info = make.stall(
        "",
        name="LaravelQueueRedisPersistenceUnsafe",
        severity="info",
        labels={"server": "127.0.0.1:6379"},
        summary="AOF is off.",
        fix="Set appendonly yes.",
    )

    lines = section(make.snapshot(problems=(info, *map(make.stall, "abcde"))), "Problems")

    assert lines[:2] == ["Problems (5 critical, 1 info)", "  CRITICAL LaravelQueueStalled a"]
    assert lines[7:] == [
        "  CRITICAL LaravelQueueStalled c",
        "    Nothing has been taken for 10m.",
        "    Fix: Start a worker for this queue.",
        "  2 more LaravelQueueStalled: d, e",
        "  INFO LaravelQueueRedisPersistenceUnsafe 127.0.0.1:6379",
        "    AOF is off.",
        "    Fix: Set appendonly yes.",
    ]


def test_a_single_run_shows_what_needs_history_as_unknown():
    unknown = {"ready": 5, "wait_seconds": None, "stalled_seconds": None}
    snapshot = with_queues(
        make.queue(queue="mail", reserved=1, **unknown),
        make.queue(queue="reports", unattended=True, **unknown),
        watched_seconds=None,
        failed_jobs=(make.failed_jobs(),),
    )

    assert section(snapshot, "Queues") == [
        "Queues (FAILED: in the last 10 minutes; ? is unknown)",
        "  QUEUE    READY  DELAYED  RESERVED  WAIT  STALLED  FAILED",
        "  reports      5        0         0     ?    maybe       ?",
        "  mail         5        0         1     ?        ?       ?",
    ]
    assert section(snapshot, "Failures") == [
        "Failures (41 rows in failed_jobs)",
        "  A single run cannot tell which are recent. Use --watch or --url.",
    ]


def test_failures_are_unknown_for_an_application_whose_table_is_not_read():
    snapshot = with_queues(
        make.queue(application="blog", ready=1),
        make.queue(ready=1),
        make.queue(queue="mail"),
        failed_jobs=(make.failed_jobs(failures=(make.failure(),)),),
    )

    assert section(snapshot, "Queues")[2:] == [
        "  shop/mail         0        0         0    0s       no       2",
        "  blog/default      1        0         0    0s       no       ?",
        "  shop/default      1        0         0    0s       no       0",
    ]


def test_failures_under_another_connection_name_are_neither_claimed_nor_called_zero():
    failures = (make.failure(connection="redis-long"),)
    snapshot = with_queues(
        make.queue(queue="mail", ready=1), failed_jobs=(make.failed_jobs(failures=failures),)
    )

    assert section(snapshot, "Queues")[2] == "  mail       1        0         0    0s       no       ?"
    assert section(snapshot, "Failures")[2].startswith("  App\\Mail\\Receipt on redis-long/mail  exception")


def test_queues_on_two_connections_are_told_apart():
    snapshot = with_queues(make.queue(), make.queue(connection="database"))

    assert section(snapshot, "Queues") == ["Queues", "  2 idle: database/default, redis/default"]


def test_a_long_queue_name_gets_its_own_line_and_leaves_the_columns_aligned():
    name = "tenant:7f3c9a1e-0b52-4d7e-9a55-2f1d8c6b4e90:mail"

    assert section(with_queues(make.queue(queue=name, ready=1), make.queue(ready=2)), "Queues")[1:] == [
        "  QUEUE    READY  DELAYED  RESERVED  WAIT  STALLED  FAILED",
        "  default      2        0         0    0s       no       ?",
        f"  {name}",
        "               1        0         0    0s       no       ?",
    ]


def test_the_worst_leases_are_shown_and_the_rest_counted():
    leases = (
        *(make.lease(job_class="Healthy", used_ratio=tenths / 10) for tenths in (1, 6, 5)),
        make.lease(job_class="Unsafe", risk="unsafe_timeout", timeout_seconds=0, timeout="unsafe"),
        make.lease(job_class="Near", risk="near_expiry", used_ratio=0.99),
        make.lease(job_class="Over", used_ratio=2.5, age_seconds=225, remaining_seconds=-135),
    )

    lines = section(with_queues(make.queue(reserved=2000, leases=leases)), "Leases")

    assert lines[1::2] == [
        "  [##########] 250% Over on default, attempt 1 (expired)",
        "  [#########.]  99% Near on default, attempt 1 (near expiry)",
        "  [#.........]  10% Unsafe on default, attempt 1 (unsafe timeout)",
        "  [######....]  60% Healthy on default, attempt 1",
        "  [#####.....]  50% Healthy on default, attempt 1",
        "  1,995 more reserved, not shown.",
    ]
    assert lines[2] == f"    {UUID}  3m 45s of 1m 30s, timeout 60s"
    assert lines[6] == f"    {UUID}  9s of 1m 30s, timeout unlimited"


@pytest.mark.parametrize(
    ("age", "remaining", "text"),
    [(75, None, "held 1m 15s"), (None, 12, "12s left"), (None, None, "retry_after unknown")],
)
def test_a_lease_shows_only_what_is_known_of_it(age, remaining, text):
    lease = make.lease(
        uuid=None,
        attempt=None,
        age_seconds=age,
        remaining_seconds=remaining,
        used_ratio=None,
        timeout_seconds=None,
        timeout="unknown",
    )

    assert section(with_queues(make.queue(retry_after_seconds=None, leases=(lease,))), "Leases")[1:] == [
        f"  [ unknown  ]    ? {TRANSCODE} on default, attempt unknown",
        f"    uuid unknown  {text}, timeout unknown",
    ]


@pytest.mark.parametrize(
    ("next_step", "timeout", "text"),
    [
        ("run_again", "unsafe", "Laravel hands it to the next worker, so it may run twice."),
        ("run_again", "safe", "Its worker is probably dead. Laravel hands it to the next worker."),
        (
            "fail",
            "unknown",
            "Laravel records it as failed, but it may still be running. Check before you retry it.",
        ),
        ("fail", "safe", "Its worker is probably dead. Laravel records it as failed."),
        (
            "unknown",
            "unsafe",
            (
                "Laravel runs it again, or records it as failed while it may still be running. "
                "That depends on the worker's --tries, which is unknown."
            ),
        ),
        (
            "unknown",
            "safe",
            (
                "Its worker is probably dead. Laravel runs it again or fails it. "
                "That depends on the worker's --tries, which is unknown."
            ),
        ),
    ],
)
def test_a_breach_says_what_laravel_does_next(next_step, timeout, text):
    snapshot = with_queues(make.queue(breaches=(make.breach(next_step=next_step, timeout=timeout),)))

    assert " ".join(map(str.strip, section(snapshot, "Lease breaches")[3:])) == text


def test_the_newest_breaches_of_all_queues_are_shown_and_the_rest_counted():
    def breached(name, *ages):
        count = BreachCount(job_class="Job", timeout="unsafe", total=90, recent=20)
        breaches = tuple(make.breach(at=NOW - age, job_class="Job") for age in ages)
        return make.queue(queue=name, breaches=breaches, breach_counts=(count,))

    lines = section(with_queues(breached("a", 1, 3, 5), breached("b", 2, 4, 6)), "Lease breaches")

    assert lines[0] == "Lease breaches (40 in the last hour; times in UTC)"
    assert lines[1::3] == [
        "  06:59:59 Job on a, attempt 1",
        "  06:59:58 Job on b, attempt 1",
        "  06:59:57 Job on a, attempt 1",
        "  06:59:56 Job on b, attempt 1",
        "  06:59:55 Job on a, attempt 1",
        "  35 more, not shown.",
    ]


def test_the_most_recent_kinds_of_failure_come_first():
    failures = tuple(make.failure(job_class=f"Job{n}", recent=n, total=100 - n) for n in range(12))

    lines = section(make.snapshot(failed_jobs=(make.failed_jobs(failures=failures),)), "Failures")

    assert lines[2] == "  Job11 on mail  exception        11           89"
    assert lines[12:] == ["  2 more kinds, not shown."]


def test_a_redis_server_in_trouble():
    server = make.redis_server(
        maxmemory_policy="allkeys-lru",
        eviction_risks=("jobs", "locks"),
        appendonly="no",
        persistence_unsafe=True,
        memory_used_ratio=0.97,
        refusing_writes="the last snapshot failed",
        recent_evictions=1500,
        recently_lost_jobs=1,
    )

    assert section(make.snapshot(redis_servers=(server,)), "Redis") == [
        "Redis 127.0.0.1:6379",
        "  eviction     jobs can be evicted, locks can be evicted",
        "               (maxmemory-policy allkeys-lru)",
        "  persistence  unsafe (appendonly no, appendfsync everysec)",
        "  memory       97% of maxmemory",
        "  writes       refused: the last snapshot failed",
        "  evicted      1,500 keys recently",
        "  lost         1 job recently",
    ]


def test_a_redis_server_that_does_not_say_is_not_called_safe():
    server = make.redis_server(
        maxmemory_policy="unknown", eviction_risks=None, appendfsync="unknown", persistence_unsafe=None
    )

    assert section(make.snapshot(redis_servers=(server,)), "Redis")[1:] == [
        "  eviction     unknown (maxmemory-policy unknown)",
        "  persistence  unknown (appendonly yes, appendfsync unknown)",
    ]


def test_a_source_says_what_limits_its_readings():
    snapshot = with_queues(
        make.queue(retry_after_learned=True),
        make.queue(queue="idle", retry_after_seconds=None),
        sources=(make.source(), make.source(source="failed_jobs", server="app.sqlite")),
        connections=(
            make.connection(prefix="", timers_disagree="ahead", late_looks=2, unreadable_payloads=1),
        ),
        failed_jobs=(make.failed_jobs(unreadable_payloads=3),),
    )

    assert section(snapshot, "Sources read")[1:] == [
        "  shop/redis: 127.0.0.1:6379, no prefix, retry_after 90s (learned),",
        "    timers disagree, 2 late lease checks, 1 unreadable payload",
        "  shop failed_jobs: app.sqlite, 3 unreadable payloads",
    ]


def test_unverified_leases_that_may_have_run_twice_come_first():
    quiet = UnverifiedLease(at=NOW - 5, uuid=None, job_class=TRANSCODE, attempt=2, cause="not_watched")
    suspect = UnverifiedLease(at=NOW - 20, uuid=UUID, job_class=TRANSCODE, attempt=1, cause="store_down")

    lines = section(with_queues(make.queue(unverified=(quiet, suspect))), "Unverified leases")

    assert " ".join(" ".join(lines[1:]).split()) == (
        f"06:59:40 {TRANSCODE} on default, attempt 1 "
        f"{UUID} Its store was down at its deadline, so it may have run twice. "
        f"06:59:55 {TRANSCODE} on default, attempt 2 "
        "uuid unknown Its deadline was not watched. Nothing suggests that it ran twice."
    )


@pytest.mark.parametrize(("wait", "text"), [(3, "keeping up"), (120, "never")])
def test_a_few_jobs_that_are_soon_taken_do_not_drain_in_never(wait, text):
    level = FlowView(arrivals_per_second=2, completions_per_second=2)

    assert drain_time(make.queue(ready=4, wait_seconds=wait, flow=level)) == text
