"""Follows each program to the Artisan commands that it runs, and builds workers from them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from posixpath import basename, isabs

from laravel_queue_exporter.app_folder.files import AppFiles
from laravel_queue_exporter.app_folder.workers.artisan import (
    HORIZON,
    PRUNE_FAILED,
    ArtisanCall,
    call_in,
    folder_at,
)
from laravel_queue_exporter.app_folder.workers.catalogue import Catalogue, reporting
from laravel_queue_exporter.app_folder.workers.flags import queue_worker
from laravel_queue_exporter.app_folder.workers.horizon import UNKNOWN_LAUNCH, horizon_workers
from laravel_queue_exporter.app_folder.workers.program import Program, WorkerFile
from laravel_queue_exporter.app_folder.workers.shell import ShellCommand, commands_in
from laravel_queue_exporter.app_folder.workers.variables import starts_marked, unknown
from laravel_queue_exporter.model.app_config import AppConfig, FileProblem
from laravel_queue_exporter.model.app_workers import Worker
from laravel_queue_exporter.model.facts import Known, Place, Unknown, value_of

_WORKER_NAME = re.compile(r"queue|worker|horizon", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Start:
    """An Artisan command, and the program that leads to it."""

    call: ArtisanCall
    program: Program

    @property
    def is_outside_the_app(self) -> bool:
        return isabs(self.program.file.name)


def starts_in(catalogue: Catalogue, scheduled: Iterable[Program], files: AppFiles) -> list[Start]:
    """A command is listed under its Dockerfile or script only if no other program is known to run it."""
    starts: list[Start] = []
    layers = (
        [*catalogue.managed_programs(), *scheduled],
        catalogue.image_programs(),
        catalogue.script_programs(),
    )
    for programs in layers:
        reached = {start.call.place for start in starts}
        for program in programs:
            with reporting(files):
                for call in _calls_of(program, catalogue.scripts, files):
                    if call.place not in reached:
                        starts.append(Start(call, program))  # noqa: PERF401 - keeps the calls before an error
    return starts


def workers_of(starts: Sequence[Start], config: AppConfig) -> tuple[Worker, ...]:
    workers: list[Worker] = []
    for start in starts:
        call, program = start.call, start.program
        if call.command == PRUNE_FAILED or value_of(program.processes) == 0:
            continue
        if program.launch.deployment.manager in {"script", "s6"}:
            program = replace(program, launch=replace(program.launch, place=call.place))
        if call.command != HORIZON:
            workers.append(queue_worker(call, program, config))
        elif config.horizon:
            workers += horizon_workers(config.horizon, program.launch, call)
    if config.horizon and all(start.call.command != HORIZON for start in starts):
        workers += horizon_workers(config.horizon, UNKNOWN_LAUNCH)
    return tuple(dict.fromkeys(workers))


def horizon_not_installed(starts: Sequence[Start], config: AppConfig, files: AppFiles) -> list[Unknown]:
    """Common entry points mention Horizon in any app, so the app's own files count only with its config."""
    places = tuple(
        start.call.place
        for start in starts
        if start.call.command == HORIZON
        and not config.horizon
        and (start.is_outside_the_app or files.read("config/horizon.php"))
    )
    why = "`artisan horizon` is run, but Composer does not list laravel/horizon as a production package"
    return [Unknown(why, places)] if places else []


def prunes_failed_jobs(starts: Sequence[Start]) -> Known[bool]:
    places = tuple(start.call.place for start in starts if start.call.command == PRUNE_FAILED)
    return Known(bool(places), places)


def _calls_of(program: Program, scripts: Sequence[WorkerFile], files: AppFiles) -> Iterator[ArtisanCall]:
    is_script = program.file in scripts
    commands = commands_in(program.command, program.launch.place, program.variables)
    for command, directory in _with_directories(commands, folder_at(program.directory, None)):
        if call := call_in(command.words, program.file, command.place, directory):
            yield call
        elif not is_script:
            yield from _calls_through_script(command, scripts, directory)
            if (
                len(command.words) == 1
                and starts_marked(command.words[0])
                and _WORKER_NAME.search(program.name)
            ):
                why = unknown("may start a worker, but its command", command.words[0], command.place).why
                files.report(FileProblem(command.place, why))


def _with_directories(
    commands: Iterable[ShellCommand], directory: str | None
) -> Iterator[tuple[ShellCommand, str | None]]:
    for command in commands:
        if command.words[0] == "cd":
            directory = folder_at(command.words[-1], directory) if command.words[1:] else None
        else:
            yield command, directory


def _calls_through_script(
    command: ShellCommand, scripts: Sequence[WorkerFile], directory: str | None
) -> Iterator[ArtisanCall]:
    """Skips conditional commands, because a shared entry point picks each service's role in an `if`."""
    for index, word in enumerate(command.words):
        if script := _script_named(word, scripts):
            arguments = command.words[index + 1 :]
            variables = {**command.variables, **dict.fromkeys("@*", " ".join(arguments))}
            variables |= {str(number): argument for number, argument in enumerate(arguments, 1)}
            text = script.text.replace('"$@"', "$@")
            commands = commands_in(text, Place(script.name, 1), variables)
            for inner, within in _with_directories(commands, directory):
                if not inner.conditional and (call := call_in(inner.words, script, inner.place, within)):
                    yield call


def _script_named(word: str, scripts: Sequence[WorkerFile]) -> WorkerFile | None:
    """Matches by file name first, because an image keeps a script in another folder than the app does."""
    named = [script for script in scripts if script.path.name == basename(word) and re.search(r"[./]", word)]
    if len(named) > 1:
        named = [script for script in named if f"/{word}".endswith(f"/{script.name}")]
    return named[0] if len(named) == 1 else None
