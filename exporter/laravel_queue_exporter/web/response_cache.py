"""Caches expensive responses. Each is made off the event loop, once for each publication."""

import asyncio
import gzip
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from laravel_queue_exporter.model.snapshot import Snapshot
from laravel_queue_exporter.web.public_snapshot import public_snapshot

# Each filter that someone types adds an entry to the cache.
_MAX_CACHED = 16


class Body(NamedTuple):
    """The same bytes, plain and compressed."""

    plain: bytes
    gzipped: bytes


class ResponseCache:
    """A cache of responses. Unless `private` is set, they are made from the public form of the snapshot."""

    def __init__(self, *, private: bool) -> None:
        self._private = private
        # One thread, so that many open pages cannot slow down polls and scrapes.
        self._thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="page")
        self._snapshot: Snapshot | None = None
        self._cache: dict[Hashable, asyncio.Future[Body]] = {}

    async def get(self, snapshot: Snapshot, key: Hashable, make: Callable[[Snapshot], bytes]) -> Body:
        if snapshot is not self._snapshot:
            self._snapshot, self._cache = snapshot, {}
        if key not in self._cache:
            if len(self._cache) >= _MAX_CACHED:
                del self._cache[next(iter(self._cache))]
            self._cache[key] = asyncio.wrap_future(self._thread.submit(self._make, snapshot, make))
        # Others may be waiting for the same answer when this client hangs up.
        return await asyncio.shield(self._cache[key])

    def _make(self, snapshot: Snapshot, make: Callable[[Snapshot], bytes]) -> Body:
        plain = make(snapshot if self._private else public_snapshot(snapshot))
        return Body(plain, gzip.compress(plain, compresslevel=1))
