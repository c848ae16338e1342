"""Holds the exporter's alerts, records and notifications against the truth."""

import logging
import math
from typing import NamedTuple

from tests.simulation.truth import TICK_SECONDS, QueueTruth, Sight

QUEUES = ("default", "high")
NEAR_MISS_SECONDS = 0.2
_MINUTE, _HOUR = 60, 3600
_STALL_SECONDS, _SOURCE_DOWN_SECONDS = 5 * _MINUTE, 2 * _MINUTE
_PAGE_WITHIN_SECONDS = 30
# An alert rests on a reading that can be this old.
_STALE_SECONDS = 20
# A worker's alarm, and the rounding of its stamp, take this long.
_TIMEOUT_GRACE_SECONDS = 5


class Violation(NamedTuple):
    at: float
    kind: str
    text: str


class Incident(NamedTuple):
    name: str  # Without `LaravelQueue`.
    severity: str
    queue: str | None
    job_class: str | None

    @classmethod
    def of(cls, problem):
        name, labels = problem.name.removeprefix("LaravelQueue"), problem.labels
        return cls(name, problem.severity, labels.get("queue"), labels.get("job_class"))

    def __str__(self):
        return " ".join(filter(None, self))


class Checks:
    """Call `finish` after some minutes in which everything has worked."""

    def __init__(self, loop, app, exporter):
        self.violations = []
        self.opened = []  # Each incident, when it opened, and its first words.
        self.open = {}  # When each of these opened.
        self.breaches, self.unverified = {}, set()  # By (uuid, attempt). When each breach was recorded.
        self.timers_changed_at = -math.inf  # When a clock stepped, or retry_after changed.
        self.was_disturbed = True  # A fault may have hidden a lease from the exporter.
        self._loop, self._app, self._exporter = loop, app, exporter
        self._sight = Sight(exporter, app.store.server)
        self._queues = {name: QueueTruth(name, app, exporter) for name in QUEUES}
        self._stalled_at = dict.fromkeys(QUEUES, -math.inf)
        self._horizon_down_at = self._horizon_up_at = -math.inf
        self._horizon_was_seen = False
        self._reported = set()
        exporter.on_snapshot = self._check_snapshot
        loop.call_later(TICK_SECONDS, self._tick)

    def finish(self):
        self._check_log()
        self._check_breaches()
        self._check_second_starts()
        if self.unverified and not self.was_disturbed:
            self._violation("false unverified", f"{len(self.unverified)} leases were in plain sight")
        self._check_receiver()
        return self.violations

    def _violation(self, kind, text, at=None):
        if (kind, text) not in self._reported:
            self._reported.add((kind, text))
            self.violations.append(Violation(at or self._loop.now, kind, text))

    def _tick(self):
        now, horizon = self._loop.now, self._app.horizon
        self._loop.call_later(TICK_SECONDS, self._tick)
        self._sight.tick(now)
        horizon_down = horizon is not None and not horizon.running
        if horizon_down:
            self._horizon_down_at = now
        else:
            self._horizon_up_at = now
        for queue in self._queues.values():
            queue.tick(now, self._sight, horizon_down=horizon_down and self._horizon_was_seen)
            if queue.seconds_stalled >= _STALL_SECONDS - _STALE_SECONDS:
                self._stalled_at[queue.name] = now
            if self._sight.observing and queue.seconds_unserved:
                self._check_stall_is_told(queue)

    def _check_stall_is_told(self, queue):
        seconds = queue.seconds_unserved - _PAGE_WITHIN_SECONDS
        explained = queue.seconds_unexplained <= _PAGE_WITHIN_SECONDS + _TIMEOUT_GRACE_SECONDS
        if seconds <= _STALL_SECONDS or explained or self._stall_pages(queue.name):
            return
        if not queue.has_untimed_lease or seconds > _HOUR:
            self._violation("missed stall", f"{queue.name} has work and no worker, and nobody is paged")
        elif Incident("Stalled", "warning", queue.name, None) not in self.open:
            self._violation("missed stall", f"{queue.name} may have a dead worker, and nobody is warned")

    def _stall_pages(self, queue):
        pages = Incident("Stalled", "critical", queue, None), Incident("HorizonDown", "critical", None, None)
        return [each for each in pages if each in self.open]

    def _check_snapshot(self, snapshot):
        now = self._loop.now
        self._horizon_was_seen |= any(each.supervisors for each in snapshot.horizon)
        for queue in snapshot.queues:
            for breach in queue.breaches:
                self._note_breach(breach.uuid, breach.attempt, now)
            self.unverified.update((each.uuid, each.attempt) for each in queue.unverified)
        firing = {Incident.of(each): each for each in snapshot.problems if each.state == "firing"}
        if firing.keys() == self.open.keys():
            return
        before, self.open = self.open, {each: self.open.get(each, now) for each in firing}
        for incident in before.keys() - firing.keys():
            self._loop.note(f"RESOLVED {incident}")
            if incident.severity == "critical" and not self._has_ended(incident, before[incident]):
                self._violation("early resolve", f"{incident} resolved while its cause lasts")
        for incident in firing.keys() - before.keys():
            self._loop.note(f"FIRING {incident}: {firing[incident].summary}")
            self.opened.append((incident, now, firing[incident]))
            if not self._is_real(incident, snapshot):
                self._violation(f"false {incident.name}", f"{incident} fired with no real cause")
        for queue in QUEUES:
            if len(self._stall_pages(queue)) > 1:
                self._violation("two incidents", f"the stall of {queue} has two pages")

    def _is_real(self, incident, snapshot):
        now = self._loop.now
        recently = now - _STALE_SECONDS
        match incident.name, incident.severity:
            case "Stalled", "critical":
                return self._stalled_at[incident.queue] >= recently
            case "HorizonDown", "critical":
                return min(max(self._stalled_at.values()), self._horizon_down_at) >= recently
            case "SourceDown", "critical":
                long_enough = self._sight.seconds_unreadable >= _SOURCE_DOWN_SECONDS - _STALE_SECONDS
                return long_enough and self._sight.unreadable_at >= recently
            case "RedisDataLost", "critical":
                lost = sum(jobs for at, jobs in self._app.lost if at > now - _HOUR)
                return 0 < sum(each.recently_lost_jobs or 0 for each in snapshot.redis_servers) <= lost
            case "TimersDisagree", _:
                return self.timers_changed_at > -math.inf
        # Each breach is checked by itself.
        return incident.severity != "critical" or incident.name == "LeaseBreached"

    def _has_ended(self, incident, opened_at):
        since = opened_at - _STALE_SECONDS
        match incident.name:
            case "Stalled":
                return self._queues[incident.queue].relieved_at >= since
            case "HorizonDown":
                relieved = (
                    self._queues[name].relieved_at for name, at in self._stalled_at.items() if at >= since
                )
                return self._app.horizon.running or max(*relieved, self._horizon_up_at, -math.inf) >= since
            case "SourceDown":
                return self._sight.readable or self._sight.readable_at >= opened_at - TICK_SECONDS
            case "LeaseBreached":
                latest = self._latest_breach(incident)
                is_safe = 0 < latest.timeout < self._app.retry_after
                is_old = self._loop.now > latest.taken_at + _HOUR - _MINUTE
                return is_safe or is_old or self.timers_changed_at > latest.taken_at - _HOUR
        return True

    def _latest_breach(self, incident):
        leases = (lease for uuid, _ in self.breaches for lease in self._app.leases_of[uuid])
        ours = (each for each in leases if (each.job.queue, each.job.job_class) == incident[2:])
        return max((each for each in ours if each.key in self.breaches), key=lambda each: each.taken_at)

    def _note_breach(self, uuid, attempt, at):
        if (uuid, attempt) not in self.breaches:
            self.breaches[uuid, attempt] = at
            self._loop.timeline.append((at, f"breach recorded: job {uuid[-4:]}, attempt {attempt}"))

    def _check_breaches(self):
        for (uuid, attempt), at in self.breaches.items():
            leases = (each for each in self._app.leases_of[uuid] if each.attempt == attempt)
            if not any(each.held or each.seconds_to_spare < NEAR_MISS_SECONDS for each in leases):
                self._violation("false breach", f"attempt {attempt} ended in time: {self._story(uuid)}", at)

    def _story(self, uuid):
        leases = (
            f"attempt {each.attempt} taken at {self._loop.show(each.taken_at)} "
            f"({'held' if each.held else f'ended with {each.seconds_to_spare:.2f}s to spare'})"
            for each in self._app.leases_of[uuid][:4]
        )
        return f"job {uuid[-4:]}: {', '.join(leases)}"

    def _check_log(self):
        paged = [
            (at, Incident.of(alert.problem)) for at, each in self._exporter.delivered for alert in each.alerts
        ]
        for at, record in self._exporter.log:
            message, fields = record.getMessage(), getattr(record, "fields", {})
            if record.levelno >= logging.ERROR:
                self._violation("bug", logging.Formatter().format(record), at)
            elif message.startswith("Lease unverified"):
                self.unverified.add((fields["uuid"], fields["attempt"]))
            elif message.startswith("Lease breached"):
                self._note_breach(fields["uuid"], fields["attempt"], at)
                subject = fields["queue"], fields["job_class"]
                told = (sent for sent, each in paged if each[2:] == subject and each.name in _ON_BREACHES)
                if not any(sent > at - _HOUR for sent in told) and not self._is_open(subject):
                    self._violation("lost page", "a breach was logged, and never sent", at)

    def _is_open(self, subject):
        return any(each[2:] == subject and each.name in _ON_BREACHES for each in self.open)

    def _check_second_starts(self):
        recorded = self.breaches.keys() | self.unverified
        for lease in self._app.second_starts:
            first = lease.ran_out_before
            settled = lease.taken_at < self._loop.now - _MINUTE
            # With no deadline known, only a second lease of the same row shows that the first ran out.
            evidence = {first.key} if self._exporter.knows_deadlines else {first.key, lease.key}
            if settled and evidence <= self._exporter.leases_seen and first.key not in recorded:
                text = f"nothing says that attempt {first.attempt} ran out: {self._story(first.job.uuid)}"
                self._violation("missed double run", text, lease.taken_at)

    def _check_receiver(self):
        at_receiver = set()
        for _, notification in self._exporter.delivered:
            at_receiver -= {Incident.of(alert.problem) for alert in notification.resolved}
            at_receiver |= {Incident.of(alert.problem) for alert in notification.firing}
        settled = {each for each, at in self.open.items() if at < self._loop.now - _MINUTE}
        for incident in (settled - at_receiver) | (at_receiver - self.open.keys()):
            if incident.severity == "critical":
                self._violation("receiver out of step", f"the receiver is wrong about {incident}")


_ON_BREACHES = {"LeaseBreached", "JobAbandoned"}
