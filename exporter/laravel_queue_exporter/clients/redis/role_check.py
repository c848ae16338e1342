"""When to ask a connection for its server's role.

A managed service fails over by moving a DNS name, and may leave old connections open. So the role is a
fact about one connection.
"""

import math
import time

from laravel_queue_exporter.clients.redis.refusals import Refusals

# Some services bill each command. A connection that watches leases soon sends enough to be checked.
_MIN_SECONDS, _MIN_COMMANDS = 5, 20
_MAX_SECONDS = 300


class RoleCheck:
    """The checks of one connection."""

    def __init__(self) -> None:
        self._passed_at = -math.inf
        self._commands = 0
        self._refusals = Refusals()

    def is_due(self, *, always: bool) -> bool:
        if self._refusals.pending("HELLO"):
            return False
        seconds = time.monotonic() - self._passed_at
        return always or seconds >= (_MIN_SECONDS if self._commands >= _MIN_COMMANDS else _MAX_SECONDS)

    def note_sent(self, commands: int) -> None:
        self._commands += commands

    def note_refusal(self, refusal: Exception) -> None:
        self._refusals.record("HELLO", refusal)

    def note_primary(self) -> None:
        self._refusals.record("HELLO", None)
        self._passed_at, self._commands = time.monotonic(), 0
