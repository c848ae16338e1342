"""What is really the case on each queue and on the exporter's link, sampled as time passes."""

import math

TICK_SECONDS = 2
# After a gap, the exporter has to connect, find the queues and count them before it observes again.
_RESUME_SECONDS = 15
# A kill loses what happened since the state was last saved.
_UNSAVED_SECONDS = 30
# A process manager starts a worker again within this time, so the queue is still served.
_RESTART_SECONDS = 10


class Sight:
    """Whether the exporter can observe the store."""

    def __init__(self, exporter, server):
        self.observing = False
        self.seconds_unreadable = 0  # While the exporter ran, since it last observed.
        self.unreadable_at = self.readable_at = -math.inf
        self.seconds_lost = 0  # Of what it had observed, in the last tick.
        self._exporter, self._server = exporter, server
        self._blind_at = -math.inf
        self._process = None

    @property
    def readable(self):
        return self._server.available and self._server.link == "up"

    def tick(self, now):
        readable, running = self.readable, self._exporter.running
        if not readable:
            self.unreadable_at = now
            self.seconds_unreadable += TICK_SECONDS * running
        else:
            self.readable_at = now
        restarted, self._process = self._process is not self._exporter.process, self._exporter.process
        self.seconds_lost = _UNSAVED_SECONDS * restarted
        if restarted or not (readable and running):
            self._blind_at = now
        self.observing = now > self._blind_at + _RESUME_SECONDS
        if self.observing:
            self.seconds_unreadable = 0


class QueueTruth:
    """One queue. A lease passes for live as long as no timer that the exporter was told of rules that out."""

    def __init__(self, name, app, exporter):
        self.name = name
        self.seconds_stalled = 0  # With work, nothing taken, and no worker that could take it.
        # Observed seconds with work and no live worker, and those of them since a lease passed for live.
        self.seconds_unserved = self.seconds_unexplained = 0
        self.has_untimed_lease = False
        self._app, self._exporter = app, exporter
        self._moved_at = self._served_at = self._relieved_at = app.loop.now

    @property
    def relieved_at(self):
        """When it last had no work, a pause, or a live worker."""
        app = self._app
        relieved = app.workers_of(self.name) or app.store.is_paused(self.name) or not app.has_work(self.name)
        return app.loop.now if relieved else self._relieved_at

    def tick(self, now, sight, *, horizon_down):
        app = self._app
        workers, paused = app.workers_of(self.name), app.store.is_paused(self.name)
        # A table does not show when a lease has run out, unless the exporter is told retry_after.
        work = app.has_work(self.name, leases=self._exporter.knows_deadlines)
        emptied_at = app.lost[-1][0] if app.lost else -math.inf
        stuck = not work and app.store.has_jobs_from_the_future(self.name, app.time())
        self._moved_at = max(
            self._moved_at if work or stuck else now, app.last_taken_at(self.name), emptied_at
        )
        if paused or not app.store.server.available or (not stuck and any(map(self._serves, workers))):
            self._served_at = now
        self.seconds_stalled = now - self._moved_at if now - self._served_at >= _RESTART_SECONDS else 0
        if workers or paused or not work or now - self._moved_at <= TICK_SECONDS:
            self._relieved_at, self.seconds_unserved, self.seconds_unexplained = now, 0, 0
            return
        observed = TICK_SECONDS * sight.observing - sight.seconds_lost
        self.seconds_unserved = max(self.seconds_unserved + observed, 0)
        self.seconds_unexplained = max(self.seconds_unexplained + observed, 0)
        self._allow_for_leases(now, () if horizon_down else app.held_leases(self.name))
        if app.clock_offset != app.store.server.clock_offset and not self._has_work_by_any_clock():
            self.seconds_unserved = 0

    def _has_work_by_any_clock(self):
        """From outside, nothing shows whether the workers' clock has stepped with the store's."""
        app = self._app
        earliest = min(app.time(), app.store.server.time)
        return not app.held_leases(self.name) and app.store.has_work(self.name, earliest, math.inf)

    def _serves(self, worker):
        """With no timeout known, a worker is given up once its lease has run out, as Laravel does."""
        lease = worker.lease
        overran = lease and lease.deadline <= self._app.time() and not self._timeout_of(lease)
        return worker.queue in {None, self.name} and not (worker.stopping or overran)

    def _allow_for_leases(self, now, leases):
        self.has_untimed_lease = False
        for lease in leases:
            if timeout := self._timeout_of(lease):
                if now < lease.taken_at + timeout:
                    self.seconds_unexplained = 0
            elif not self._exporter.knows_deadlines:
                self.has_untimed_lease = True
            elif self._app.time() < lease.deadline:
                self.seconds_unserved = 0

    def _timeout_of(self, lease):
        known = lease.job.job.timeout is not None or self._exporter.flags.get("worker_timeout") is not None
        return lease.timeout if known or self._app.horizon else None
