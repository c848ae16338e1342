"""Responses that cost something to make: made off the event loop, and once for each publication."""

import asyncio
import gzip
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from laravel_queue_exporter.model.snapshot import Snapshot
from laravel_queue_exporter.web.public_snapshot import public_snapshot

# Each filter that someone types is another answer.
_MAX_KEPT = 16


class Body(NamedTuple):
    """The same bytes, plain and compressed."""

    plain: bytes
    gzipped: bytes


class Answers:
    """Unless `private`, what is made comes from the public form of the snapshot."""

    def __init__(self, *, private: bool) -> None:
        self._private = private
        # One thread, so that many open pages cannot crowd out polls and scrapes.
        self._thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="page")
        self._snapshot: Snapshot | None = None
        self._kept: dict[Hashable, asyncio.Future[Body]] = {}

    async def get(self, snapshot: Snapshot, key: Hashable, make: Callable[[Snapshot], bytes]) -> Body:
        if snapshot is not self._snapshot:
            self._snapshot, self._kept = snapshot, {}
        if key not in self._kept:
            if len(self._kept) >= _MAX_KEPT:
                del self._kept[next(iter(self._kept))]
            self._kept[key] = asyncio.wrap_future(self._thread.submit(self._make, snapshot, make))
        # Others may be waiting for the same answer when this client hangs up.
        return await asyncio.shield(self._kept[key])

    def _make(self, snapshot: Snapshot, make: Callable[[Snapshot], bytes]) -> Body:
        plain = make(snapshot if self._private else public_snapshot(snapshot))
        return Body(plain, gzip.compress(plain, compresslevel=1))
