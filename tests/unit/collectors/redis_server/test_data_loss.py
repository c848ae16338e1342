"""Which jobs count as lost, given the counts of a queue and its server's counters."""

from dataclasses import replace

import pytest

from laravel_queue_exporter.collectors.redis_server.data_loss import LossDetector
from laravel_queue_exporter.model.readings import QueueCount, QueueKey, RedisInfo
from tests.support.simulation.counts import listed

INFO = RedisInfo(
    run_id="a", maxmemory_policy="allkeys-lru", evicted_keys=0, flushes=0, zrem_calls=100, appendonly=False
)
BUSY = {"zrem_calls": 250, "pops": 250, "scripts": 900, "migrations": 1}
FLUSHDB, FLUSHALL = {"flushes": 1}, {"flushes": 1, "full_flushes": 1}
CLEARED = {"deletes": 1, "scripts": 1}
RESTART = {"run_id": "b", "zrem_calls": 0, "pops": 0, "uptime_seconds": 3}


def delayed(jobs, due_in=3600):
    return QueueCount(delayed=jobs, not_due_within={span: jobs * (due_in > span) for span in (30, 900)})


def lost_jobs(counts, *, usual=None, gap=5, base=INFO, **changes):
    """The jobs reported lost when the last of `counts` comes after `gap` seconds, with `changes` to INFO.

    A number stands for that many ready jobs. `usual` says by how much counters rise at each poll.
    """
    detector, lost, at, info = LossDetector(), 0, 0, base
    for poll, count in enumerate([*counts, counts[-1]]):
        info = replace(info, **{name: getattr(info, name) + rise for name, rise in (usual or {}).items()})
        if changed := poll == len(counts) - 1:
            info = replace(info, **changes)
        elif info.uptime_seconds is not None:
            info = replace(info, uptime_seconds=info.uptime_seconds + 5)
        at += gap if changed else 5
        lost += detector.lost_jobs(info, at + 1, at + 1.1)
        counted = listed(count) if isinstance(count, int) else count
        detector.note_sizes("store", 0, at + 2, at + 2.1, {QueueKey("", "default"): counted})
    return lost


@pytest.mark.parametrize("seconds_between_counts", [10, 40, 60])
def test_a_flush_is_seen_however_rarely_an_idle_store_is_counted(seconds_between_counts):
    detector, lost = LossDetector(), 0
    for now in range(0, 600, 5):
        flushes = int(now >= 305)
        if now % seconds_between_counts == 0:
            counts = {QueueKey("", "default"): QueueCount() if flushes else delayed(500)}
            detector.note_sizes("store", 0, now + 0.1, now + 0.2, counts)
        lost += detector.lost_jobs(replace(INFO, flushes=flushes, full_flushes=flushes), now + 0.5, now + 0.6)

    assert lost == 500


@pytest.mark.parametrize(
    ("before", "after", "changes", "lost"),
    [
        pytest.param(40, 0, FLUSHDB | {"zrem_calls": 102, "pops": 2}, 38, id="flushed"),
        pytest.param(40, 0, FLUSHDB | {"gap": 3600}, 40, id="flushed during a gap"),
        pytest.param(40, 0, FLUSHALL | {"pops": 4}, 36, id="four were taken and are still running"),
        pytest.param(QueueCount(reserved=4), 0, FLUSHALL, 0, id="only running jobs"),
        pytest.param(delayed(3, 10), 0, FLUSHDB, 3, id="due soon, but no worker moved any"),
        pytest.param(40, 0, {"evicted_keys": 2}, 40, id="evicted"),
        pytest.param(40, 40, FLUSHDB, 0, id="another database flushed"),
        pytest.param(40, 0, FLUSHALL | {"zrem_calls": 140, "pops": 40}, 0, id="drained before the flush"),
        pytest.param(delayed(40, 3), listed(0, due=40), FLUSHDB, 0, id="fell due"),
        pytest.param(delayed(40, 3), QueueCount(ready=40), FLUSHDB, 0, id="fell due behind a large payload"),
        pytest.param(listed(0, due=40), 0, FLUSHDB | {"migrations": 1}, 0, id="moved as they were counted"),
        pytest.param(40, 0, FLUSHDB | {"zrem_calls": 0}, 0, id="counters reset"),
        pytest.param(40, 0, {}, 0, id="no cause"),
        pytest.param(40, 0, {"evicted_keys": 2, "maxmemory_policy": "volatile-lru"}, 0, id="volatile"),
        pytest.param(40, 0, {"evicted_keys": 2, "maxmemory_policy": "optimistic-volatile"}, 40, id="Upstash"),
        pytest.param(40, 0, {"run_id": None}, 0, id="run_id no longer given"),
    ],
)
def test_loss_needs_both_a_cause_and_jobs_that_no_worker_took(before, after, changes, lost):
    assert lost_jobs([before, before, after], **changes) == lost


@pytest.mark.parametrize(
    ("before", "after", "changes", "lost"),
    [
        pytest.param(delayed(200), 0, FLUSHALL, 200, id="not due, all flushed"),
        pytest.param(delayed(1), 0, FLUSHALL, 1, id="the only one, all flushed"),
        pytest.param(delayed(200), delayed(3), FLUSHDB, 197, id="not due, flushed and filling again"),
        pytest.param(delayed(200), 0, {"evicted_keys": 1}, 200, id="not due, evicted"),
        pytest.param(5000, 0, FLUSHDB, 4500, id="more than the workers took"),
        pytest.param(200, 0, FLUSHALL, 0, id="a new worker may have taken them"),
        pytest.param(delayed(200, 60), 0, FLUSHALL, 0, id="taken by workers whose clock is ahead"),
        pytest.param(delayed(200), delayed(190), FLUSHDB, 0, id="a few cancelled"),
        pytest.param(delayed(1), 0, FLUSHDB, 0, id="the only one cancelled"),
    ],
)
def test_on_a_busy_server_only_jobs_that_no_worker_can_have_taken_are_lost(before, after, changes, lost):
    assert lost_jobs([before, before, before, after], usual=BUSY, **changes) == lost


@pytest.mark.parametrize(
    ("counts", "changes", "lost"),
    [
        pytest.param([600, 600, 0], {"gap": 40, "appendonly": True}, 0, id="drained in a gap, with AOF"),
        pytest.param([600, 600, 0], {"gap": 40}, 0, id="drained in a gap, with no AOF"),
        pytest.param([600, 600, 0], {"appendonly": True}, 0, id="drained just before, with AOF"),
        pytest.param([600, 600, 0], {"keys_loaded": 7}, 0, id="drained just before a snapshot"),
        pytest.param([600, 600, 0], {"uptime_seconds": 900}, 0, id="drained at a failover"),
        pytest.param([600, 600, 0], {"uptime_seconds": None}, 0, id="no uptime given"),
        pytest.param([600, 600, 0], {"pops": 600}, 0, id="taken from the new process"),
        pytest.param([600, 600, 0], {"usual": BUSY}, 0, id="within reach of the workers"),
        pytest.param([0, 600, 0], {}, 0, id="a burst"),
        pytest.param([3, 3, 0], {}, 0, id="a few"),
        pytest.param([600, 600, 600], {}, 0, id="all still there"),
        pytest.param([600, 600, 0], {}, 1, id="a standing backlog, back empty"),
        pytest.param([90_000, 90_000, 0], {"usual": BUSY}, 1, id="far beyond the workers, back empty"),
        pytest.param([delayed(200, 60)] * 2 + [0], {}, 1, id="due in a minute, back empty"),
        pytest.param([delayed(200, 60)] * 2 + [0], {"gap": 600}, 0, id="fell due in a gap"),
        pytest.param([delayed(200)] * 2 + [0], {"gap": 600}, 200, id="not due, a long restart"),
        pytest.param([delayed(200)] * 2 + [delayed(150)], {"keys_loaded": 7}, 50, id="an old snapshot"),
    ],
)
def test_what_workers_did_before_a_restart_is_not_known(counts, changes, lost):
    assert lost_jobs(counts, **RESTART | changes) == lost


@pytest.mark.parametrize(
    ("keys", "changes", "lost"),
    [
        pytest.param({0: 1}, {"keys": {}} | CLEARED, 0, id="a script with a DEL"),
        pytest.param({0: 1}, {"keys": {}, "deletes": 1}, 200, id="a DEL that is in no script"),
        pytest.param({0: 1}, {"keys": {}, "evicted_keys": 9} | CLEARED, 0, id="amid evictions"),
        pytest.param({0: 500}, {"keys": {0: 499}} | CLEARED, 0, id="the other keys are still there"),
        pytest.param({0: 205}, {"keys": {0: 4}, "deletes": 201, "scripts": 2}, 0, id="horizon:clear"),
        pytest.param({0: 500, 1: 50}, {"keys": {0: 9}} | CLEARED, 200, id="the other keys went too"),
        pytest.param({0: 1}, {"keys": {}, "full_flushes": 1} | CLEARED, 200, id="FLUSHALL"),
    ],
)
def test_queue_clear_beside_a_flush_is_told_from_a_flush_of_the_queues(keys, changes, lost):
    assert lost_jobs([*[delayed(200)] * 3, 0], base=replace(INFO, keys=keys), **FLUSHDB | changes) == lost
