"""The one way to read and walk an app's files, within stated limits."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from laravel_queue_exporter.model.app_config import FileProblem
from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.model.facts import Place

MAX_FILE_BYTES = 2 * 1024 * 1024
MAX_WALK_ENTRIES = 200_000
MAX_FOLDER_DEPTH = 32
NEVER_ENTERED = frozenset({"vendor", "node_modules", "storage", ".git"})


class AppFiles:
    """One app's folder. It records which files were requested, and which could not be read.

    A relative path starts at the folder.
    """

    def __init__(self, folder: Path) -> None:
        # Resolved once, so that a deploy that swaps a symlink cannot mix two releases.
        self.folder = Path(os.path.realpath(folder))
        if not os.path.isdir(self.folder):  # noqa: PTH112 - Path.is_dir raises when access is denied
            raise SettingsError(f"{folder} is not a folder that this user can read")
        self._consulted: dict[Path, None] = {}
        self._problems: dict[FileProblem, None] = {}

    @property
    def consulted(self) -> tuple[Path, ...]:
        """Every file that was read or looked for."""
        return tuple(self._consulted)

    @property
    def problems(self) -> tuple[FileProblem, ...]:
        return tuple(self._problems)

    def name(self, path: Path | str) -> str:
        """The path as it is shown: relative if it is inside the folder."""
        return os.path.normpath(self.folder / path).removeprefix(f"{self.folder}{os.sep}")

    def place(self, path: Path | str, line: int = 1) -> Place:
        return Place(self.name(path), line)

    def report(self, problem: FileProblem) -> None:
        self._problems[problem] = None

    def problem_with(self, path: Path | str) -> FileProblem | None:
        """Why a file could not be read. None if it was read or is absent."""
        name = self.name(path)
        return next((problem for problem in self._problems if problem.place.file == name), None)

    def read(self, path: Path | str) -> bytes | None:
        """Returns None if the file is absent or unreadable. An unreadable file is listed in `problems`."""
        path = self.folder / path
        self._consulted[path] = None
        try:
            # Opening a named pipe would block forever.
            if not stat.S_ISREG(path.stat().st_mode):
                self._note(path, "is not a regular file")
                return None
            with path.open("rb") as file:
                content = file.read(MAX_FILE_BYTES + 1)
        except (FileNotFoundError, NotADirectoryError, ValueError):
            if os.path.islink(path):  # noqa: PTH114 - Path.is_symlink raises on a bad name
                self._note(path, "is a symlink to a file that does not exist")
            return None
        except OSError as error:
            self._note(path, f"cannot be read: {error.strerror}")
            return None
        if len(content) > MAX_FILE_BYTES:
            self._note(path, f"is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB")
            return None
        return content

    def read_text(self, path: Path | str) -> str | None:
        content = self.read(path)
        return None if content is None else content.decode("utf-8-sig", errors="replace")

    def walk(self, start: Path | str = "") -> Iterator[Path]:
        """The absolute path of each file under `start`, in a stable order. No folder is entered twice."""
        root = self.folder / start
        seen = {Path(os.path.realpath(root))}
        pending = [(root, 0)]
        left = MAX_WALK_ENTRIES
        while pending:
            folder, depth = pending.pop()
            entries = self._entries(folder)
            left -= len(entries)
            if left < 0:
                self._note(root, f"has more than the limit of {MAX_WALK_ENTRIES:,} files; the rest is unread")
                return
            below = []
            for entry in entries:
                path = folder / entry.name
                if not (os.path.isdir(path) if entry.is_symlink() else entry.is_dir()):  # noqa: PTH112
                    yield path
                elif self._may_enter(entry, root, seen):
                    below.append((path, depth + 1))
            if below and depth >= MAX_FOLDER_DEPTH:
                self._note(folder, f"has folders deeper than the limit of {MAX_FOLDER_DEPTH}")
            else:
                pending.extend(reversed(below))

    def _entries(self, folder: Path) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(folder) as entries:
                return sorted(entries, key=lambda entry: entry.name)
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            self._note(folder, f"cannot be listed: {error.strerror}")
            return []

    @staticmethod
    def _may_enter(entry: os.DirEntry[str], root: Path, seen: set[Path]) -> bool:
        if entry.name in NEVER_ENTERED:
            return False
        if not entry.is_symlink():
            return True
        # A folder inside the root is walked under its own name, and one above it holds other releases.
        target = Path(os.path.realpath(entry.path))
        if any(target.is_relative_to(other) or other.is_relative_to(target) for other in seen):
            return False
        seen.add(target)
        return NEVER_ENTERED.isdisjoint(set(target.parts) - set(root.parts))

    def _note(self, path: Path, why: str) -> None:
        self.report(FileProblem(self.place(path), why))
