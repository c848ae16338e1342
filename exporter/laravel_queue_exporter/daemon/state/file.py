"""Keeps a versioned document across restarts. A fault here never stops the monitoring."""

import logging
import os
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

log = logging.getLogger(__name__)

T = TypeVar("T")


class _Versioned(msgspec.Struct):
    version: int


class StateFile(Generic[T]):
    """One JSON file in the state folder, or nothing if there is no folder."""

    def __init__(self, folder: Path | None, name: str, kind: type[T], version: int) -> None:
        self._path = folder and folder / name
        self._kind = kind
        self._version = version
        self._written: bytes | None = None
        self._failing = False

    def load(self) -> T:
        if self._path is None:
            return self._kind()
        try:
            stored = self._path.read_bytes()
            version = msgspec.json.decode(stored, type=_Versioned).version
            if version == self._version:
                return msgspec.json.decode(stored, type=self._kind)
            self._move_away(self._path, f"has format {version}, and this release reads {self._version}")
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as error:
            log.warning("The state file %s cannot be read: %s", self._path, error.strerror)
        except (ValueError, RecursionError) as error:
            self._move_away(self._path, f"is damaged ({error})")
        return self._kind()

    def save(self, document: T) -> None:
        if self._path is None or (encoded := msgspec.json.encode(document)) == self._written:
            return
        draft = self._path.with_suffix(".tmp")
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with draft.open("wb") as file:
                file.write(encoded)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._path)
        except OSError as error:
            if not self._failing:
                log.warning(
                    "State cannot be saved in %s: %s. Monitoring continues.",
                    self._path.parent,
                    error.strerror,
                )
            self._failing = True
        else:
            self._written, self._failing = encoded, False

    def _move_away(self, path: Path, why: str) -> None:
        kept = path.with_suffix(".set-aside")
        try:
            path.replace(kept)
        except OSError as error:
            log.warning("The state file %s %s, and cannot be moved: %s", path, why, error.strerror)
        else:
            log.warning(
                "The state file %s %s. It was renamed to %s, and monitoring starts with no saved state.",
                path,
                why,
                kept.name,
            )
