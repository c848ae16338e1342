"""Whether a source can be read: timing, deadlines and error capture for all of its reads."""

import logging
import math
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from laravel_queue_exporter.model.errors import MissingTableError, SourceError
from laravel_queue_exporter.model.snapshot import SourceKind, SourceView

log = logging.getLogger(__name__)

T = TypeVar("T")

POLL = "poll"
# A read is taken to hang after this long, or after a few times what it last took.
_PATIENCE_SECONDS = 5
_PATIENCE_FACTOR = 4
_STALL_SECONDS = 1.5
# A shorter silence is an outage only if all is well after it. One kind of read may be failing on its own.
_SURE_OUTAGE_SECONDS = 60


class SourceHealth:
    """A source is up while every kind of read works, and its poll is newer than its last failure."""

    def __init__(
        self, name: str, changed: Callable[[], None], *, optional: bool = False, quiet: bool = False
    ) -> None:
        self._name = name
        self._changed = changed
        self._optional = optional
        self._quiet = quiet
        self._lock = threading.Lock()
        self._errors: dict[str, SourceError] = {}
        self._last_error = SourceError("no answer yet")
        self._running: dict[str, float] = {}
        self._took: dict[str, float] = {}
        self._failed_at = 0.0
        self._polled_at = -1.0
        self._last_success_at: float | None = None
        self._failures = 0
        self.resumed_at = -math.inf  # When the backend last answered after failing or stalling.
        # The latest span in which reads failed or hung, and none was answered.
        # It has no beginning if none had worked yet.
        self.outage: tuple[float, float] | None = None
        self._silence: tuple[float, float] | None = None
        self._answered_at = -math.inf
        self._reported_down = False

    def attempt(self, kind: str, read: Callable[[], T]) -> T | None:
        """The result of `read`, or None if it failed."""
        started = self._running[kind] = time.monotonic()
        try:
            result = read()
        except Exception as error:
            if not isinstance(error, SourceError) and kind not in self._errors:
                log.exception("%s gave an answer that was not understood", self._name)
            why = error if isinstance(error, SourceError) else SourceError(type(error).__name__)
            self._fail(kind, why, started)
            return None
        finally:
            self._running.pop(kind)
        took = time.monotonic() - started
        if self._errors or took > max(_STALL_SECONDS, _PATIENCE_FACTOR * self._took.get(kind, took)):
            self.resumed_at = started + took
        self._note_answer(kind, started + took, hung=took > self._patience(kind))
        self._took[kind] = took
        self._errors.pop(kind, None)
        return result

    def note_polled(self, started: float) -> None:
        """The result of a poll that began at `started`, on the monotonic clock, can now be reported."""
        with self._lock:
            self._polled_at, self._last_success_at = started, time.time()
            if self._reported_down and self.error is None:
                self._reported_down, self._failures = False, 0
                self._log(logging.INFO, "can be read again")

    def forget(self, kind: str) -> None:
        self._errors.pop(kind, None)

    def failing(self, kind: str) -> bool:
        return kind in self._errors

    def retry_in(self, interval: float) -> float:
        """A blip costs a second. An outage or a wrong password is not hammered."""
        return min(interval, 1) if self._failures <= 1 else interval

    @property
    def answered(self) -> bool:
        return bool(self._errors) or self._last_success_at is not None

    @property
    def ever_answered(self) -> bool:
        return self._last_success_at is not None

    @property
    def absent(self) -> bool:
        """An optional table that has never been there is not an outage."""
        return (
            self._optional
            and self._last_success_at is None
            and isinstance(self._last_error, MissingTableError)
        )

    @property
    def error(self) -> str | None:
        now = time.monotonic()
        for kind, started in self._running.copy().items():
            if now - started > self._patience(kind):
                return str(self._last_error) if self._errors else f"no answer for {now - started:.0f} s"
        return str(self._last_error) if self._errors or self._polled_at < self._failed_at else None

    def view(
        self, application: str, connection: str, server: str, source: SourceKind, error: str | None
    ) -> SourceView:
        # A read that hangs has not failed yet, so this is the first to know.
        if error and self.ever_answered and not self._reported_down and self.error:
            self._reported_down = True
            self._log(logging.WARNING, f"cannot be read: {error}")
        return SourceView(
            application=application,
            connection=connection,
            server=server,
            source=source,
            up=error is None,
            error=error,
            last_success_at=self._last_success_at,
            poll_seconds=None if error else self._took.get(POLL),
        )

    def _patience(self, kind: str) -> float:
        return max(_PATIENCE_SECONDS, _PATIENCE_FACTOR * self._took.get(kind, 0))

    def _note_answer(self, kind: str, now: float, *, hung: bool) -> None:
        with self._lock:
            if hung or (self._errors and self._failed_at > self._answered_at):
                self._silence = (self._silence[0] if self._silence else self._answered_at, now)
            self._answered_at = now
            if self._silence and (kind == POLL or self._silence[1] - self._silence[0] > _SURE_OUTAGE_SECONDS):
                self.outage, self._silence = self._silence, None

    def _fail(self, kind: str, error: SourceError, started: float) -> None:
        with self._lock:
            if self._silence and started > self._silence[1]:
                self._silence = None
            self._errors[kind] = self._last_error = error
            self._failed_at = time.monotonic()
            self._failures += 1
            if self._reported_down:
                return
            self._reported_down = True
        if self.absent:
            self._log(logging.INFO, f"is not watched: {error}")
        else:
            self._log(logging.WARNING, f"cannot be read: {error}")
        self._changed()

    def _log(self, level: int, news: str) -> None:
        log.log(logging.DEBUG if self._quiet else level, "%s %s", self._name, news)
