"""Fits the garbage collector and the allocator to a process that polls for months."""

import ctypes
import gc
import math
import platform
import time
from collections import deque

from laravel_queue_exporter.daemon.scheduler import daemon_task

# A poll makes many short-lived objects and next to no cycles.
_YOUNG_OBJECTS = 20_000
_IS_GLIBC = platform.libc_ver()[0] == "glibc"
_M_ARENA_MAX = -8  # From glibc's malloc.h.
# The collectors that a reload ends are closed 10 s later. Only then are they garbage.
_CLEAN_AFTER_SECONDS = 11
_MIN_SECONDS_BETWEEN = 5


def tune_heap() -> None:
    # What was imported lives for good. Left in the garbage collector's sight, it is walked again and again.
    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS)
    if _IS_GLIBC:
        # Each run has a new thread, and each of glibc's arenas would keep the most that any run freed.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


class HeapCleaner:
    """Frees the collectors that were ended.

    Each is an old cycle. Python looks for those only as the heap grows, which a level daemon's never does.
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
