"""Picks the files that may define a production worker, by their path and a quick search of their text."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal

from laravel_queue_exporter.app_folder.files import AppFiles
from laravel_queue_exporter.app_folder.workers.program import WorkerFile
from laravel_queue_exporter.model.app_config import FileProblem
from laravel_queue_exporter.model.errors import SettingsError

Format = Literal["supervisor", "systemd", "drop-in", "procfile", "crontab", "dockerfile", "yaml", "script"]

MAX_WORKER_FILE_CHARACTERS = 256 * 1024
MENTIONS_WORKER = re.compile(r"queue:(work|listen|prune-failed)|\bhorizon\b")

# In the name of a Supervisor or systemd file, these words say what the worker does, as in docs-worker.conf.
_WORKER_TOPICS = {"doc", "docs", "documentation", "workflows", "fixtures", "snapshots", "seeders", "stubs"}
_MANAGER_FOLDERS = {"supervisor", "supervisord", "systemd", "conf"}
_NOT_PRODUCTION = {
    *_WORKER_TOPICS,
    *("dev", "develop", "development", "devcontainer", "local", "sail", "ddev", "lando", "gitpod"),
    *("test", "tests", "testing", "e2e", "ci", "circleci", "example", "examples", "sample", "samples"),
}
_TEMPLATE_SUFFIX = re.compile(r"\.(j2|tpl|tmpl|template|dist)$")
_FORMATS_BY_NAME: dict[Format, re.Pattern[str]] = {
    "yaml": re.compile(r".*\.ya?ml"),
    "systemd": re.compile(r".*\.service"),
    "supervisor": re.compile(r".*\.(conf|ini)"),
    "script": re.compile(r".*\.(sh|bash)"),
    "dockerfile": re.compile(r"(docker|container)file(?!.*ignore$).*|.*\.dockerfile"),
    "procfile": re.compile(r"procfile.*"),
    "crontab": re.compile(r"crontab.*|.*\.cron"),
}
_SHEBANG = re.compile(r"#!.*(sh|execlineb)\b")
_SUPERVISOR_PROGRAM = re.compile(r"^[ \t]*\[program:", re.MULTILINE)
_CRON_LINE = re.compile(r"^[ \t]*([\d*/,-]+[ \t]+){5}\S", re.MULTILINE)


def worker_files(
    files: AppFiles, app_paths: Iterable[Path], worker_paths: Sequence[Path]
) -> Iterator[tuple[Format, WorkerFile]]:
    """A file that the user gives, or that is directly in a folder that they give, may have any name."""
    chosen = dict.fromkeys(_in_production(app_paths, files.folder), False)
    for given in worker_paths:
        if given.is_dir():
            chosen = dict.fromkeys(_in_production(files.walk(given), given, is_given=True), False) | chosen
        else:
            chosen[given] = True
    # Two paths can lead to one file, as when Supervisor's conf.d links to a file in the app.
    seen: set[str] = set()
    for path, is_named in chosen.items():
        target = os.path.realpath(path)
        if target not in seen and (is_named or _is_worth_opening(path)) and (text := files.read_text(path)):
            seen.add(target)
            file = WorkerFile(path, files.name(path), re.sub(r"\r\n?", "\n", text).replace("\xa0", " "))
            if (found := _format_of(file, is_named=is_named)) and _is_within_limit(file, files):
                yield found, file


def checked_paths(worker_paths: Iterable[Path]) -> list[Path]:
    """The paths made absolute from the current folder, as a shell user expects."""
    try:
        return [Path(path).resolve(strict=True) for path in worker_paths]
    except (OSError, RuntimeError) as error:
        cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else str(error)
        raise SettingsError(f"a path given for workers cannot be read: {cause}") from None


def _in_production(paths: Iterable[Path], root: Path, *, is_given: bool = False) -> Iterator[Path]:
    for path in paths:
        if "." not in path.name or _format_by_name(path):
            relative = str(path).removeprefix(str(root)).lower().replace("usr/local/", "")
            is_chosen = is_given and path.parent == root
            may_be_live = is_chosen or _NOT_PRODUCTION.isdisjoint(_path_words(relative))
            if may_be_live and "compose.override." not in relative:
                yield path


def _path_words(relative: str) -> set[str]:
    folder, _, name = relative.rpartition("/")
    of_folder, of_name = (set(re.split(r"[^a-z0-9]+", part)) for part in (folder, name))
    return of_folder | (of_name - _WORKER_TOPICS if of_folder & _MANAGER_FOLDERS else of_name)


def _is_worth_opening(path: Path) -> bool:
    """Skips binaries, sockets and broken links without a report, unless the name shows a known format."""
    try:
        return bool(_format_by_name(path)) or 0 < path.stat().st_size <= MAX_WORKER_FILE_CHARACTERS
    except OSError:
        return False


def _format_by_name(path: Path) -> Format | None:
    name = _TEMPLATE_SUFFIX.sub("", path.name.lower())
    return next((found for found, pattern in _FORMATS_BY_NAME.items() if pattern.fullmatch(name)), None)


def _format_of(file: WorkerFile, *, is_named: bool) -> Format | None:
    by_name = _format_by_name(file.path)
    if file.path.parent.name.endswith(".service.d"):
        return "drop-in"
    if by_name not in {None, "supervisor"}:
        return by_name
    if _SHEBANG.match(file.text):
        return "script"
    if _SUPERVISOR_PROGRAM.search(file.text):
        return "supervisor"
    if by_name is None and _CRON_LINE.search(file.text):
        return "crontab"
    return ("systemd" if "[Service]" in file.text else "script") if is_named else None


def _is_within_limit(file: WorkerFile, files: AppFiles) -> bool:
    too_large = len(file.text) > MAX_WORKER_FILE_CHARACTERS
    if too_large and MENTIONS_WORKER.search(file.text):
        why = f"is larger than the limit of {MAX_WORKER_FILE_CHARACTERS // 1024} KiB for a worker file"
        files.report(FileProblem(file.place(1), why))
    return not too_large
