"""Tracks the daemon's alerts over time and across restarts. It reads no backend and no clock."""

from collections.abc import Iterator
from dataclasses import fields
from functools import partial

from laravel_queue_exporter.alerting.alert import Key
from laravel_queue_exporter.alerting.catalogue import ALERTS
from laravel_queue_exporter.alerting.evaluator import ActiveAlert, Evaluator, SourceState
from laravel_queue_exporter.alerting.evidence import Evidence
from laravel_queue_exporter.alerting.faults import FaultLog, Faults
from laravel_queue_exporter.alerting.observed_time import ObservedTime
from laravel_queue_exporter.alerting.problem_labels import own_labels
from laravel_queue_exporter.alerting.problems import problem_of
from laravel_queue_exporter.alerting.sample_index import SampleIndex
from laravel_queue_exporter.alerting.subjects import MAX_MISSING_SECONDS, QUEUE, SERVER, subject_of
from laravel_queue_exporter.metrics.metric import Samples
from laravel_queue_exporter.metrics.monitor import SOURCE_UP
from laravel_queue_exporter.model.notifications import SavedAlerts, TrackedAlert
from laravel_queue_exporter.model.settings import Settings
from laravel_queue_exporter.model.snapshot import Snapshot

# After a start, some gauges need two polls. The gauge of an alert with a hold time can need a whole scan.
_SETTLE_POLLS, _SETTLE_SECONDS, _MAX_SCAN_SECONDS = 2, 3, 120
# After a longer stop, a pending alert starts its hold time again. Prometheus has the same default.
_OUTAGE_TOLERANCE_SECONDS = 3600
_MAX_JOBS = 100


class AlertTracker:
    """Evaluates each snapshot, and puts the alerts into words."""

    def __init__(self, settings: Settings, saved: SavedAlerts, host: str, now: float) -> None:
        restored = list(_restore(saved, now))
        self._evaluator = Evaluator(settings.alert_rules, (active for active, _ in restored))
        self._tracked = {active.key: tracked for active, tracked in restored}
        self._unconfirmed = set(self._tracked)
        self._observed = ObservedTime(settings.interval)
        self._kept_since: dict[Key, float] = {}
        self._settle_seconds = _SETTLE_POLLS * settings.interval + _SETTLE_SECONDS
        self._fault_log = FaultLog()
        self._faults: Faults = {}
        self._host = host
        self._local_servers = _local_servers(settings)

    @property
    def alerts(self) -> list[TrackedAlert]:
        return list(self._tracked.values())

    @property
    def faults(self) -> Faults:
        """The sources of the alerts that the latest evaluation could not put into words."""
        return self._faults

    def observe(self, snapshot: Snapshot, samples: Samples, base_url: str | None) -> None:
        now, evidence, index = snapshot.generated_at, Evidence(snapshot), SampleIndex(samples)
        self._observed.advance(snapshot)
        alerts = self._evaluator.evaluate(samples, now, self._observed.seconds, partial(self._keep, samples))
        kept = {active.key for active in alerts if active.value is None}
        self._unconfirmed &= kept
        self._kept_since = {key: at for key, at in self._kept_since.items() if key in kept}
        tracked = {}
        faults: dict[tuple[str, ...], str] = {}
        for active in alerts:
            last = self._tracked.get(active.key)
            problem, jobs, fault = problem_of(active, evidence, base_url, last, self._fault_log)
            if fault:
                faults |= dict.fromkeys(index.sources(active.alert, active.labels), fault)
            tracked[active.key] = TrackedAlert(
                problem=problem,
                # A container has a new name at each start, which must not make a new incident.
                host=last.host if last else self._host_of(active, index),
                fired=active.fired,
                held_seconds=None if active.fired else active.held_seconds,
                jobs=jobs[:_MAX_JOBS],
            )
        self._tracked, self._faults = tracked, faults

    def _keep(self, samples: Samples, active: ActiveAlert, source: SourceState) -> bool:
        """`prometheus.held` has the same policy, except for the wait after a start."""
        unconfirmed = active.key in self._unconfirmed
        if active.fired and source == "down":
            self._kept_since.pop(active.key, None)
            return True
        if (active.fired or unconfirmed) and _is_missing(active, source, samples):
            timeout = float(MAX_MISSING_SECONDS)
        elif unconfirmed:
            slow = source == "up" and active.alert.source is not None
            timeout = self._settle_seconds + (min(active.alert.hold, _MAX_SCAN_SECONDS) if slow else 0)
        else:
            return False
        now = self._observed.seconds
        return now - self._kept_since.setdefault(active.key, now) < timeout

    def _host_of(self, active: ActiveAlert, index: SampleIndex) -> str | None:
        sources = map(SOURCE_UP.labels_of, index.sources(active.alert, active.labels))
        servers = {active.labels.get("server"), *(labels["server"] for labels in sources)}
        return self._host if servers & self._local_servers else None


def _restore(saved: SavedAlerts, now: float) -> Iterator[tuple[ActiveAlert, TrackedAlert]]:
    """Leaves out an alert that this release does not have, which resolves it."""
    rules = {(alert.name, alert.severity, frozenset(alert.identity)): alert for alert in ALERTS}
    for tracked in saved.alerts:
        problem = tracked.problem
        alert = rules.get((problem.name, problem.severity, frozenset(own_labels(problem))))
        if alert and (tracked.fired or now - saved.evaluated_at < _OUTAGE_TOLERANCE_SECONDS):
            since = now if problem.since is None else problem.since
            # The first release saved only when the condition began.
            held = saved.evaluated_at - since if tracked.held_seconds is None else tracked.held_seconds
            active = ActiveAlert(
                alert=alert,
                labels=problem.labels,
                state=problem.state,
                since=since,
                held_seconds=held,
                fired=tracked.fired,
            )
            yield active, tracked


def _is_missing(active: ActiveAlert, source: SourceState, samples: Samples) -> bool:
    """Whether the samples have no series at all for the alert's queue or Redis server."""
    subject = subject_of(active.alert)
    if subject is SERVER:
        # It need not have a source, because none names the other primaries of a cluster.
        return all(series[0] != active.labels["server"] for series in samples[SERVER.metric.name])
    if subject is QUEUE and source == "up":
        return tuple(active.labels[name] for name in QUEUE.labels) not in samples[QUEUE.metric.name]
    return False


def _local_servers(settings: Settings) -> set[str]:
    """The servers on this machine. Every part of an application that has an address is checked."""
    parts = [
        part
        for application in settings.applications
        for part in (
            *application.connections,
            *(getattr(application, each.name) for each in fields(application)),
        )
    ]
    return {part.address.server for part in parts if hasattr(part, "address") and part.address.is_local}
