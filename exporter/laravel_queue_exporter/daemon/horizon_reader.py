"""Does the reads of one Horizon, and hands them to its watch."""

import logging
import threading
from collections.abc import Callable

from laravel_queue_exporter.analysis.failures import FailureHistory
from laravel_queue_exporter.analysis.horizon_proofs import MOST_FOLLOWED
from laravel_queue_exporter.analysis.horizon_tenants import Tenant
from laravel_queue_exporter.analysis.horizon_watch import HorizonWatch
from laravel_queue_exporter.backends.horizon_jobs import HorizonJobs
from laravel_queue_exporter.backends.horizon_meters import HorizonMeters
from laravel_queue_exporter.backends.horizon_processes import HorizonProcesses
from laravel_queue_exporter.backends.redis_link import RedisLink
from laravel_queue_exporter.backends.redis_spellings import stored_key
from laravel_queue_exporter.daemon.source import Surroundings
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.horizon import HorizonMemory
from laravel_queue_exporter.model.memory import Memory
from laravel_queue_exporter.model.readings import FailedJobsReading
from laravel_queue_exporter.model.snapshot import FailedJobsView, Report, Unseen
from laravel_queue_exporter.model.workers import WorkerNotes

log = logging.getLogger(__name__)

# Each moves a payload twice.
_DETAILS_A_POLL = 50
_NEWS = {"double_run": "Job ran twice", "failed_but_finished": "Job recorded as failed has finished"}


class HorizonReader:
    """One Horizon of one application. `link_to` gives the polling thread's link to any Redis database."""

    def __init__(
        self,
        memory: HorizonMemory,
        address: RedisAddress,
        link_to: Callable[[RedisAddress], RedisLink],
        surroundings: Surroundings,
    ) -> None:
        self.application, self.prefix = memory.application, memory.prefix
        self._around = surroundings
        self._link_to = link_to
        link = link_to(address)
        self._processes = HorizonProcesses(link, memory.prefix)
        self._queue_meters = HorizonMeters(link, memory.prefix, "queue")
        self._job_meters = HorizonMeters(link, memory.prefix, "job")
        self._jobs = HorizonJobs(link, memory.prefix)
        self._watch = HorizonWatch(memory, surroundings.caps, watched=surroundings.watched)
        self._lock = threading.Lock()  # Held for analysis only, never across I/O.
        self._job_meters_due = True
        self._failures_begun = False
        self._failures: FailureHistory | None = None
        self._failures_view: FailedJobsView | None = None
        owners = {self.application, memory.configured_as}
        if not any(app.failed_jobs for app in surroundings.settings.applications if app.name in owners):
            recent = surroundings.memory.recent_failures.get(self.application)
            self._failures = FailureHistory(self.application, surroundings.caps, recent)

    @property
    def counts_failures(self) -> bool:
        return self._failures is not None

    @property
    def has_master(self) -> bool:
        return self._watch.fleet.has_master

    @property
    def forgotten(self) -> bool:
        return self._watch.fleet.forgotten

    def poll(self, tenant: Tenant | None) -> None:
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

    def notes(self, *, fresh: bool) -> WorkerNotes:
        with self._lock:
            return WorkerNotes() if self.forgotten else self._watch.notes(fresh=fresh)

    def report(self, tenant: Tenant | None) -> Report:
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

    def remember(self, memory: Memory, key: str) -> None:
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
            self._watch.proofs.follow_failures(self._jobs.earlier_failures(now, MOST_FOLLOWED), now)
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
                link = self._link_to(suspect.address)
                reserved_set = (link, stored_key(link, suspect.queue, ":reserved"))
            details = self._jobs.details(uuid, reserved_set)
            with self._lock:
                proof = proofs.judge(uuid, details, now)
            if proof:
                log.warning(
                    "%s: application=%r queue=%r job_class=%s uuid=%r",
                    *(_NEWS[proof.kind], self.application, proof.queue, proof.job_class, uuid),
                )
                self._around.urgent()
