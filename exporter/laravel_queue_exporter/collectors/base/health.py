"""Whether a collector is up, and the log lines that say when that changes."""

import logging
import math
import threading

from laravel_queue_exporter.collectors.base.clock import Clock
from laravel_queue_exporter.collectors.base.read_log import ReadLog
from laravel_queue_exporter.model.errors import MissingTableError, SourceError
from laravel_queue_exporter.model.quantities import duration

log = logging.getLogger(__name__)


class NotReadyError(SourceError):
    """The server answers, but the collector needs more polls before it has figures. It is not logged."""


class Health:
    """A collector is up while none of its steps is failing, and its poll is newer than its last failure."""

    def __init__(self, name: str, clock: Clock, *, optional: bool, quiet: bool) -> None:
        self.reads = ReadLog()
        self.last_success_at: float | None = None  # On the wall clock, since it is shown.
        self.failures_in_a_row = 0
        self._name = name
        self._clock = clock
        self._optional = optional
        self._quiet = quiet
        self._lock = threading.Lock()
        self._failing: set[str] = set()
        self._last_error = SourceError("no answer yet")
        self._failed_at = self._polled_at = -math.inf
        self._logged_down = False
        self._logged_bugs: set[tuple[str, type[Exception]]] = set()

    def note_failure(self, step: str, error: Exception) -> bool:
        """Returns whether the outage is new. The step stays failing until `note_success`."""
        with self._lock:
            self._failing.add(step)
        return self.note_fault(step, error)

    def note_fault(self, where: str, error: Exception) -> bool:
        """Returns whether the outage is new. The collector is down until its next poll."""
        if not isinstance(error, SourceError):
            self.log_bug(where, error)
            # The exception's own message is left out, since it can quote job data.
            error = SourceError(f"unexpected {type(error).__name__} in the exporter; see its log")
        with self._lock:
            self._last_error, self._failed_at = error, self._clock.now()
            self.failures_in_a_row += 1
        return not isinstance(error, NotReadyError) and self._log_down(str(error))

    def note_success(self, step: str) -> None:
        with self._lock:
            self._failing.discard(step)

    def note_polled(self, started: float) -> None:
        """The figures of a poll that began at `started` can now be reported."""
        with self._lock:
            self._polled_at, self.last_success_at = started, self._clock.wall_time()
        if self.error is None:
            self.failures_in_a_row = 0
            self._log_up()

    def log_bug(self, where: str, bug: Exception) -> None:
        """Logs the traceback once, however often the bug is hit."""
        if (where, type(bug)) not in self._logged_bugs:
            self._logged_bugs.add((where, type(bug)))
            log.error("%s hit a bug in its %s. Please report it.", self._name, where, exc_info=bug)

    def log_if_hanging(self) -> None:
        """A read that hangs has not failed yet, so nothing else would log it."""
        if self.last_success_at is not None and self._seconds_hanging and (error := self.error):
            self._log_down(error)

    def is_failing(self, step: str) -> bool:
        return step in self._failing

    @property
    def answered(self) -> bool:
        """Whether a poll has worked or something has failed, so that there is anything to report."""
        return self.last_success_at is not None or self._failed_at > -math.inf

    @property
    def absent(self) -> bool:
        """An optional table that has never been there is not an outage."""
        never_read = self.last_success_at is None
        return self._optional and never_read and isinstance(self._last_error, MissingTableError)

    @property
    def error(self) -> str | None:
        """Why the collector is down, or None while it is up."""
        if not self._failing and (seconds := self._seconds_hanging):
            return f"no answer for {duration(seconds)}"
        up = not self._failing and self.last_success_at is not None and self._polled_at >= self._failed_at
        return None if up else str(self._last_error)

    @property
    def _seconds_hanging(self) -> float | None:
        return self.reads.seconds_hanging(self._clock.now())

    def _log_down(self, error: str) -> bool:
        with self._lock:
            changed, self._logged_down = not self._logged_down, True
        if changed and self.absent:
            self._log(logging.INFO, f"is not monitored: {error}")
        elif changed:
            self._log(logging.WARNING, f"cannot be read: {error}")
        return changed

    def _log_up(self) -> None:
        with self._lock:
            changed, self._logged_down = self._logged_down, False
        if changed:
            self._log(logging.INFO, "can be read again")

    def _log(self, level: int, text: str) -> None:
        log.log(logging.DEBUG if self._quiet else level, "%s %s", self._name, text)
