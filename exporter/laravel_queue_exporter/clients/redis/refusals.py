"""When to send a command again after Redis has refused it.

It is always sent again, so that fixing an ACL needs no restart. Each refusal goes into the server's ACL log,
so the delay doubles for as long as the refusals go on.
"""

import threading
import time
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from laravel_queue_exporter.clients.redis.commands import Command

_FIRST_DELAY_SECONDS = 60
_MAX_DELAY_SECONDS = 300
# Each refused key has its own entry in the ACL log, and a shared database can hold many keys of other apps.
# So a key's delay can grow to a minute for each refused key, up to this limit.
_LONG_DELAY_SECONDS = 3600
# A key that is not asked for this long after its delay has ended is probably gone.
_FORGET_SECONDS = 600
_MAX_REFUSALS = 50_000


class _Refusal(NamedTuple):
    error: Exception
    delay: float
    retry_at: float


def is_command_refusal(reply: object) -> bool:
    """Whether Redis refused the command itself, whatever its key."""
    return isinstance(reply, Exception) and ("to run the" in str(reply) or "unknown command" in str(reply))


class Refusals:
    """The recent refusals of one reader. Each has a name that the reader chooses, such as a key.

    An `optional` command is often withheld on purpose, so its delay grows further.
    """

    def __init__(self, *, optional: bool = False) -> None:
        self._optional = optional
        self._lock = threading.Lock()
        self._refusals: dict[Hashable, _Refusal] = {}  # The oldest is first.

    def seconds_left(self, name: Hashable) -> float:
        refusal = self._refusals.get(name)
        return max(refusal.retry_at - time.monotonic(), 0) if refusal else 0

    def pending(self, name: Hashable) -> Exception | None:
        """The last refusal, until its delay has ended. None means that the command may be sent."""
        refusal = self._refusals.get(name)
        return refusal.error if refusal and time.monotonic() < refusal.retry_at else None

    def record(self, name: Hashable, *replies: object) -> None:
        """Starts or doubles the delay if any reply is an error. Other replies clear it."""
        if not replies:
            return
        error = next((reply for reply in replies if isinstance(reply, Exception)), None)
        with self._lock:
            last, now = self._refusals.pop(name, None), time.monotonic()
            if error is None:
                return
            self._forget_oldest(now)
            delay = min(2 * last.delay, self._max_delay(error)) if last else _FIRST_DELAY_SECONDS
            # The traceback would keep every reply of the round trip in memory.
            self._refusals[name] = _Refusal(error.with_traceback(None), delay, now + delay)

    def run(self, send: Callable[[Sequence[Command]], list[Any]], commands: Sequence[Command]) -> list[Any]:
        """Sends the commands that are not delayed. Each of the others gets its last refusal as the reply."""
        replies: dict[Command, Any] = {command: self.pending(command) for command in commands}
        due = [command for command, refusal in replies.items() if refusal is None]
        for command, reply in zip(due, send(due), strict=True):
            self.record(command, reply)
            replies[command] = reply
        return [replies[command] for command in commands]

    def _max_delay(self, error: Exception) -> float:
        if self._optional:
            return _LONG_DELAY_SECONDS
        if is_command_refusal(error):
            return _MAX_DELAY_SECONDS
        shared_delay = (len(self._refusals) + 1) * _FIRST_DELAY_SECONDS
        return min(max(shared_delay, _MAX_DELAY_SECONDS), _LONG_DELAY_SECONDS)

    def _forget_oldest(self, now: float) -> None:
        while self._refusals:
            name, oldest = next(iter(self._refusals.items()))
            if len(self._refusals) < _MAX_REFUSALS and now < oldest.retry_at + _FORGET_SECONDS:
                break
            del self._refusals[name]
