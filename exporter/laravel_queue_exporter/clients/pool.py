"""The process's one pool of connections for each server, by `server_key`."""

import atexit
import threading
import time
from collections.abc import Mapping

from laravel_queue_exporter.clients.server_pool import PoolRules, ServerPool
from laravel_queue_exporter.model.budgets import REDIS_CONNECTIONS, ServerBudget
from laravel_queue_exporter.model.settings import Limits

# Polls that are 30 s apart keep their connection. With a longer interval, a serverless database can sleep.
_SQL = PoolRules(default_limit=Limits().sql_connections, idle_seconds=40, learns_limits=True, spread=1)
# Some services bill each AUTH and SELECT. So polls that are two minutes apart keep their connection,
# and an app's few databases have one each.
_REDIS = PoolRules(default_limit=REDIS_CONNECTIONS, idle_seconds=150, learns_limits=False, spread=3)
_SWEEP_SECONDS = 1
_FORGET_SECONDS = 3600


class _Pools:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pools: dict[str, ServerPool] = {}
        self._used_at: dict[str, float] = {}
        self._configured: dict[str, int] = {}
        self._sweeper: threading.Thread | None = None

    def configure(self, limits: dict[str, int]) -> None:
        with self._lock:
            gone, self._configured = self._configured.keys() - limits.keys(), limits
            pools = self._pools.copy()
        for key, pool in pools.items():
            pool.configure(self._allowed(key))
            if key in gone:
                # It stays listed for now, so that reads in progress count if the server is added again.
                pool.retire_connections()

    def limit(self, key: str) -> int:
        pool = self._pools.get(key)
        return pool.limit if pool else self._allowed(key)

    def get(self, key: str) -> ServerPool:
        with self._lock:
            if key not in self._pools:
                self._pools[key] = ServerPool(_rules(key), self._allowed(key))
            if self._sweeper is None:
                self._sweeper = threading.Thread(target=self._keep_sweeping, name="pools", daemon=True)
                self._sweeper.start()
                # MySQL logs a warning for a client that leaves without saying so.
                atexit.register(self._close)
            self._used_at[key] = time.monotonic()
            return self._pools[key]

    def sweep(self) -> None:
        for key, pool in self._pools.copy().items():
            pool.sweep()
            with self._lock:
                if pool.is_empty and time.monotonic() > self._used_at.get(key, 0) + _FORGET_SECONDS:
                    self._pools.pop(key, None)
                    self._used_at.pop(key, None)

    def _allowed(self, key: str) -> int:
        return self._configured.get(key, _rules(key).default_limit)

    def _keep_sweeping(self) -> None:
        never = threading.Event()
        while not never.wait(_SWEEP_SECONDS):
            self.sweep()

    def _close(self) -> None:
        for pool in self._pools.copy().values():
            pool.retire_connections()


def _rules(server_key: str) -> PoolRules:
    return _REDIS if server_key.startswith("redis ") else _SQL


_POOLS = _Pools()


def configure_pools(budgets: Mapping[str, ServerBudget]) -> None:
    """Sets each server's limit, and closes the connections to servers that are no longer named."""
    _POOLS.configure({key: budget.connections for key, budget in budgets.items()})


def connection_limit(server_key: str) -> int:
    """The limit now in force. It is below the budget on a server that is small or short of connections."""
    return _POOLS.limit(server_key)


def pool_of(server_key: str) -> ServerPool:
    """Ask for it at each use, because a pool that has long been unused is forgotten."""
    return _POOLS.get(server_key)
