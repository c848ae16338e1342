"""Judging a Redis server's settings and counters."""

from dataclasses import replace

import pytest

from laravel_queue_exporter.collectors.redis_server.safety import RedisHistory, eviction_risks
from laravel_queue_exporter.model.readings import RedisInfo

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
