"""How often a store of queues is read. Whatever is saved, each lease must be found before its deadline."""

import math
from dataclasses import replace

from laravel_queue_exporter.collectors.base.pacing import Pacer
from laravel_queue_exporter.model.drivers import Capabilities
from laravel_queue_exporter.model.readings import Pace

_IDLE_INTERVALS = 2
# On a crowded server, a busy store's reads are this far apart for each step of its slowdown.
_CROWDED_SECONDS = 2
# Its counts are never further apart than a usual scrape, though.
MAX_CROWDED_COUNT_SECONDS = 15
# Laravel's own default, for where `retry_after` is not known.
_DEFAULT_LEASE_SECONDS = 60
# A long lease is found at least this long before it ends, and a short one by half time.
_MARGIN_SECONDS = 15


def pace_of(full_pace: Pace, capabilities: Capabilities, pacer: Pacer, now: float) -> Pace:
    if capabilities.lease_stamp is None:
        return full_pace  # Its driver sets its own pace, and its counts are all that it has.
    known = full_pace.shortest_lease < math.inf
    lease = full_pace.shortest_lease if known else _DEFAULT_LEASE_SECONDS
    in_time = max(lease / 2, lease - _MARGIN_SECONDS, 1)
    if pacer.is_idle(now):
        # Where a stamp is a deadline, a lease of unknown length can be watched, and may be short.
        intervals = _IDLE_INTERVALS if known or capabilities.lease_stamp == "start" else 1
        return replace(full_pace, idle=True, least_period=min(pacer.period(intervals), in_time))
    slowdown = pacer.server.slowdown
    return (
        replace(full_pace, least_period=min(_CROWDED_SECONDS * slowdown, lease / 2))
        if slowdown > 1
        else full_pace
    )
