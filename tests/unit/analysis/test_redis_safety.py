"""Judging a Redis server's settings and counters."""

from dataclasses import replace

import pytest

from laravel_queue_exporter.analysis.data_loss import LossDetector
from laravel_queue_exporter.analysis.redis_safety import RedisHistory, eviction_risks
from laravel_queue_exporter.model.readings import QueueCount, QueueKey, RedisInfo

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


def lost_jobs(sizes, **changes):
    """The jobs reported lost when the last of `sizes` comes with these changes to INFO."""
    detector, lost = LossDetector(), 0
    for poll, size in enumerate([*sizes, sizes[-1]]):
        info = replace(INFO, **changes) if poll >= len(sizes) - 1 else INFO
        lost += detector.lost_jobs(info, 5 * poll + 1, 5 * poll + 1.1)
        detector.note_sizes(
            "store", 5 * poll + 2, 5 * poll + 2.1, {QueueKey("", "default"): QueueCount(ready=size)}
        )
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
        pytest.param([40, 40, 40], {"run_id": "b", "zrem_calls": 0}, 0, id="restarted whole"),
        pytest.param([0, 3, 0], {"run_id": "b", "zrem_calls": 0}, 0, id="done just before a restart"),
    ],
)
def test_loss_needs_both_a_cause_and_jobs_that_no_worker_ended(sizes, changes, lost):
    assert lost_jobs(sizes, **changes) == lost
