"""A large installation in trouble, with something for every section of the page."""

import uuid

from laravel_queue_exporter.model import snapshot as model
from laravel_queue_exporter.model.audit_view import AuditView, CheckCount
from laravel_queue_exporter.model.batches import BatchesView, BatchView, OpenBatch
from laravel_queue_exporter.model.failed_table import ExceptionCount, FailedTableView
from laravel_queue_exporter.model.horizon import HorizonView, SupervisorView
from laravel_queue_exporter.model.locks import EndlessLock, LockCount, LocksView, TerminalOnly
from tests.unit.terminal import snapshots as parts

QUEUES, LEASES_EACH, STALLED = 200, 10, 20
LOCK_KEY = "laravel_unique_job:Sync:customer-4711"


def busy_snapshot(job_class=parts.TRANSCODE):
    queues = tuple(_queue(number, job_class) for number in range(QUEUES))
    exceptions = (ExceptionCount(exception_class=job_class, rows=30),)
    table = FailedTableView(oldest_days=9, size_bytes=None, exceptions=exceptions)
    supervisor = SupervisorView(name="supervisor-1", master="web-1", state="paused")
    finding = CheckCount(
        check="timeout-over-lease", severity="error", count=2, message=job_class, place="a.php:7"
    )
    return parts.snapshot(
        queues=queues,
        connections=(parts.connection(),),
        problems=tuple(parts.stall(queue.queue, since=parts.NOW - 400) for queue in queues[-STALLED:]),
        failed_jobs=(parts.failed_jobs(failures=(parts.failure(job_class=job_class),), table=table),),
        redis_servers=(parts.redis_server(memory_used_ratio=0.4),),
        horizon=(
            HorizonView(
                application="shop", prefix="", state="running", down_seconds=0, supervisors=(supervisor,)
            ),
        ),
        locks=(_locks(job_class),),
        batches=(_batches(),),
        audits=(AuditView(application="shop", findings=(finding,), unknown=1),),
        unseen=(model.Unseen(f"The timeout of {job_class} is unknown", "it is not stored"),),
    )


def _queue(number, job_class):
    leases = tuple(
        parts.lease(uuid=str(uuid.uuid4()), job_class=job_class, age_seconds=age, used_ratio=age / 90)
        for age in range(number % 50, number % 50 + LEASES_EACH)
    )
    measured = model.JobClassView(
        job_class=job_class,
        timeout_seconds=60,
        longest_run_seconds=41,
        largest_payload_bytes=900,
        run_past_timeout_seconds=None,
    )
    return parts.queue(
        queue=f"tenant-{number:03}",
        ready=number * 7,
        backlog=number * 7,
        reserved=LEASES_EACH,
        wait_seconds=number * 2,
        leases=leases,
        breaches=(parts.breach(job_class=job_class),) * (number % 40 == 0),
        job_classes=(measured,),
        flow=model.FlowView(busy_workers=10, workers_needed=number / 18, completions_per_second=2),
        workers=10,
        backlog_by_minute=tuple(minute * number % 1400 for minute in range(60)),
    )


def _locks(job_class):
    kind = {"job_class": job_class, "kind": "unique", "state": "orphaned"}
    lock = EndlessLock(
        **kind, key=TerminalOnly.of(LOCK_KEY), delete_command=TerminalOnly.of(f"DEL {LOCK_KEY}")
    )
    counts = (LockCount(**kind, locks=3, held_seconds=7200),)
    return LocksView(
        application="shop", server="127.0.0.1:6379", capped=False, counts=counts, examples=(lock,)
    )


def _batches():
    batch = OpenBatch(id=parts.UUID, total_jobs=50, jobs_left=2, age_seconds=9000)
    return BatchesView(
        application="shop",
        counts={"stuck": 1, "running": 4, "cancelled": 0},
        recently_stuck=1,
        oldest_running_seconds=60,
        examples=(BatchView(batch=batch, stuck=True, unchanged_seconds=8000),),
    )
