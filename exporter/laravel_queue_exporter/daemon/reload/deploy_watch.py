"""Tells by `stat` alone when the files that an app's settings were read from have changed, and settled."""

import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from laravel_queue_exporter.audit.waivers import IGNORE_FILE
from laravel_queue_exporter.model.settings import AppFolder

_SETTLE_SECONDS = 2
# A deploy that copies in place has files missing or empty for a while.
_VANISHED_SECONDS = 60
_CLEARED_ON_PURPOSE = ("bootstrap/cache/config.php", IGNORE_FILE)


class _Stamp(NamedTuple):
    inode: int
    size: int
    changed_at: float


_Stamps = dict[Path, _Stamp | Path | None]


class DeployWatch:
    """The folders of all applications."""

    def __init__(self) -> None:
        self._folders: list[AppFolder] = []
        self._files: set[Path] = set()
        self._loaded: _Stamps = {}  # As the running settings were read.
        self._tried: _Stamps = {}
        self._last: _Stamps = {}
        self._still_since = 0.0

    def follow(self, folders: Iterable[AppFolder]) -> None:
        """Starts again from these readings."""
        self._folders = list(folders)
        paths = {folder.path for folder in self._folders}
        # A file whose last worker was taken out may be given one again.
        self._files = {file for file in self._files if not paths.isdisjoint(file.parents)}
        self._files |= {file for one in self._folders for file in (*one.files, one.path / IGNORE_FILE)}
        self._loaded = self._tried = self._last = self._stamps()
        if any(map(self._changed_while_read, self._folders)):
            self._tried = {}

    def is_due(self, now: float) -> bool:
        """True once for each change, so that files that are refused are not read again and again."""
        if (stamps := self._stamps()) != self._last:
            self._last, self._still_since = stamps, now
        settle_seconds = _VANISHED_SECONDS if any(map(self._vanished, self._files)) else _SETTLE_SECONDS
        if stamps == self._tried or now - self._still_since < settle_seconds:
            return False
        self._tried = stamps
        return True

    def _stamps(self) -> _Stamps:
        stamps: _Stamps = {file: _stamp(file) for file in self._files}
        return stamps | {folder.path: Path(os.path.realpath(folder.path)) for folder in self._folders}

    def _vanished(self, file: Path) -> bool:
        before, after = self._loaded[file], self._last[file]
        had_text = isinstance(before, _Stamp) and before.size > 0
        has_text = isinstance(after, _Stamp) and after.size > 0
        return had_text and not has_text and not str(file).endswith(_CLEARED_ON_PURPOSE)

    def _changed_while_read(self, folder: AppFolder) -> bool:
        stamps = (stamp for file in folder.files if isinstance(stamp := self._loaded[file], _Stamp))
        return self._loaded[folder.path] != folder.facts.config.folder or any(
            folder.read_at <= stamp.changed_at <= time.time() for stamp in stamps
        )


def _stamp(file: Path) -> _Stamp | None:
    try:
        status = file.stat()
    except (OSError, ValueError):
        return None
    # Unlike the modification time, this one cannot be set by rsync or tar.
    return _Stamp(status.st_ino, status.st_size, status.st_ctime)
