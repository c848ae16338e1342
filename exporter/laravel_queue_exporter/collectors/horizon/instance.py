"""Polls one Horizon of one application."""

import logging
from dataclasses import replace
from functools import partial

from laravel_queue_exporter.collectors.base.collector import CollectorContext
from laravel_queue_exporter.collectors.base.failure_counts import FailureHistory
from laravel_queue_exporter.collectors.base.run import Run
from laravel_queue_exporter.collectors.base.store_clock import StoreClock
from laravel_queue_exporter.collectors.horizon.apps import MAX_FOLLOWED_JOBS, HorizonApp
from laravel_queue_exporter.collectors.horizon.readers.database import HorizonDatabase, HorizonKeys
from laravel_queue_exporter.collectors.horizon.state import HorizonTracker
from laravel_queue_exporter.model.horizon import Proof, SavedHorizon
from laravel_queue_exporter.model.readings import FailedJobsReading
from laravel_queue_exporter.model.saved_state import SavedState
from laravel_queue_exporter.model.snapshot import FailedJobsView, Report, Unseen
from laravel_queue_exporter.model.workers import WorkerFacts

log = logging.getLogger(__name__)

# Each of these reads moves a payload twice.
_DETAILS_PER_POLL = 50
_HEADLINES = {"double_run": "Job ran twice", "failed_but_finished": "Job recorded as failed has finished"}


class HorizonInstance:
    """It counts the application's failures too, unless a `failed_jobs` table is read for them."""

    def __init__(self, saved: SavedHorizon, keys: HorizonKeys, context: CollectorContext) -> None:
        self.application, self.prefix = saved.application, saved.prefix
        self._keys = keys
        self._clock = StoreClock()
        self._tracker = HorizonTracker(saved, context.caps, watched=context.watched)
        self.supervisors = self._tracker.supervisors
        self._compressed = False
        self._job_meters_due = True
        self._knows_earlier_failures = False
        self._cursor = saved.failures
        self._failures: FailureHistory | None = None
        self._failures_view: FailedJobsView | None = None
        names = {self.application, saved.configured_as}
        if not any(app.failed_jobs for app in context.settings.applications if app.name in names):
            recent = context.saved.recent_failures.get(self.application)
            self._failures = FailureHistory(self.application, context.caps, recent)

    @property
    def counts_failures(self) -> bool:
        return self._failures is not None

    def poll(self, run: Run[HorizonDatabase], app: HorizonApp | None, observed: float) -> None:
        """`observed` is how many of the seconds since the last poll may count towards its clocks."""
        processes = run.read(self._keys.processes.read)
        was_compressed, self._compressed = self._compressed, processes is None
        if processes is None:
            return
        store_time, timeline = processes.at, self._tracker.timeline
        if step := self._clock.observe(store_time, run.requested_at, run.answered_at):
            timeline.note_step(step, store_time)
        self._tracker.note_app(app)
        self.supervisors.observe(
            replace(processes, at=timeline.at(store_time)),
            work_stranded=self._tracker.work_stranded,
            observed=0 if was_compressed else observed,
        )
        if not self.supervisors.forgotten:
            self._read_meters(run, store_time)
            self._read_failures(run, store_time)
            self._read_suspects(run, timeline.at(store_time))

    def worker_facts(self, *, fresh: bool) -> WorkerFacts:
        unknown = self.supervisors.forgotten or self._compressed
        return WorkerFacts() if unknown else self._tracker.worker_facts(fresh=fresh)

    def report(self, app: HorizonApp | None) -> Report:
        if self._compressed:
            why = (
                "Its records cannot be decoded, as when phpredis compresses them. "
                "Turn off `compression` for the Redis connection in `horizon.use`."
            )
            return Report(unseen=(Unseen(f"Horizon is not monitored for {self.application}", why),))
        self._tracker.note_app(app)
        if (view := self._tracker.view()) is None:
            what = f"Horizon is no longer monitored for {self.application}"
            why = f"No master process has been seen under '{self.prefix}' for over a day."
            return Report(unseen=(Unseen(what, why),) if self.supervisors.forgotten else ())
        crowded = Unseen(
            f"Some Horizon throughput is not counted for {self.application}",
            "It has more queues or job names than the exporter's limit.",
        )
        return Report(
            horizon=(view,),
            failed_jobs=(self._failures_view,) if self._failures_view else (),
            unseen=(crowded,) if self._keys.queue_meters.full or self._keys.job_meters.full else (),
        )

    def save(self, key: str) -> SavedState:
        return SavedState(
            horizon={f"{key} {self.prefix}": replace(self._tracker.save(), failures=self._cursor)},
            recent_failures={self.application: self._failures.save()} if self._failures else {},
        )

    def _read_meters(self, run: Run[HorizonDatabase], store_time: float) -> None:
        tracker = self._tracker
        moved = tracker.by_queue.observe(run.read(partial(self._keys.queue_meters.read, store_time)))
        if moved:
            run.note_activity()  # Short jobs come and go between two counts of their queue.
        tracker.rates.observe(tracker.by_queue.totals, tracker.timeline.at(store_time))
        # Job names are many, and their meters move only when a queue's does.
        if moved or self._job_meters_due:
            self._job_meters_due = True  # It stays due if the read fails.
            meters = run.read(partial(self._keys.job_meters.read, store_time))
            self._job_meters_due = tracker.by_class.observe(meters) or moved

    def _read_failures(self, run: Run[HorizonDatabase], store_time: float) -> None:
        jobs, now = self._keys.jobs, self._tracker.timeline.at(store_time)
        if self._cursor is None or not self._knows_earlier_failures:
            earlier, cursor = run.read(partial(jobs.earlier_failures, store_time, MAX_FOLLOWED_JOBS))
            self._tracker.proofs.follow_failures(earlier, now)
            self._cursor, self._knows_earlier_failures = self._cursor or cursor, True
        new = run.read(partial(jobs.new_failures, self._cursor, store_time, described=self.counts_failures))
        self._cursor = new.cursor
        self._tracker.proofs.follow_failures(new.uuids, now)
        if self._failures:
            reading = FailedJobsReading(stored=new.stored, failures=new.failures, queues=frozenset())
            self._failures_view = self._failures.observe(reading, now)

    def _read_suspects(self, run: Run[HorizonDatabase], now: float) -> None:
        proofs, suspects = self._tracker.proofs, self._tracker.app.suspects()
        records = run.read(partial(self._keys.jobs.records, proofs.due(suspects, now)))
        for uuid in proofs.candidates(records, suspects, now)[:_DETAILS_PER_POLL]:
            reserved_on = suspects[uuid].place if uuid in suspects else None
            details = run.read(partial(run.reader.job_details, self._keys, uuid, reserved_on))
            if proof := proofs.judge(uuid, details, now):
                run.later(partial(_log_proof, self.application, proof))
                run.publish_now()


def _log_proof(application: str, proof: Proof) -> None:
    log.warning(
        "%s: application=%r queue=%r job_class=%s uuid=%r",
        *(_HEADLINES[proof.kind], application, proof.queue, proof.job_class, proof.uuid),
    )
