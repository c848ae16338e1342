"""What the snapshot can add to an alert that metric labels cannot hold."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from functools import cached_property

from laravel_queue_exporter.alerting import catalogue, hazard_alerts
from laravel_queue_exporter.alerting.alert import Alert, Detail
from laravel_queue_exporter.alerting.breach_text import (
    next_step_text,
    raise_retry_after,
    timeout_fix,
    timers_text,
)
from laravel_queue_exporter.alerting.failed_table_alerts import commonest_exceptions
from laravel_queue_exporter.metrics.queue_metrics import QUEUE_LABELS, queue_labels
from laravel_queue_exporter.model.names import OTHER
from laravel_queue_exporter.model.snapshot import QueueView, Snapshot

Labels = Mapping[str, str]

_MOST_NAMES = 3
_RAISE_VISIBILITY = (
    "Raise the queue's visibility timeout in SQS above the timeout: retry_after does nothing there."
)
_CHECK_BEFORE_RETRY = " The first run may finish: check before you retry the job."
_SPENT_ON_RELEASES = (
    "No lease was seen to run out on this queue in the last hour, so the attempts probably went on releases, "
    "as by a rate limit or an overlap lock. Give the job more tries, or a later retryUntil()."
)
_PAUSES = {
    "queue:pause": ("It was paused with queue:pause.", "If that is not meant, run php artisan queue:resume."),
    "pause-tube": ("The tube was paused in beanstalkd.", "If that is not meant, send pause-tube with 0."),
    "horizon": ("Horizon is paused.", "If that is not meant, run php artisan horizon:continue."),
    "maintenance": ("The app is in maintenance mode.", "If that is not meant, run php artisan up."),
}


class Details:
    """Looks up the evidence behind alerts in one snapshot."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def of(self, alert: Alert, labels: Labels) -> Detail:
        if alert.describe:
            return alert.describe(self._snapshot, labels)
        describe = _DESCRIBE.get(alert.name)
        return describe(self, alert, labels) if describe else Detail()

    def breach(self, alert: Alert, labels: Labels) -> Detail:
        breaches = [
            (breach, queue)
            for queue in self._queues(labels)
            for breach in queue.breaches
            if labels["job_class"] in {breach.job_class, OTHER} and breach.timeout in alert.where["timeout"]
        ]
        if not breaches:
            return Detail()
        breach, queue = max(breaches, key=lambda pair: pair[0].at)
        where = f", {breach.job_class} on {queue.queue}" if OTHER in labels.values() else ""
        failed_falsely = breach.next_step == "fail" and breach.timeout != "safe"
        return Detail(
            f"Latest: job {breach.uuid or 'unknown'}{where}, attempt {breach.attempt or 'unknown'}, "
            f"{timers_text(breach.retry_after_seconds, breach.timeout_seconds)}. {next_step_text(breach)}"
            + (_CHECK_BEFORE_RETRY if failed_falsely else ""),
            timeout_fix(breach, breach.retry_after_seconds),
        )

    def near_expiry(self, _alert: Alert, labels: Labels) -> Detail:
        for queue in self._queues(labels):
            if lease := next((lease for lease in queue.leases if lease.risk == "near_expiry"), None):
                timers = timers_text(queue.retry_after_seconds, lease.timeout_seconds)
                return Detail(
                    f"Oldest: {lease.job_class}, job {lease.uuid or 'unknown'}, {timers}.",
                    timeout_fix(lease, queue.retry_after_seconds),
                )
        return Detail()

    def unsafe_timeout(self, _alert: Alert, labels: Labels) -> Detail:
        margins = [(margin, queue) for queue in self._queues(labels) for margin in queue.timeout_margins]
        if not margins:
            return Detail()
        worst, queue = min(margins, key=lambda pair: (not pair[0].unlimited, pair[0].margin_seconds or 0))
        others = sum((margin.margin_seconds or 0) <= 0 for margin, _ in margins if margin is not worst)
        return Detail(
            f"{worst.job_class}: {timers_text(queue.retry_after_seconds, worst.timeout_seconds)}."
            + (f" Other classes like it: {others}." if others else ""),
            _RAISE_VISIBILITY
            if self._driver(labels) == "sqs" and worst.timeout_seconds
            else raise_retry_after(worst.timeout_seconds),
        )

    def waiting(self, _alert: Alert, labels: Labels) -> Detail:
        queues = self._queues(labels)
        if not queues:
            return Detail()
        evidence = f"Ready: {sum(q.ready for q in queues)}, reserved: {sum(q.reserved for q in queues)}."
        flow = queues[0].flow
        if len(queues) == 1 and flow.workers_needed and flow.completions_per_second:
            evidence += f" Workers needed: {flow.workers_needed:.1f}, busy: {flow.busy_workers:.1f}."
        elif served := self._served.get(labels["application"], [])[:_MOST_NAMES]:
            evidence += f" Workers are busy on: {', '.join(served)}."
        if len(queues) == 1 and flow.drain_seconds:
            evidence += f" At these rates it drains in {flow.drain_seconds:.0f}s."
        return Detail(evidence)

    def stall(self, alert: Alert, labels: Labels) -> Detail:
        """The page names a job that blocks the queue, as no new worker would mend that."""
        waiting = self.waiting(alert, labels)
        for queue in self._queues(labels):
            if queue.most_attempts and queue.most_attempts.attempts >= queue.most_attempts.limit:
                cause = hazard_alerts.ATTEMPTS_NEAR_LIMIT
            elif queue.crash_loops:
                cause = hazard_alerts.CRASH_LOOP
            else:
                continue
            blocker = self.of(cause, labels).evidence
            return Detail(f"{waiting.evidence} One job is probably blocking it. {blocker}", cause.fix)
        return waiting

    def pause(self, _alert: Alert, labels: Labels) -> Detail:
        cause = next((queue.pause_cause for queue in self._queues(labels) if queue.pause_cause), None)
        return Detail(*_PAUSES[cause]) if cause else Detail()

    def failures(self, _alert: Alert, labels: Labels) -> Detail:
        causes: Counter[tuple[str, str]] = Counter()
        exceptions = ""
        for table in self._snapshot.failed_jobs:
            for count in table.failures:
                if (table.application, count.connection, count.queue) == tuple(
                    labels[name] for name in QUEUE_LABELS
                ):
                    causes[count.job_class, count.reason] += count.recent
                    exceptions = commonest_exceptions(table)
        commonest = (+causes).most_common(_MOST_NAMES)
        counts = "; ".join(f"{job_class} ({reason}): {count}" for (job_class, reason), count in commonest)
        out_of_attempts = {reason for (_, reason), _ in commonest} == {"max_attempts"}
        return Detail(
            f"{counts}. {exceptions}" if exceptions else counts,
            _SPENT_ON_RELEASES if out_of_attempts and self._no_lease_ran_out(labels) else None,
        )

    def memory(self, _alert: Alert, labels: Labels) -> Detail:
        users = {
            (s.application, s.connection) for s in self._snapshot.sources if s.server == labels["server"]
        }
        queues = [queue for queue in self._snapshot.queues if (queue.application, queue.connection) in users]
        jobs = sum(queue.ready + queue.delayed + queue.reserved for queue in queues)
        rest = "If that cannot explain it, the memory holds Horizon's history or the cache."
        return Detail(f"Jobs in its queues: {jobs:,}. {rest}" if queues else "")

    def redis(self, alert: Alert, labels: Labels) -> Detail:
        servers = [s for s in self._snapshot.redis_servers if s.server == labels["server"]]
        for server in servers:
            if alert is catalogue.REFUSING_WRITES and server.refusing_writes:
                return Detail(f"The cause: {server.refusing_writes}.")
            if alert is catalogue.DATA_LOST:
                return Detail(f"Jobs lost: at least {server.recently_lost_jobs}.")
            if alert is catalogue.PERSISTENCE_UNSAFE:
                return Detail(f"appendonly is {server.appendonly}, appendfsync is {server.appendfsync}.")
            return Detail(f"maxmemory-policy is {server.maxmemory_policy}.")
        return Detail()

    def source(self, alert: Alert, labels: Labels) -> Detail:
        down = [
            source
            for source in self._snapshot.sources
            if source.server == labels["server"] and not source.up and source.source in alert.where["source"]
        ]
        names = sorted({f"{source.application}/{source.connection or source.source}" for source in down})
        return Detail(f"{', '.join(names[:_MOST_NAMES])}: {down[0].error}") if down else Detail()

    def connection(self, alert: Alert, labels: Labels) -> Detail:
        for view in self._snapshot.connections:
            if (view.application, view.connection) != (labels["application"], labels["connection"]):
                continue
            if alert is catalogue.TIMERS_DISAGREE:
                return Detail(f"Seen: {view.timers_disagree}.")
            found = ", ".join(f"'{prefix}'" for prefix in view.prefix_mismatch[:_MOST_NAMES])
            return Detail(f"Expected '{view.prefix}', found queues under {found}.")
        return Detail()

    def _no_lease_ran_out(self, labels: Labels) -> bool:
        """SQS shows no breaches, and a database misses some while its retry_after is unknown."""
        queues = self._queues(labels)
        watched = bool(queues) and self._driver(labels) != "sqs"
        return watched and all(queue.retry_after_seconds and not queue.breaches for queue in queues)

    def _driver(self, labels: Labels) -> str | None:
        wanted = (labels["application"], labels["connection"])
        return next(
            (c.driver for c in self._snapshot.connections if (c.application, c.connection) == wanted), None
        )

    def _queues(self, labels: Labels) -> list[QueueView]:
        return self._queues_by_labels.get(tuple(labels[name] for name in QUEUE_LABELS), [])

    @cached_property
    def _queues_by_labels(self) -> dict[tuple[str, ...], list[QueueView]]:
        queues: dict[tuple[str, ...], list[QueueView]] = defaultdict(list)
        for queue in self._snapshot.queues:
            queues[queue_labels(queue)].append(queue)
        return queues

    @cached_property
    def _served(self) -> dict[str, list[str]]:
        served = defaultdict(list)
        for queue in self._snapshot.queues:
            # Short jobs are seldom caught in the act, so the last minute counts too.
            busy = queue.reserved > (queue.expired_leases or 0) or queue.flow.busy_workers
            if (busy or queue.flow.completions_per_second) and not (
                queue.unattended and queue.stalled_seconds
            ):
                served[queue.application].append(queue.queue)
        return served


_DESCRIBE: dict[str, Callable[[Details, Alert, Labels], Detail]] = {
    catalogue.LEASE_BREACHED.name: Details.breach,
    catalogue.JOB_ABANDONED.name: Details.breach,
    catalogue.LEASE_NEAR_EXPIRY.name: Details.near_expiry,
    catalogue.UNSAFE_TIMEOUT.name: Details.unsafe_timeout,
    catalogue.STALLED.name: Details.stall,
    catalogue.WAIT_HIGH.name: Details.waiting,
    catalogue.BACKLOG_GROWING.name: Details.waiting,
    catalogue.PAUSED_TOO_LONG.name: Details.pause,
    catalogue.FAILURES_HIGH.name: Details.failures,
    catalogue.EVICTION_RISKS_JOBS.name: Details.redis,
    catalogue.PERSISTENCE_UNSAFE.name: Details.redis,
    catalogue.MEMORY_HIGH.name: Details.memory,
    catalogue.EVICTING.name: Details.redis,
    catalogue.REFUSING_WRITES.name: Details.redis,
    catalogue.DATA_LOST.name: Details.redis,
    catalogue.QUEUES_DOWN.name: Details.source,
    catalogue.TIMERS_DISAGREE.name: Details.connection,
    catalogue.PREFIX_MISMATCH.name: Details.connection,
}
