"""Fits the garbage collector and the allocator to a process that polls for months."""

import ctypes
import gc
import math
import platform
import sys
import time
from collections import deque

from laravel_queue_exporter.daemon.scheduler import daemon_task

# A poll makes many short-lived objects and next to no cycles. With many queues it makes more of them.
_MIN_YOUNG_OBJECTS, _YOUNG_SHARE = 20_000, 0.25
_IMPORTED_BLOCKS = sys.getallocatedblocks()
_IS_GLIBC = platform.libc_ver()[0] == "glibc"
_M_ARENA_MAX = -8  # From glibc's malloc.h.
# The readers that a reload ends are closed 10 s later. Only then are they garbage.
_CLEAN_AFTER_SECONDS = 11
_MIN_SECONDS_BETWEEN = 5


def tune_heap() -> None:
    # What was imported lives for good. Left in the garbage collector's sight, it is walked again and again.
    gc.freeze()
    gc.set_threshold(_MIN_YOUNG_OBJECTS)
    if _fit_threshold not in gc.callbacks:
        gc.callbacks.append(_fit_threshold)
    if _IS_GLIBC:
        # Threads come and go, and each of glibc's arenas would keep the most that any run freed.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def _fit_threshold(phase: str, _info: object) -> None:
    """Garbage can pile up to a share of what the daemon holds, so that a poll alone starts no collection."""
    if phase == "stop":
        held = sys.getallocatedblocks() - _IMPORTED_BLOCKS
        gc.set_threshold(max(int(held * _YOUNG_SHARE), _MIN_YOUNG_OBJECTS))


class HeapCleaner:
    """Gives back the memory of collectors that were ended, and frees any that are in a cycle.

    Those cycles are old. Python looks for such only as the heap grows, which a level daemon's never does.
    """

    def __init__(self) -> None:
        self.task = daemon_task("clean the heap", self._clean)
        self._garbage_at: deque[float] = deque()

    def clean_later(self) -> None:
        self._garbage_at.append(time.monotonic() + _CLEAN_AFTER_SECONDS)
        self.task.wake(_CLEAN_AFTER_SECONDS)

    def _clean(self) -> float:
        now = time.monotonic()
        if self._garbage_at and self._garbage_at[0] <= now:
            while self._garbage_at and self._garbage_at[0] <= now:
                self._garbage_at.popleft()
            # The first collectors were frozen with the imports.
            gc.unfreeze()
            gc.collect()
            if _IS_GLIBC:
                ctypes.CDLL(None).malloc_trim(0)
        return max(self._garbage_at[0] - now, _MIN_SECONDS_BETWEEN) if self._garbage_at else math.inf
