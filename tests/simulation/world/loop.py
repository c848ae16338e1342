"""Virtual time. Each thread of each process is a greenlet, and only one runs at a time."""

import heapq
import itertools
import math
from functools import partial

from greenlet import getcurrent, greenlet

START = 1_800_000_000


class Process:
    """Threads that are suspended and killed together."""

    def __init__(self):
        self.alive = True
        self.suspended_until = -math.inf


class Loop:
    """`now` is the true time. Each machine's clock is that plus an offset."""

    def __init__(self):
        self.now = float(START)
        self.timeline = []
        self._events = []
        self._order = itertools.count()
        self._main = getcurrent()
        self._world = Process()
        self._end = self.now
        self._threads = set()  # Python would end a forgotten one with an exception, at a time of its own.

    @property
    def process(self):
        """The one that is running."""
        return getattr(getcurrent(), "process", self._world)

    @staticmethod
    def show(at):
        minutes, seconds = divmod(at - START, 60)
        return f"{minutes:3.0f}:{seconds:05.2f}"

    def note(self, text):
        self.timeline.append((self.now, text))

    def call_later(self, seconds, action, process=None):
        """`action` must not wait."""
        heapq.heappush(self._events, (self.now + seconds, next(self._order), process or self._world, action))

    def spawn(self, work, process=None, *, after=0):
        self.call_later(after, partial(self.start, work, process), process)

    def start(self, work, process=None):
        def run():
            work()
            self._threads.remove(thread)

        thread = greenlet(run, self._main)
        thread.process = process or self._world
        self._threads.add(thread)
        thread.switch()

    def sleep(self, seconds):
        until = self.now + max(seconds, 0)
        if until <= self._end and (not self._events or until < self._events[0][0]):
            self.now = until  # Nothing else happens meanwhile, so no switch is needed.
        else:
            self.call_later(until - self.now, getcurrent().switch, self.process)
            self._main.switch()

    def wait(self, waiters, timeout):
        """Adds a function to `waiters`, and returns whether it was called in time."""
        thread, process, result = getcurrent(), self.process, []

        def wake(*, in_time=True):
            if result or not process.alive:
                return False
            result.append(in_time)
            self.call_later(0, thread.switch, process)
            return True

        waiters.append(wake)
        self.call_later(timeout, partial(wake, in_time=False))
        self._main.switch()
        if wake in waiters:
            waiters.remove(wake)
        return result[0]

    def exit(self):
        """Ends the running process at once, with no `finally` block run, as SIGKILL does."""
        self.process.alive = False
        self._main.switch()

    def run_until(self, end):
        self._end, events = end, self._events
        while events and events[0][0] <= end:
            at, _, process, action = heapq.heappop(events)
            self.now = max(self.now, at)
            if process.suspended_until > self.now and process.alive:
                self.call_later(min(process.suspended_until - self.now, 1), action, process)
            elif process.alive:
                action()
        self.now = max(self.now, end)

    def close(self):
        for thread in self._threads:
            thread.process.alive = False
        for thread in self._threads:
            while not thread.dead:
                thread.throw()
