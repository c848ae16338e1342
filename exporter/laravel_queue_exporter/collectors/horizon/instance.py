"""Does the reads of one Horizon, and hands them to its watch."""

import logging
import threading
from collections.abc import Callable

from laravel_queue_exporter.clients.redis.client import RedisClient
from laravel_queue_exporter.clients.redis.hash_tags import stored_key
from laravel_queue_exporter.collectors.base.collector import CollectorContext
from laravel_queue_exporter.collectors.base.failure_counts import FailureHistory
from laravel_queue_exporter.collectors.horizon.apps import HorizonApp
from laravel_queue_exporter.collectors.horizon.double_runs import MAX_FOLLOWED
from laravel_queue_exporter.collectors.horizon.readers.jobs import HorizonJobs
from laravel_queue_exporter.collectors.horizon.readers.meters import HorizonMeters
from laravel_queue_exporter.collectors.horizon.readers.processes import HorizonProcesses
from laravel_queue_exporter.collectors.horizon.state import HorizonTracker
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.horizon import SavedHorizon
from laravel_queue_exporter.model.readings import FailedJobsReading
from laravel_queue_exporter.model.saved_state import SavedState
from laravel_queue_exporter.model.snapshot import FailedJobsView, Report, Unseen
from laravel_queue_exporter.model.workers import WorkerFacts

log = logging.getLogger(__name__)

# Each moves a payload twice.
_DETAILS_A_POLL = 50
_NEWS = {"double_run": "Job ran twice", "failed_but_finished": "Job recorded as failed has finished"}


class HorizonReader:
    """One Horizon of one application. `link_to` gives the polling thread's link to any Redis database."""

    def __init__(
        self,
        memory: SavedHorizon,
        address: RedisAddress,
        client_for: Callable[[RedisAddress], RedisClient],
        context: CollectorContext,
    ) -> None:
        self.application, self.prefix = memory.application, memory.prefix
        self._context = context
        self._client_for = client_for
        client = client_for(address)
        self._processes = HorizonProcesses(client, memory.prefix)
        self._queue_meters = HorizonMeters(client, memory.prefix, "queue")
        self._job_meters = HorizonMeters(client, memory.prefix, "job")
        self._jobs = HorizonJobs(client, memory.prefix)
        self._watch = HorizonTracker(memory, context.caps, watched=context.watched)
        self._lock = threading.Lock()  # Held for analysis only, never across I/O.
        self._job_meters_due = True
        self._failures_begun = False
        self._failures: FailureHistory | None = None
        self._failures_view: FailedJobsView | None = None
        owners = {self.application, memory.configured_as}
        if not any(app.failed_jobs for app in context.settings.applications if app.name in owners):
            recent = context.memory.recent_failures.get(self.application)
            self._failures = FailureHistory(self.application, context.caps, recent)

    @property
    def counts_failures(self) -> bool:
        return self._failures is not None

    @property
    def has_master(self) -> bool:
        return self._watch.fleet.has_master

    @property
    def forgotten(self) -> bool:
        return self._watch.fleet.forgotten

    def poll(self, tenant: HorizonApp | None) -> None:
        processes = self._processes.read()
        with self._lock:
            self._watch.note_tenant(tenant)
            self._watch.fleet.observe(processes, work_stranded=self._watch.work_stranded)
        if not self.forgotten:
            self._read_meters(processes.at)
            self._read_failures(processes.at)
            self._seek_proofs(processes.at)

    def note_outage(self) -> None:
        with self._lock:
            self._watch.fleet.unreadable = True

    def notes(self, *, fresh: bool) -> WorkerFacts:
        with self._lock:
            return WorkerFacts() if self.forgotten else self._watch.notes(fresh=fresh)

    def report(self, tenant: HorizonApp | None) -> Report:
        with self._lock:
            self._watch.note_tenant(tenant)
            view = self._watch.view()
        subject = f"Horizon of {self.application}"
        if view is None:
            why = f"no master has been seen under '{self.prefix}' for over a day"
            return Report(unseen=(Unseen(subject, why),) if self.forgotten else ())
        crowded = Unseen(f"Some throughput in {subject}", "it has more queues or job names than are followed")
        return Report(
            horizon=(view,),
            failed_jobs=(self._failures_view,) if self._failures_view else (),
            unseen=(crowded,) if self._queue_meters.full or self._job_meters.full else (),
        )

    def remember(self, memory: SavedState, key: str) -> None:
        with self._lock:
            memory.horizon[f"{key} {self.prefix}"] = self._watch.memory()
            if self._failures:
                memory.recent_failures[self.application] = self._failures.tally.memory()

    def _read_meters(self, now: float) -> None:
        meters = self._queue_meters.read(now)
        with self._lock:
            moved = self._watch.by_queue.observe(meters)
            self._watch.rates.observe(self._watch.by_queue.totals, now)
        # Job names are many, and move only with their queues.
        if moved or self._job_meters_due:
            self._job_meters_due = True
            meters = self._job_meters.read(now)
            with self._lock:
                self._job_meters_due = self._watch.by_class.observe(meters) or moved

    def _read_failures(self, now: float) -> None:
        if not self._failures_begun:
            self._watch.proofs.follow_failures(self._jobs.earlier_failures(now, MAX_FOLLOWED), now)
            self._failures_begun = True
        stored, uuids, failures = self._jobs.new_failures(now, described=self.counts_failures)
        self._watch.proofs.follow_failures(uuids, now)
        if self._failures:
            reading = FailedJobsReading(stored=stored, failures=tuple(failures), queues=frozenset())
            with self._lock:
                self._failures_view = self._failures.observe(reading, now)

    def _seek_proofs(self, now: float) -> None:
        proofs, suspects = self._watch.proofs, self._watch.tenant.suspects()
        records = self._jobs.records(proofs.due(suspects, now))
        for uuid in proofs.sift(records, suspects, now)[:_DETAILS_A_POLL]:
            reserved_set = None
            if suspect := suspects.get(uuid):
                client = self._client_for(suspect.address)
                reserved_set = (client, stored_key(client, suspect.queue, ":reserved"))
            details = self._jobs.details(uuid, reserved_set)
            with self._lock:
                proof = proofs.judge(uuid, details, now)
            if proof:
                log.warning(
                    "%s: application=%r queue=%r job_class=%s uuid=%r",
                    *(_NEWS[proof.kind], self.application, proof.queue, proof.job_class, uuid),
                )
                self._context.urgent()
