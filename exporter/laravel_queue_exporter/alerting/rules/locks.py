"""The alert on locks."""

from laravel_queue_exporter.alerting.alert import MINUTE, Alert, Detail
from laravel_queue_exporter.alerting.evidence import Evidence, Labels
from laravel_queue_exporter.metrics.locks import LOCKS
from laravel_queue_exporter.model.quantities import duration

_EFFECTS = {
    "unique": "Each new dispatch with the same unique id is dropped, with no error.",
    "overlap": "Each job with the same key is released until it fails, or dropped under dontRelease().",
}


def _effect(evidence: Evidence, labels: Labels) -> Detail:
    wanted = (labels["job_class"], labels["kind"], "orphaned")
    times = (
        count.held_seconds or 0
        for view in evidence.locks(labels)
        for count in view.counts
        if (count.job_class, count.kind, count.state) == wanted
    )
    longest = max(times, default=0)
    held = f"The oldest has been held for at least {duration(longest)}. " if longest else ""
    return Detail(held + _EFFECTS[labels["kind"]])


LOCK_ORPHANED = Alert(
    name="LaravelQueueLockOrphaned",
    severity="warning",
    metric=LOCKS,
    where={"state": ("orphaned",)},
    identity=("application", "job_class", "kind"),
    hold=15 * MINUTE,
    source="locks",
    summary="{job_class} in {application} holds {kind} locks with no expiry ({value} now). "
    "Their jobs are not in any watched queue.",
    fix="First check that no worker is still running the job. "
    "Run laravel-queue-exporter status with the source options, not --url, to get the command that "
    "deletes only that key. Then give the lock an expiry, with uniqueFor or expireAfter().",
    describe=_effect,
)
