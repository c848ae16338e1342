"""What the timing of reads shows of a store: steps of its clock, stalls and outages."""

import logging
import math
from collections import deque
from functools import partial

from laravel_queue_exporter.collectors.base.run import Run
from laravel_queue_exporter.collectors.base.store_clock import StoreClock, step_during_stop
from laravel_queue_exporter.collectors.queues.store_state import StoreState
from laravel_queue_exporter.model.quantities import duration

log = logging.getLogger(__name__)

# After a stall, the workers' deletes and pops need this long to land, or a few times a short stall.
_SETTLE_SECONDS, _SETTLE_FACTOR = 2, 3
_SHORT_STALL_SECONDS = 0.45


class StoreTiming:
    """Tells a store's state what has happened to the store, before the state is given a reading."""

    def __init__(self, server: str, state: StoreState, ahead_of_monitor: float | None) -> None:
        self.clock = StoreClock()
        self.ahead_of_monitor = ahead_of_monitor  # The store's clock minus the monitor's.
        self._server = server
        self._state = state
        self._resumed_at = -math.inf
        self._waits: deque[float] = deque([0], maxlen=3)  # The shortest is what a distant store always takes.
        self._outage: tuple[float, float] | None = None

    def note_read(self, run: Run[object], store_time: float) -> None:
        is_first, ahead_before = not self.clock.known, self.ahead_of_monitor
        waited = 0 if is_first else store_time - self.clock.at(run.requested_at)
        step = self.clock.observe(store_time, run.requested_at, run.answered_at)
        now, wall_time = self.clock.at(run.clock.now()), run.clock.wall_time()
        self.ahead_of_monitor = now - wall_time
        self._state.note_latest_time(now)
        stopped_for = store_time - (self._state.store_time or store_time)
        if is_first and ahead_before is not None:
            error = run.answered_at - run.requested_at
            step = step_during_stop(self.ahead_of_monitor - ahead_before, stopped_for, error)
        if step:
            size, direction = duration(round(abs(step))), "forward" if step > 0 else "back"
            run.later(partial(log.warning, "The clock of %s stepped %s by %s", self._server, direction, size))
            self._state.note_clock_step(step, store_time)
        if is_first and stopped_for - step > run.clock.seconds_since_boot():
            # The machine has booted since the last run. A store or workers on it were down as well.
            self._state.note_outage(-math.inf, store_time)
        if self._state.skew.seconds_ahead:
            self._state.skew.note_monitors_time(now, wall_time)
        self._note_interruption(run, store_time, 0 if step else waited)

    def _note_interruption(self, run: Run[object], store_time: float, waited: float) -> None:
        """`waited`: how long the store took to start on the read. The workers' deletes waited as well."""
        reads = run.health.reads
        if reads.resumed_at > self._resumed_at:
            self._resumed_at = reads.resumed_at
            self._state.note_interruption(self.clock.at(self._resumed_at) + _SETTLE_SECONDS)
        elif waited > _SHORT_STALL_SECONDS + min(self._waits):
            self._state.note_interruption(store_time + min(_SETTLE_FACTOR * waited, _SETTLE_SECONDS))
        self._waits.append(waited)
        if (outage := reads.outage) and outage != self._outage:
            self._outage = outage
            self._state.note_outage(*map(self.clock.at, outage))
