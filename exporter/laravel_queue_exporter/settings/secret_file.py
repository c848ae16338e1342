"""Reads a file that holds one secret."""

import stat
from pathlib import Path

from laravel_queue_exporter.model.errors import SettingsError

MAX_BYTES = 64 * 1024


def read_secret(path: Path) -> str:
    """The file's text, without the line ending that editors and `echo` add."""
    try:
        # A pipe would give its text once, and then block every reload.
        if not stat.S_ISREG(path.stat().st_mode):
            raise SettingsError(f"{path} is not a regular file")
        with path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise SettingsError(f"{path} is larger than {MAX_BYTES // 1024} KiB")
        text = content.decode("utf-8-sig")
    except OSError as error:
        raise SettingsError(f"{path} cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SettingsError(f"{path} is not UTF-8 text") from None
    return text.removesuffix("\r\n" if text.endswith("\r\n") else "\n")
