"""Fits the garbage collector and the allocator to a process that polls for months."""

import ctypes
import gc
import platform

# A poll makes many short-lived objects and next to no cycles.
_YOUNG_OBJECTS = 20_000
_M_ARENA_MAX = -8  # From glibc's malloc.h.


def tune_heap() -> None:
    # What was imported lives for good. Left in the garbage collector's sight, it is walked again and again.
    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS)
    if platform.libc_ver()[0] == "glibc":
        # Each run has a new thread, and each of glibc's arenas would keep the most that any run freed.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
