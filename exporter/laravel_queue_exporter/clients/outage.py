"""Lets the reads of a server that cannot be reached fail at once, while one of them tries it again."""

import errno
import math
import socket
import threading
import time

from laravel_queue_exporter.model.errors import SourceError, UnreachableError
from laravel_queue_exporter.model.quantities import duration

# The delay between probes is this share of the outage so far.
_DELAY_SHARE, _MIN_DELAY_SECONDS, _MAX_DELAY_SECONDS = 0.1, 0.25, 2
# A server that is back answers a probe in this time. Other reads wait for that, to save them a failed poll.
_PROBE_WAIT_SECONDS = 0.25
# A probe can hang for a reason of its own, so after this time another read may try.
_PROBE_TURN_SECONDS = 5
# Answers that were already on their way when a server froze arrive within this time.
_IN_FLIGHT_SECONDS = 1
_NO_SERVER = {
    errno.ECONNREFUSED,
    errno.EHOSTDOWN,
    errno.EHOSTUNREACH,
    errno.ENETUNREACH,
    errno.ENOENT,
}


class NoAnswerError(UnreachableError):
    """The server was silent for a whole timeout, so trying again at once would only double the wait."""


def no_answer_text(seconds: float) -> str:
    return f"no answer within {duration(seconds, decimals=1 if seconds % 1 else 0)}"


def means_no_server(error: object) -> bool:
    """Whether this error from opening a socket would be the same for every user and database."""
    return isinstance(error, socket.gaierror) or (isinstance(error, OSError) and error.errno in _NO_SERVER)


class Outage:
    """Whether one server can be reached."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._error: UnreachableError | None = None
        self._answered_at = self._began_at = self._probe_at = self._probe_wait_until = -math.inf

    def admit(self) -> bool:
        """Raises the outage's error, unless it is time for a probe. Returns whether this read is one."""
        if self._error is None:
            return False
        with self._changed:
            if (wait := self._probe_wait_until - time.monotonic()) > 0:
                self._changed.wait(wait)
            error, now = self._error, time.monotonic()
            if error is None:
                return False
            if now < self._probe_at:
                raise type(error)(*error.args)
            self._probe_at, self._probe_wait_until = now + _PROBE_TURN_SECONDS, now + _PROBE_WAIT_SECONDS
            return True

    def note_answer(self) -> None:
        """A refusal, such as that of a password, is an answer too."""
        self._answered_at = time.monotonic()
        if self._error:
            with self._changed:
                self._error, self._probe_wait_until = None, -math.inf
                self._changed.notify_all()

    def note_unreachable(self, why: str, kind: type[UnreachableError] = UnreachableError) -> SourceError:
        """Returns the error to raise."""
        with self._changed:
            now = time.monotonic()
            if self._error is None:
                self._began_at = now
            delay = min(max((now - self._began_at) * _DELAY_SHARE, _MIN_DELAY_SECONDS), _MAX_DELAY_SECONDS)
            self._error, self._probe_at, self._probe_wait_until = kind(why), now + delay, -math.inf
            self._changed.notify_all()
        return kind(why)  # The stored error is never raised, since a traceback keeps its frames in memory.

    def note_silence(self, why: str, since: float) -> SourceError:
        """Returns the error to raise. It is no outage if the server has answered other reads meanwhile."""
        if self._answered_at > since + _IN_FLIGHT_SECONDS:
            return SourceError(why)
        return self.note_unreachable(why, NoAnswerError)
