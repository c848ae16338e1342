"""Whether a Redis server's settings and state put jobs at risk."""

from laravel_queue_exporter.collectors.base.counters import WindowCounter
from laravel_queue_exporter.collectors.redis_server.coverage import missing_fields
from laravel_queue_exporter.collectors.redis_server.data_loss import LossDetector
from laravel_queue_exporter.model.readings import RedisInfo
from laravel_queue_exporter.model.saved_state import Recent
from laravel_queue_exporter.model.snapshot import AtRisk, RedisServerView

RECENT_EVENT_SECONDS = 600
# Writes may be rare, so one refused write counts for a while.
_REFUSAL_SECONDS = 60
_REFUSALS = {
    "OOM": "it is out of memory",
    "MISCONF": "it cannot write to its disk",
    "NOREPLICAS": "too few replicas are connected",
}
_EVICTED, _LOST = ("evicted",), ("lost",)


def eviction_risks(policy: str, maxmemory: int) -> tuple[AtRisk, ...]:
    """Queue keys have no TTL, so `volatile-*` can take only locks. With no limit nothing is evicted."""
    if policy == "noeviction":
        return ()
    if not maxmemory:
        return ("latent",)
    return ("locks",) if policy.startswith("volatile") else ("jobs", "locks")


class RedisHistory:
    """One server over time."""

    def __init__(self, server: str, recent: Recent | None) -> None:
        self._events = WindowCounter(RECENT_EVENT_SECONDS, recent)
        self.losses = LossDetector()
        self._server = server
        self._refusals = WindowCounter(_REFUSAL_SECONDS)
        self._previous: RedisInfo | None = None
        self._layout: object = None

    def note_layout(self, layout: object) -> None:
        """A queue that moved within a cluster had jobs end on two servers, so old counts prove nothing."""
        if layout != self._layout:
            self._layout, self.losses = layout, LossDetector()

    def note_new_primary(self) -> None:
        """Ignores what a new primary evicted or refused before it took over. Missing jobs still count."""
        self._previous, self._refusals = None, WindowCounter(_REFUSAL_SECONDS)

    def save(self) -> Recent:
        return self._events.save()

    def observe(self, info: RedisInfo, lost_jobs: int, now: float, *, watched: bool) -> RedisServerView:
        if previous := self._previous:
            restarted = info.run_id != previous.run_id
            evicted = _rise(previous.evicted_keys, info.evicted_keys, restarted=restarted)
            if evicted and previous.evicted_keys is not None:
                self._events.add(_EVICTED, now, evicted)
            for code in _REFUSALS:
                if _rise(previous.refusals.get(code), info.refusals.get(code), restarted=restarted):
                    self._refusals.add((code,), now)
        self._previous = info
        if lost_jobs:
            self._events.add(_LOST, now, lost_jobs)
        policy, limit = info.maxmemory_policy, info.maxmemory
        unknown = missing_fields(info)
        sees_evictions = watched and "evictions" not in unknown
        sees_losses = watched and "data loss" not in unknown
        return RedisServerView(
            server=self._server,
            maxmemory_policy=policy or "unknown",
            appendonly={True: "yes", False: "no", None: "unknown"}[info.appendonly],
            appendfsync=info.appendfsync or "unknown",
            eviction_risks=None if policy is None or limit is None else eviction_risks(policy, limit),
            persistence_unsafe=_persistence_unsafe(info),
            memory_used_ratio=info.used_memory / limit if limit and info.used_memory is not None else None,
            refusing_writes=self._refusal(info, now),
            sees_refusals="refused writes" not in unknown,
            recent_evictions=self._events.recent(_EVICTED, now) if sees_evictions else None,
            recently_lost_jobs=self._events.recent(_LOST, now) if sees_losses else None,
        )

    def _refusal(self, info: RedisInfo, now: float) -> str | None:
        if info.aof_write_failing or info.snapshot_failure_stops_writes:
            return _REFUSALS["MISCONF"]
        if (
            info.maxmemory
            and info.maxmemory_policy == "noeviction"
            and (info.used_memory or 0) > info.maxmemory
        ):
            return _REFUSALS["OOM"]
        return next((why for code, why in _REFUSALS.items() if self._refusals.recent((code,), now)), None)


def _persistence_unsafe(info: RedisInfo) -> bool | None:
    if info.appendonly is None:
        return None
    return (
        not info.appendonly or info.aof_write_failing or info.aof_rewrite_failing or info.appendfsync == "no"
    )


def _rise(before: int | None, after: int | None, *, restarted: bool) -> int:
    """How much a counter grew. A restart or CONFIG RESETSTAT sets it back to zero."""
    before, after = before or 0, after or 0
    return after if restarted or after < before else after - before
