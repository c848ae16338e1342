"""The text and JSON log formats.

Neither shows the message of an exception, because it can quote a password or a payload.
"""

import json
import logging
import sys
import threading
import time
import traceback
from collections.abc import Iterator

from laravel_queue_exporter.model.errors import UserError

_PACKAGE = "laravel_queue_exporter"

log = logging.getLogger(__name__)


def start_logging(form: str = "text", level: str = "info") -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Json() if form == "json" else _Text())
    own_level = logging.getLevelNamesMapping()[level.upper()]
    # The debug logs of libraries quote URLs and SQL statements.
    logging.basicConfig(handlers=[handler], level=max(own_level, logging.WARNING), force=True)
    logging.getLogger(_PACKAGE).setLevel(own_level)
    logging.captureWarnings(capture=True)
    sys.excepthook = lambda _type, error, _trace: log.critical(
        "Stopped by an unexpected error", exc_info=error
    )
    threading.excepthook = lambda failure: log.error("A thread failed", exc_info=failure.exc_value)


def print_error(error: UserError) -> None:
    """Prints the error as plain lines, or logs it if the log format is JSON."""
    if any(isinstance(handler.formatter, _Json) for handler in logging.getLogger().handlers):
        log.error("%s", error)
    else:
        sys.stderr.writelines(f"{_escaped(line)}\n" for line in str(error).split("\n"))


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        first = f"{_time(record)} {record.levelname} {_message(record)}"
        return "\n  ".join(map(_escaped, (first, *_traceback(record))))


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {"time": _time(record), "level": record.levelname.lower(), "message": _message(record)}
        if record.exc_info:
            entry["traceback"] = "\n".join(_traceback(record))
        return json.dumps(entry | getattr(record, "fields", {}))


def _time(record: logging.LogRecord) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(record.created))


def _message(record: logging.LogRecord) -> str:
    if record.name.startswith(_PACKAGE):
        return record.getMessage()
    # Drop a library's arguments and asyncio's extra lines, because they hold exceptions and URLs.
    return f"{record.name}: " + str(record.msg).partition("\n")[0]


def _traceback(record: logging.LogRecord) -> Iterator[str]:
    error = record.exc_info[1] if record.exc_info else None
    seen: list[BaseException] = []
    while error is not None and error not in seen:
        yield f"{'After ' if seen else ''}Traceback of {type(error).__module__}.{type(error).__qualname__}:"
        for frame, line in traceback.walk_tb(error.__traceback__):
            yield f"  {frame.f_code.co_filename}:{line} in {frame.f_code.co_name}"
        seen.append(error)
        error = error.__cause__ or error.__context__


def _escaped(text: str) -> str:
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
