"""The alerts on the monitoring itself. While one fires, other alerts may be missing."""

from dataclasses import replace
from functools import partial

from laravel_queue_exporter.alerting.alert import MINUTE, Alert, Detail
from laravel_queue_exporter.alerting.evidence import MAX_NAMED, Evidence, Labels
from laravel_queue_exporter.metrics import monitor as monitor_metrics

_CONNECTION = ("application", "connection")
_OTHER_SOURCES = ("failed_jobs", "horizon", "locks", "batches", "tenants")


def _error(kinds: tuple[str, ...], evidence: Evidence, labels: Labels) -> Detail:
    down = [source for source in evidence.sources(labels) if not source.up and source.source in kinds]
    names = sorted({f"{source.application}/{source.connection or source.source}" for source in down})
    more = f" and {len(names) - MAX_NAMED:,} more" if len(names) > MAX_NAMED else ""
    return Detail(f"{', '.join(names[:MAX_NAMED])}{more}: {down[0].error}") if down else Detail()


def _disagreement(evidence: Evidence, labels: Labels) -> Detail:
    view = evidence.connection(labels)
    return Detail(f"Seen: {view.timers_disagree}." if view else "")


def _prefixes(evidence: Evidence, labels: Labels) -> Detail:
    if (view := evidence.connection(labels)) is None:
        return Detail()
    found = ", ".join(f"'{prefix}'" for prefix in view.prefix_mismatch[:MAX_NAMED])
    return Detail(f"Expected '{view.prefix}', found queues under {found}.")


QUEUES_DOWN = Alert(
    name="LaravelQueueSourceDown",
    severity="critical",
    metric=monitor_metrics.SOURCE_UP,
    where={"source": ("queues",)},
    identity=("server",),
    combine="min",
    highest_of="application",  # So it holds only if every application is affected.
    comparison="<=",
    hold=2 * MINUTE,
    source=None,
    summary="The queues on {server} cannot be read, so nothing about them is known.",
    fix="Check the server. If the app can reach it, check the exporter's URL, password and grants.",
    describe=partial(_error, ("queues",)),
)
# A condition that another alert depends on. It is not in the catalogue, so it never fires.
_ALL_AFFECTED = replace(QUEUES_DOWN, name="AllAffected", where={})
OTHER_SOURCE_DOWN = replace(
    QUEUES_DOWN,
    severity="warning",
    where={"source": _OTHER_SOURCES},
    requires=(_ALL_AFFECTED,),
    inhibited_by=(QUEUES_DOWN,),
    summary="A source on {server} cannot be read. Its other sources are still watched.",
    describe=partial(_error, _OTHER_SOURCES),
)
APPLICATION_QUEUES_DOWN = replace(
    QUEUES_DOWN,
    identity=("application", "server"),
    highest_of=None,
    inhibited_by=(QUEUES_DOWN,),
    # The sources on a server go down within seconds of each other, and come back up to a minute apart.
    min_hold=10,
    recovery=75,
    summary="The queues of {application} on {server} cannot be read, so nothing about them is known.",
    fix="Check this application's database, tables, login and grants. Others on the server could be read.",
)
APPLICATION_SOURCE_DOWN = replace(
    APPLICATION_QUEUES_DOWN,
    severity="warning",
    where=OTHER_SOURCE_DOWN.where,
    inhibited_by=(QUEUES_DOWN, OTHER_SOURCE_DOWN, APPLICATION_QUEUES_DOWN),
    summary="A source of {application} on {server} cannot be read.",
    describe=OTHER_SOURCE_DOWN.describe,
)
TIMERS_DISAGREE = Alert(
    name="LaravelQueueTimersDisagree",
    severity="warning",
    metric=monitor_metrics.TIMERS_DISAGREE,
    identity=_CONNECTION,
    hold=5 * MINUTE,
    summary="The leases on {application}/{connection} do not match the clock or the configured "
    "retry_after. Only proven breaches are counted.",
    fix="Check NTP on the workers and the store. Give the exporter the retry_after that the workers use.",
    describe=_disagreement,
)
PREFIX_MISMATCH = Alert(
    name="LaravelQueuePrefixMismatch",
    severity="warning",
    metric=monitor_metrics.PREFIX_MISMATCH,
    identity=_CONNECTION,
    hold=15 * MINUTE,
    summary="No key has been seen under the Redis prefix of {application}/{connection}, but queues exist "
    "under another prefix.",
    fix="Give the exporter the app's Redis prefix, or set no prefix so that the exporter finds it.",
    describe=_prefixes,
)

# An alert comes after those that inhibit it.
MONITOR_ALERTS = (
    QUEUES_DOWN,
    OTHER_SOURCE_DOWN,
    APPLICATION_QUEUES_DOWN,
    APPLICATION_SOURCE_DOWN,
    TIMERS_DISAGREE,
    PREFIX_MISMATCH,
)
