"""The log of client errors. Anyone can cause these lines, so they are rate-limited and quote no request."""

import logging
import time

from aiohttp.http import HttpProcessingError

_QUIET_SECONDS = 60


class _OnceAMinute(logging.Filter):
    def __init__(self) -> None:
        super().__init__()
        self._quiet_until: dict[object, float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.INFO:
            return False
        error = record.exc_info[1] if record.exc_info else None
        if isinstance(error, HttpProcessingError):  # aiohttp logs these as its own errors.
            client = record.args[0] if isinstance(record.args, tuple) and record.args else "a client"
            record.msg, record.args, record.exc_info = "Refused a malformed request from %s", (client,), None
            record.levelno, record.levelname = logging.WARNING, "WARNING"
        now = time.monotonic()
        if now < self._quiet_until.get(record.msg, 0):
            return False
        self._quiet_until[record.msg] = now + _QUIET_SECONDS
        return True


client_log = logging.getLogger(__name__)
client_log.addFilter(_OnceAMinute())
