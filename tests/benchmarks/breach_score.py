"""Judges what the daemon counted by what the workers logged."""

import dataclasses
import math
from collections import Counter, defaultdict
from dataclasses import dataclass

from tests.support.laravel.truth import Lease

# A lease that ends this long before its deadline must not count. One that ends later, yet in time, may.
CLEAR_SECONDS = 0.2


@dataclass(frozen=True, kw_only=True)
class Score:
    jobs: int
    breaches: int
    missed: list[Lease]
    in_time: int
    false: list[Lease]
    near_misses: int
    near_misses_counted: int
    counted_twice: list[tuple[str, int]]
    unidentified: list[tuple[str, int]]  # Log lines that name no lease that existed.
    logged: int
    counter: int  # The last value of lease_breaches_total.
    delays: list[float]  # From each caught breach's deadline to its first scrape.
    gauge_recall: float
    late_checks: int
    timers_disagreed: bool

    @property
    def caught(self):
        return self.breaches - len(self.missed)

    @property
    def recall(self):
        return self.caught / self.breaches


def score_trial(trial):
    leases = _with_ends_by_other_runs(trial.leases)
    times_logged = Counter(trial.logged_breaches)
    breaches = [lease for lease in leases if seconds_to_spare(lease) < 0]
    near_misses = [lease for lease in leases if 0 <= seconds_to_spare(lease) < CLEAR_SECONDS]
    in_time = [lease for lease in leases if seconds_to_spare(lease) >= CLEAR_SECONDS]
    known = {lease.key for lease in leases}
    shown_at = _first_scrapes(trial)
    return Score(
        jobs=len(trial.queue_of),
        breaches=len(breaches),
        missed=[lease for lease in breaches if lease.key not in times_logged],
        in_time=len(in_time),
        false=[lease for lease in in_time if lease.key in times_logged],
        near_misses=len(near_misses),
        near_misses_counted=sum(lease.key in times_logged for lease in near_misses),
        counted_twice=[key for key, times in times_logged.items() if key in known and times > 1],
        unidentified=[key for key in trial.logged_breaches if key not in known],
        logged=len(trial.logged_breaches),
        counter=int(sum(trial.samples[-1].breaches_by_queue.values())),
        delays=[shown_at[lease.key] - lease.deadline for lease in breaches if lease.key in shown_at],
        gauge_recall=_gauge_recall(trial.samples, {lease.key for lease in breaches}),
        late_checks=trial.late_checks,
        timers_disagreed=any(sample.timers_disagree for sample in trial.samples),
    )


def seconds_to_spare(lease):
    return -math.inf if lease.ended_at is None else lease.deadline - lease.ended_at


def _with_ends_by_other_runs(leases):
    """On a database, a run that overran deletes the row under the job's last lease, which ends it."""
    by_job = defaultdict(list)
    for lease in leases:
        by_job[lease.uuid].append(lease)
    result = []
    for runs in by_job.values():
        *earlier, last = sorted(runs, key=lambda lease: lease.attempt)
        if last.ended_at is None:
            ends = [lease.ended_at for lease in earlier if lease.ended_at]
            last = dataclasses.replace(last, ended_at=max(ends, default=None))
        result += [*earlier, last]
    return result


def _first_scrapes(trial):
    """When each breach reached /metrics: a queue's nth logged one, when that queue's counter reached n."""
    position = Counter()
    shown_at = {}
    for uuid, attempt in trial.logged_breaches:
        if queue := trial.queue_of.get(uuid):
            position[queue] += 1
            times = (
                sample.time for sample in trial.samples if sample.breaches_by_queue[queue] >= position[queue]
            )
            shown_at.setdefault((uuid, attempt), next(times, math.inf))
    return shown_at


def _gauge_recall(samples, breaches):
    """The share of breaches that a gauge of expired leases shows, averaged over when its sampling starts."""
    seen_by_phase = defaultdict(set)
    for sample in samples:
        seen_by_phase[sample.phase] |= sample.expired_leases & breaches
    return sum(map(len, seen_by_phase.values())) / len(seen_by_phase) / len(breaches)
