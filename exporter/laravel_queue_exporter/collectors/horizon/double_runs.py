"""Follows a few jobs' records, for what only Horizon can prove: a double run, or a failure that finished."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

from laravel_queue_exporter.collectors.horizon.apps import MAX_FOLLOWED_JOBS, Suspect
from laravel_queue_exporter.collectors.horizon.readings import JobDetails, JobRecord
from laravel_queue_exporter.model.horizon import Proof, ProofCount, ProofKind

_RECENT_SECONDS = 3600
_KEPT_SECONDS = 86400
_MAX_KEPT = 2000
# A worker refuses a job, or middleware releases it, or a failure's two writes land, within this.
_MOMENT_SECONDS = 1
# How long the first run of a failed job may go on, and the longest delay between two reads of its record.
_FOLLOW_SECONDS, _MAX_DELAY_SECONDS = 6 * 3600, 60
# The delay grows with the time since the job failed.
_DELAY_SHARE = 0.1

# A proof's connection, queue and class as labels.
Labels = Callable[[Proof], tuple[str, str, str]]


@dataclass(frozen=True, slots=True)
class _FollowedJob:
    record: JobRecord
    since: float  # When the record was first seen as it is.
    held_since: float  # When its `reserved_at` was first seen as it is.
    judged: bool = False


class Proofs:
    """Says which records to read, and judges them. `watched`: there will be another reading."""

    def __init__(self, saved: Iterable[Proof], labels: Labels, *, watched: bool) -> None:
        self._labels = labels
        self._watched = watched
        self._proofs = {(proof.kind, proof.uuid): (proof, labels(proof)) for proof in saved}
        self._totals: Counter[tuple[ProofKind, tuple[str, str, str]]] = Counter()
        self._failed: dict[str, tuple[float, float]] = {}  # When first seen, and when to read it next.
        self._followed: dict[str, _FollowedJob] = {}

    def follow_failures(self, uuids: Iterable[str], now: float) -> None:
        self._failed |= dict.fromkeys(uuids, (now, now))

    def due(self, suspects: Mapping[str, Suspect], now: float) -> list[str]:
        self._followed = {u: t for u, t in self._followed.items() if u in suspects or u in self._failed}
        unproven = (uuid for uuid in suspects if ("double_run", uuid) not in self._proofs)
        return list(dict.fromkeys([*unproven, *(u for u, (_, at) in self._failed.items() if at <= now)]))

    def candidates(
        self, records: Mapping[str, JobRecord], suspects: Mapping[str, Suspect], now: float
    ) -> list[str]:
        """The jobs whose small fields suggest a proof, and so are worth reading whole."""
        found = []
        for uuid, record in records.items():
            job = self._follow(uuid, record, now)
            if uuid in self._failed:
                since = self._failed[uuid][0]
                self._failed[uuid] = (since, now + min((now - since) * _DELAY_SHARE, _MAX_DELAY_SECONDS))
                if job.judged or not _refused_at_once(record) or now - since > _FOLLOW_SECONDS:
                    del self._failed[uuid]
            if not job.judged and self._suggests_proof(job, suspects.get(uuid), now):
                found.append(uuid)
        self._failed = dict(list(self._failed.items())[-MAX_FOLLOWED_JOBS:])
        return found

    def judge(self, uuid: str, details: JobDetails, now: float) -> Proof | None:
        """A new proof, if the details confirm what the small fields suggested."""
        job = self._followed[uuid]
        if details.record != job.record:
            return None
        self._followed[uuid] = replace(job, judged=True)
        kind: ProofKind = "failed_but_finished" if _finished_after_failing(job.record) else "double_run"
        confirmed = details.still_reserved if kind == "double_run" else details.failed_for_attempts
        if not confirmed or (details.attempt or 0) <= 1 or (kind, uuid) in self._proofs:
            return None
        proof = Proof(
            kind=kind,
            at=now,
            uuid=uuid,
            connection=details.connection,
            queue=details.queue,
            job_class=details.job_class,
        )
        labels = self._labels(proof)
        self._totals[kind, labels] += 1
        kept = [(key, each) for key, each in self._proofs.items() if now - each[0].at < _KEPT_SECONDS]
        self._proofs = dict([*kept[-_MAX_KEPT:], ((kind, uuid), (proof, labels))])
        return proof

    def latest(self, now: float) -> tuple[Proof, ...]:
        """Newest first."""
        proofs = (proof for proof, _ in reversed(self._proofs.values()))
        return tuple(proof for proof in proofs if now - proof.at < _KEPT_SECONDS)

    def counts(self, now: float) -> tuple[ProofCount, ...]:
        recent = Counter(
            (proof.kind, labels)
            for proof, labels in self._proofs.values()
            if now - proof.at < _RECENT_SECONDS
        )
        return tuple(
            ProofCount(
                kind=kind,
                connection=labels[0],
                queue=labels[1],
                job_class=labels[2],
                total=self._totals[kind, labels],
                recent=recent[kind, labels],
            )
            for kind, labels in sorted(recent.keys() | self._totals.keys())
        )

    def _follow(self, uuid: str, record: JobRecord, now: float) -> _FollowedJob:
        job = self._followed.get(uuid)
        if job is None or job.record != record:
            held_since = job.held_since if job and job.record.reserved_at == record.reserved_at else now
            job = self._followed[uuid] = _FollowedJob(record, now, held_since)
        return job

    def _suggests_proof(self, job: _FollowedJob, suspect: Suspect | None, now: float) -> bool:
        record = job.record
        if record.completed_at is None or record.reserved_at is None:
            return False
        if _finished_after_failing(record):
            # A first run that fails too writes `completed` just before `failed`.
            return now - (job.since if self._watched else record.completed_at) >= _MOMENT_SECONDS
        # A failure before `queue:retry` has left its `completed_at` behind.
        if suspect is None or record.completed_at <= (record.failed_at or 0):
            return False
        second_run_began = (
            max(record.completed_at - record.reserved_at, now - job.held_since) >= _MOMENT_SECONDS
        )
        # Still `reserved`: the first run ended between the expiry and the second run.
        return second_run_began and (
            record.status == "completed" or (record.status == "reserved" and suspect.breached)
        )


def _refused_at_once(record: JobRecord) -> bool:
    """Only a job that a worker failed without running it can have an earlier run still going."""
    if record.reserved_at is None or record.failed_at is None:
        return False
    return 0 <= record.failed_at - record.reserved_at < _MOMENT_SECONDS


def _finished_after_failing(record: JobRecord) -> bool:
    if record.status != "completed" or not (record.reserved_at and record.failed_at and record.completed_at):
        return False
    return record.reserved_at <= record.failed_at < record.completed_at
