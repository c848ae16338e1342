"""What the payloads and leases of one queue have shown of each job class."""

from dataclasses import replace

from laravel_queue_exporter.collectors.base.counters import LabelCap
from laravel_queue_exporter.laravel.timeouts import timeout_under
from laravel_queue_exporter.model.names import OTHER
from laravel_queue_exporter.model.readings import Job
from laravel_queue_exporter.model.saved_state import SavedJobClass, Seen
from laravel_queue_exporter.model.settings import Timers
from laravel_queue_exporter.model.snapshot import JobClassView, TimeoutMargin

# A weekly job keeps its figures from one run to the next.
_KEPT_SECONDS = 8 * 24 * 3600
_PAYLOAD_SECONDS = 3600
_OVERRUN_SECONDS = 3600
_TIDY_SECONDS = 60
_NO_CLASSES: frozenset[str] = frozenset()

_Views = tuple[tuple[JobClassView, ...], tuple[TimeoutMargin, ...]]


class JobClasses:
    """The classes of one queue."""

    def __init__(self, cap: LabelCap, saved: dict[str, SavedJobClass]) -> None:
        self._cap = cap
        self._tidied_at = 0.0
        self._viewed: tuple[object, _Views] | None = None
        self.records = {name: record for name, record in saved.items() if name == OTHER or cap.admits(name)}
        self.outliving_their_timeout = self._with_overruns()

    def note_payload(self, job: Job, timers: Timers, now: float) -> None:
        label = self._cap.label(job.job_class)
        known = self.records.get(label)
        record, seen_at, timeout = known or SavedJobClass(), now, job.timeout
        # Many classes share this label, and the worst of them must stay in view.
        if label == OTHER and known and _danger(known.timeout, timers) > _danger(job.timeout, timers):
            seen_at, timeout = known.seen_at, known.timeout
        size = _larger(record.largest_payload, job.payload_bytes, now)
        shortest = record.shortest_timeout
        if (limit := timeout_under(timeout, timers)) and (shortest is None or limit < shortest[1]):
            shortest = (now, limit)
        self._store(
            label,
            replace(
                record, seen_at=seen_at, timeout=timeout, largest_payload=size, shortest_timeout=shortest
            ),
        )

    def note_breach(self, job_class: str, lease_seconds: float, now: float) -> None:
        """A run that reached its deadline lasted at least its lease."""
        if record := self.records.get(label := self._cap.label(job_class)):
            self._store(label, replace(record, longest_run=_larger(record.longest_run, lease_seconds, now)))

    def note_run(self, job: Job, seconds: float, now: float, *, outlived_timeout: bool) -> None:
        """A worker ended a lease in time, after at least `seconds`."""
        label = self._cap.label(job.job_class)
        record = self.records.get(label) or SavedJobClass(seen_at=now, timeout=job.timeout)
        self._store(
            label,
            replace(
                record,
                longest_run=_larger(record.longest_run, seconds, now),
                overrun=(now, seconds) if outlived_timeout else record.overrun,
            ),
        )
        if outlived_timeout:
            self.outliving_their_timeout = self._with_overruns()

    def forget_old(self, now: float) -> None:
        if now - self._tidied_at < _TIDY_SECONDS:
            return
        self._tidied_at = now
        records = {
            name: _without_old_figures(record, now)
            for name, record in self.records.items()
            if record.seen_at > now - _KEPT_SECONDS
        }
        if records != self.records:
            self.records, self._viewed = records, None
            self.outliving_their_timeout = self._with_overruns()

    def views(self, retry_after: int | None, timers: Timers) -> _Views:
        if self._viewed is None or self._viewed[0] != (retry_after, timers):
            views = tuple(_view(name, record, timers) for name, record in sorted(self.records.items()))
            margins = (_margin(view, retry_after) for view in views)
            self._viewed = ((retry_after, timers), (views, tuple(filter(None, margins))))
        return self._viewed[1]

    def _with_overruns(self) -> frozenset[str]:
        return frozenset(name for name, record in self.records.items() if record.overrun) or _NO_CLASSES

    def _store(self, label: str, record: SavedJobClass) -> None:
        known, self.records[label] = self.records.get(label), record
        if known is None or _figures(known) != _figures(record):
            self._viewed = None


def _without_old_figures(record: SavedJobClass, now: float) -> SavedJobClass:
    run = _since(record.longest_run, now - _KEPT_SECONDS)
    payload = _since(record.largest_payload, now - _PAYLOAD_SECONDS)
    overrun = _since(record.overrun, now - _OVERRUN_SECONDS)
    if (run, payload, overrun) == (record.longest_run, record.largest_payload, record.overrun):
        return record
    return replace(record, longest_run=run, largest_payload=payload, overrun=overrun)


def _figures(record: SavedJobClass) -> tuple[float | None, ...]:
    return record.timeout, _value(record.longest_run), _value(record.largest_payload), _value(record.overrun)


def _view(name: str, record: SavedJobClass, timers: Timers) -> JobClassView:
    return JobClassView(
        job_class=name,
        timeout_seconds=timeout_under(record.timeout, timers),
        longest_run_seconds=_value(record.longest_run),
        largest_payload_bytes=_value(record.largest_payload),
        run_past_timeout_seconds=_value(record.overrun),
    )


def _margin(view: JobClassView, retry_after: int | None) -> TimeoutMargin | None:
    timeout = view.timeout_seconds
    if timeout is None or (timeout and retry_after is None):
        return None
    margin = (retry_after or 0) - timeout if timeout else None
    return TimeoutMargin(
        job_class=view.job_class, timeout_seconds=timeout, margin_seconds=margin, unlimited=not timeout
    )


def _danger(job_timeout: float | None, timers: Timers) -> tuple[bool, float]:
    timeout = timeout_under(job_timeout, timers)
    return timeout == 0, timeout or 0


def _larger(known: Seen | None, value: float | None, now: float) -> Seen | None:
    return known if not value or value < (_value(known) or 0) else (now, value)


def _since(seen: Seen | None, since: float) -> Seen | None:
    return seen if seen and seen[0] > since else None


def _value(seen: Seen | None) -> float | None:
    return seen[1] if seen else None
