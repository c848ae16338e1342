"""Gives a state folder to one daemon. A second would take up the first one's incidents, and resolve them."""

import fcntl
import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from laravel_queue_exporter.model.errors import UserError

log = logging.getLogger(__name__)


@contextmanager
def locked(folder: Path | None) -> Iterator[None]:
    """The kernel frees the lock however the process ends, so the file is never stale and never removed."""
    with ExitStack() as stack:
        if folder and (descriptor := _open(folder / "lock")) is not None:
            stack.callback(os.close, descriptor)
            _lock(descriptor, folder)
        yield


def _open(path: Path) -> int | None:
    """None if the file neither exists nor can be made. Saving then fails too, and says why."""
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return os.open(path, os.O_RDWR | os.O_CREAT, 0o644)  # NFS locks only a file that is open for writing.
    with suppress(OSError):
        return os.open(path, os.O_RDONLY)  # A daemon that can only read the state can still act on it.
    return None


def _lock(descriptor: int, folder: Path) -> None:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise UserError(
            f"Another daemon is using the state folder {folder}. "
            "Stop it first, or give this one a folder of its own with --state-dir"
        ) from None
    except OSError as error:
        log.warning(
            "The state folder %s cannot be locked: %s. Make sure that no other daemon uses it.",
            folder,
            error.strerror,
        )
