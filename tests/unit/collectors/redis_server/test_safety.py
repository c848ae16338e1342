"""Judging a Redis server's settings and counters."""

from dataclasses import replace

import pytest

from laravel_queue_exporter.collectors.redis_server.data_loss import LossDetector
from laravel_queue_exporter.collectors.redis_server.safety import RedisHistory, eviction_risks
from laravel_queue_exporter.model.readings import QueueCount, QueueKey, RedisInfo
from tests.support.simulation.counts import listed

INFO = RedisInfo(
    run_id="a", maxmemory_policy="allkeys-lru", maxmemory=0, evicted_keys=0, flushes=0, zrem_calls=100
)


@pytest.mark.parametrize(
    ("policy", "limit", "risks"),
    [
        ("noeviction", 100, ()),
        ("allkeys-lru", 0, ("latent",)),
        ("volatile-ttl", 100, ("locks",)),
        ("allkeys-lrm", 100, ("jobs", "locks")),
        ("eviction", 100, ("jobs", "locks")),
    ],
)
def test_only_an_allkeys_policy_with_a_limit_risks_jobs(policy, limit, risks):
    assert eviction_risks(policy, limit) == risks


def test_evictions_and_refusals_from_before_the_start_are_not_recent_and_new_ones_lapse():
    history = RedisHistory("redis:6379", None)

    def observe(at, evicted, refused):
        view = history.observe(
            replace(INFO, evicted_keys=evicted, refusals={"OOM": refused}), 0, at, watched=True
        )
        return view.recent_evictions, view.refusing_writes

    assert observe(0, 500, 9) == (0, None)
    assert observe(5, 507, 10) == (7, "it is out of memory")
    assert observe(100, 507, 10) == (7, None)
    assert observe(700, 507, 10) == (0, None)


def test_a_server_that_does_not_say_is_unknown_not_safe():
    view = RedisHistory("dragonfly:6379", None).observe(RedisInfo(), 0, 0, watched=True)

    assert (view.eviction_risks, view.persistence_unsafe, view.recently_lost_jobs) == (None, None, None)


@pytest.mark.parametrize("seconds_between_counts", [10, 40, 60])
def test_a_flush_is_seen_however_rarely_an_idle_store_is_counted(seconds_between_counts):
    detector, lost, delayed = LossDetector(), 0, QueueCount(delayed=500, not_due_within={30: 500, 900: 500})
    for now in range(0, 600, 5):
        flushes = int(now >= 305)
        if now % seconds_between_counts == 0:
            counts = {QueueKey("", "default"): QueueCount() if flushes else delayed}
            detector.note_sizes("store", 0, now + 0.1, now + 0.2, counts)
        lost += detector.lost_jobs(replace(INFO, flushes=flushes, full_flushes=flushes), now + 0.5, now + 0.6)

    assert lost == 500


def lost_jobs(counts, *, usual=None, gap=5, base=INFO, **changes):
    """The jobs reported lost when the last of `counts` comes after `gap` seconds, with `changes` to INFO.

    A number stands for that many ready jobs. `usual` says by how much counters rise at each poll.
    """
    detector, lost, at, info = LossDetector(), 0, 0, base
    for poll, count in enumerate([*counts, counts[-1]]):
        info = replace(info, **{name: getattr(info, name) + rise for name, rise in (usual or {}).items()})
        if changed := poll == len(counts) - 1:
            info = replace(info, **changes)
        at += gap if changed else 5
        lost += detector.lost_jobs(info, at + 1, at + 1.1)
        counted = QueueCount(ready=count) if isinstance(count, int) else count
        detector.note_sizes("store", 0, at + 2, at + 2.1, {QueueKey("", "default"): counted})
    return lost


@pytest.mark.parametrize(
    ("sizes", "changes", "lost"),
    [
        pytest.param([40, 40, 0], {"flushes": 1, "zrem_calls": 102}, 38, id="flushed"),
        pytest.param([40, 40, 0], {"evicted_keys": 2}, 40, id="evicted"),
        pytest.param([40, 40, 0], {"run_id": "b", "zrem_calls": 0}, 40, id="restarted empty"),
        pytest.param([40, 40, 40], {"flushes": 1}, 0, id="another database flushed"),
        pytest.param(
            [40, 40, 0], {"flushes": 1, "zrem_calls": 140}, 0, id="cache cleared as workers drain it"
        ),
        pytest.param([40, 40, 0], {}, 0, id="queue:clear"),
        pytest.param([40, 40, 0], {"evicted_keys": 2, "maxmemory_policy": "volatile-lru"}, 0, id="volatile"),
        pytest.param(
            [40, 40, 0], {"evicted_keys": 2, "maxmemory_policy": "optimistic-volatile"}, 40, id="Upstash"
        ),
        pytest.param([40, 40, 0], {"run_id": None}, 0, id="run_id no longer given"),
        pytest.param([40, 40, 40], {"run_id": "b", "zrem_calls": 0}, 0, id="restarted whole"),
        pytest.param([0, 3, 0], {"run_id": "b", "zrem_calls": 0}, 0, id="done just before a restart"),
    ],
)
def test_loss_needs_both_a_cause_and_jobs_that_no_worker_ended(sizes, changes, lost):
    assert lost_jobs(sizes, **changes) == lost


def delayed(jobs, due_in=3600):
    return QueueCount(delayed=jobs, not_due_within={span: jobs * (due_in > span) for span in (30, 900)})


BUSY = {"zrem_calls": 250, "deletes": 10, "scripts": 300}
FLUSHDB, FLUSHALL = {"flushes": 1}, {"flushes": 1, "full_flushes": 1}
RESTART = {"run_id": "b", "zrem_calls": 250, "deletes": 0, "uptime_seconds": 3}
CLEARED = {"deletes": 1, "scripts": 1}
EMPTY_RESTART = RESTART | {"keys_loaded": 0, "appendonly": False}


@pytest.mark.parametrize(
    ("before", "after", "changes", "lost"),
    [
        pytest.param(delayed(200), 0, FLUSHALL, 200, id="not due, all flushed"),
        pytest.param(delayed(200), delayed(3), FLUSHDB, 197, id="not due, flushed and filling again"),
        pytest.param(delayed(200), 0, {"evicted_keys": 1}, 200, id="not due, evicted"),
        pytest.param(delayed(200), delayed(150), RESTART, 50, id="not due, an old snapshot loaded"),
        pytest.param(delayed(200), 0, RESTART | {"gap": 600}, 200, id="not due, a long restart"),
        pytest.param(delayed(200, 60), 0, EMPTY_RESTART | {"gap": 7200}, 200, id="back empty after hours"),
        pytest.param(listed(200), 0, FLUSHALL, 200, id="unserved, all flushed"),
        pytest.param(listed(200), 0, EMPTY_RESTART, 200, id="unserved, back empty"),
        pytest.param(delayed(200), 0, {}, 0, id="no cause"),
        pytest.param(delayed(200, 3), 0, FLUSHDB, 0, id="fell due and done"),
        pytest.param(delayed(200, 60), 0, RESTART | {"gap": 600}, 0, id="fell due during a restart"),
        pytest.param(delayed(200), delayed(190), FLUSHDB, 0, id="a few cancelled"),
        pytest.param(delayed(1), 0, FLUSHDB, 0, id="the only one cancelled"),
        pytest.param(delayed(200, 60), 0, FLUSHDB | {"migrations": 1}, 0, id="taken by workers far ahead"),
        pytest.param(delayed(200), 0, FLUSHDB | {"migrations": 1}, 200, id="not due for them either"),
        pytest.param(listed(200), 0, FLUSHDB, 0, id="drained by a new worker as the cache is cleared"),
        pytest.param(listed(200), 0, EMPTY_RESTART | {"uptime_seconds": None}, 0, id="no uptime given"),
        pytest.param(listed(200), 0, EMPTY_RESTART | {"uptime_seconds": 900}, 0, id="drained at a failover"),
    ],
)
def test_on_a_busy_server_only_jobs_that_no_worker_can_have_taken_are_lost(before, after, changes, lost):
    assert lost_jobs([before, before, before, after], usual=BUSY, **changes) == lost


@pytest.mark.parametrize(
    ("usual", "keys", "changes", "lost"),
    [
        pytest.param({}, {0: 1}, {"keys": {}} | CLEARED, 0, id="the only DEL"),
        pytest.param({}, {0: 1}, {"keys": {}, "deletes": 1}, 200, id="a DEL that is in no script"),
        pytest.param(BUSY, {0: 1, 1: 1}, {"keys": {}}, 200, id="another database's one lock released"),
        pytest.param({}, {0: 1}, {"keys": {}, "evicted_keys": 9} | CLEARED, 0, id="amid evictions"),
        pytest.param(BUSY, {0: 1, 1: 50}, {"keys": {1: 2}}, 0, id="another database emptied"),
        pytest.param(BUSY, {0: 500}, {"keys": {0: 499}}, 0, id="the other keys are still there"),
        pytest.param({}, {0: 205}, {"keys": {0: 4}, "deletes": 201, "scripts": 2}, 0, id="horizon:clear"),
        pytest.param({}, {0: 1, 1: 50}, {"keys": {}}, 200, id="both flushed, and no DEL"),
        pytest.param(BUSY, {0: 1, 1: 50}, {"keys": {1: 50}}, 200, id="the cache is untouched"),
        pytest.param(BUSY, {0: 500, 1: 50}, {"keys": {0: 9}}, 200, id="the other keys went too"),
        pytest.param({}, {0: 1}, {"keys": {}, "full_flushes": 1} | CLEARED, 200, id="FLUSHALL"),
    ],
)
def test_queue_clear_beside_a_flush_is_told_from_a_flush_of_the_queues(usual, keys, changes, lost):
    counts = [*[delayed(200)] * 3, 0]

    assert lost_jobs(counts, usual=usual, base=replace(INFO, keys=keys), **FLUSHDB | changes) == lost


@pytest.mark.parametrize("first_at", [0, 5], ids=["before the start", "since"])
def test_a_del_on_a_server_that_runs_one_now_and_then_does_not_explain_a_loss(first_at):
    detector = LossDetector()
    for poll in range(60):
        flushed = poll >= 58
        info = replace(INFO, deletes=(poll >= first_at) + flushed, scripts=poll, flushes=int(flushed))
        lost = detector.lost_jobs(info, 5 * poll, 5 * poll)
        counts = {QueueKey("", "default"): QueueCount() if flushed else delayed(200)}
        detector.note_sizes("store", 0, 5 * poll + 1, 5 * poll + 1, counts)

    assert lost == 200
