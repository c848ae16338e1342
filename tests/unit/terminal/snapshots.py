"""Healthy snapshot parts for a test to change, and the report as text."""

import io
from dataclasses import replace

from rich.console import Console

from laravel_queue_exporter.model import snapshot as model
from laravel_queue_exporter.terminal.status_report import status_report
from laravel_queue_exporter.terminal.status_screen import StatusScreen

NOW = 1_798_873_200  # 2027-01-02 07:00:00 UTC
UUID = "2756318d-f8cf-4b71-b820-11f4581b2fc5"
TRANSCODE = "App\\Jobs\\TranscodeVideo"


def _variants(base):
    return lambda **changes: replace(base, **changes)


lease = _variants(
    model.LeaseView(
        uuid=UUID,
        job_class=TRANSCODE,
        attempt=1,
        age_seconds=9,
        remaining_seconds=81,
        used_ratio=0.1,
        timeout_seconds=60,
        timeout="safe",
        risk=None,
    )
)
breach = _variants(
    model.Breach(
        at=NOW - 20,
        uuid=UUID,
        job_class=TRANSCODE,
        attempt=1,
        retry_after_seconds=90,
        timeout_seconds=1800,
        timeout="unsafe",
        next_step="run_again",
        evidence="held_at_deadline",
    )
)
queue = _variants(
    model.QueueView(
        application="shop",
        connection="redis",
        queue="default",
        folded=False,
        counted_at=NOW,
        ready=0,
        delayed=0,
        reserved=0,
        backlog=0,
        expired_leases=0,
        wait_seconds=0,
        next_job_age_seconds=None,
        stalled_seconds=0,
        unattended=False,
        retry_after_seconds=90,
        retry_after_learned=False,
        lease_age_seconds=0,
        lease_used_ratio=0,
        near_expiry=0,
        unsafe_timeout=0,
        leases=(),
        timeout_margins=(),
        breach_counts=(),
        breaches=(),
    )
)
connection = _variants(
    model.ConnectionView(
        application="shop",
        connection="redis",
        driver="redis",
        prefix="shop_database_",
        timers_disagree=None,
        prefix_mismatch=(),
        late_looks=0,
        unreadable_payloads=0,
    )
)
failure = _variants(
    model.FailureCount(
        connection="redis",
        queue="mail",
        job_class="App\\Mail\\Receipt",
        reason="exception",
        total=7,
        recent=2,
    )
)
failed_jobs = _variants(
    model.FailedJobsView(application="shop", stored=41, unreadable_payloads=0, failures=())
)
redis_server = _variants(
    model.RedisServerView(
        server="127.0.0.1:6379",
        maxmemory_policy="noeviction",
        appendonly="yes",
        appendfsync="everysec",
        eviction_risks=(),
        persistence_unsafe=False,
        memory_used_ratio=None,
        refusing_writes=None,
        recent_evictions=0,
        recently_lost_jobs=0,
    )
)
source = _variants(
    model.SourceView(
        application="shop",
        connection="redis",
        server="127.0.0.1:6379",
        source="queues",
        up=True,
        error=None,
        last_success_at=NOW,
        poll_seconds=0.002,
    )
)
snapshot = _variants(
    model.Snapshot(version="1.2.3", generated_at=NOW, watched_seconds=3725, sources=(source(),))
)


def stall(name, /, **changes):
    problem = model.Problem(
        name="LaravelQueueStalled",
        severity="critical",
        labels={"application": "shop", "connection": "redis", "queue": name},
        summary="Nothing has been taken for 10m.",
        fix="Start a worker for this queue.",
    )
    return replace(problem, **changes)


def report(snapshot, *, terminal=False, screen_height=None):
    output = io.StringIO()
    console = Console(
        file=output,
        width=80,
        height=screen_height or 25,
        force_terminal=terminal,
        color_system="standard" if terminal else None,
    )
    console.print(StatusScreen(snapshot) if screen_height else status_report(snapshot), crop=False)
    return output.getvalue()


def section(snapshot, title):
    """The lines of one section, its heading included."""
    (found,) = (block for block in report(snapshot).split("\n\n") if block.startswith(title))
    return found.splitlines()
