"""What the payloads and leases of one queue have shown of each job class."""

from dataclasses import replace

from laravel_queue_exporter.analysis.ladder import timeout_under
from laravel_queue_exporter.analysis.tally import LabelCap
from laravel_queue_exporter.model.memory import ClassMemory, Seen
from laravel_queue_exporter.model.names import OTHER
from laravel_queue_exporter.model.readings import Job
from laravel_queue_exporter.model.settings import Timers
from laravel_queue_exporter.model.snapshot import JobClassView, TimeoutMargin

# A weekly job keeps its figures from one run to the next.
_KEPT_SECONDS = 8 * 24 * 3600
_PAYLOAD_SECONDS = 3600
_OVERRUN_SECONDS = 3600


class JobClasses:
    """The classes of one queue."""

    def __init__(self, cap: LabelCap, memory: dict[str, ClassMemory]) -> None:
        self._cap = cap
        self.records = {name: record for name, record in memory.items() if name == OTHER or cap.admits(name)}

    def note_payload(self, job: Job, timers: Timers, now: float) -> None:
        label = self._cap.label(job.job_class)
        known = self.records.get(label)
        record = replace(known or ClassMemory(), seen_at=now, timeout=job.timeout)
        # Many classes share this label, and the worst of them must stay in view.
        if label == OTHER and known and _danger(known.timeout, timers) > _danger(job.timeout, timers):
            record = known
        size = _larger(record.largest_payload, job.payload_bytes, now, _PAYLOAD_SECONDS)
        self.records[label] = replace(record, largest_payload=size)

    def note_run(self, job: Job, seconds: float, now: float, *, outlived_timeout: bool) -> None:
        """A worker ended a lease in time, after at least `seconds`."""
        label = self._cap.label(job.job_class)
        record = self.records.get(label) or ClassMemory(seen_at=now, timeout=job.timeout)
        self.records[label] = replace(
            record,
            longest_run=_larger(record.longest_run, seconds, now, _KEPT_SECONDS),
            overrun=(now, seconds) if outlived_timeout else record.overrun,
        )

    def outliving_their_timeout(self, now: float) -> frozenset[str]:
        return frozenset(
            name for name, record in self.records.items() if _since(record.overrun, now - _OVERRUN_SECONDS)
        )

    def forget_old(self, now: float) -> None:
        self.records = {
            name: record for name, record in self.records.items() if record.seen_at > now - _KEPT_SECONDS
        }

    def margins(self, retry_after: int | None, timers: Timers) -> tuple[TimeoutMargin, ...]:
        timeouts = (
            (name, timeout_under(record.timeout, timers)) for name, record in sorted(self.records.items())
        )
        return tuple(
            TimeoutMargin(
                job_class=name,
                timeout_seconds=timeout,
                margin_seconds=retry_after - timeout if timeout and retry_after is not None else None,
                unlimited=not timeout,
            )
            for name, timeout in timeouts
            if timeout == 0 or (timeout and retry_after is not None)
        )

    def views(self, timers: Timers, now: float) -> tuple[JobClassView, ...]:
        return tuple(
            JobClassView(
                job_class=name,
                timeout_seconds=timeout_under(record.timeout, timers),
                longest_run_seconds=_since(record.longest_run, now - _KEPT_SECONDS),
                largest_payload_bytes=_since(record.largest_payload, now - _PAYLOAD_SECONDS),
                run_past_timeout_seconds=_since(record.overrun, now - _OVERRUN_SECONDS),
            )
            for name, record in sorted(self.records.items())
        )


def _danger(job_timeout: float | None, timers: Timers) -> tuple[bool, float]:
    timeout = timeout_under(job_timeout, timers)
    return timeout == 0, timeout or 0


def _larger(known: Seen | None, value: float | None, now: float, kept: float) -> Seen | None:
    if not value or value < (_since(known, now - kept) or 0):
        return known
    return (now, value)


def _since(seen: Seen | None, since: float) -> float | None:
    return seen[1] if seen and seen[0] > since else None
