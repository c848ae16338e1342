"""Follows each program to the Artisan commands that it runs, and makes workers of them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from posixpath import basename

from laravel_queue_exporter.app_folder.files import AppFiles
from laravel_queue_exporter.app_folder.workers.artisan import HORIZON, PRUNE_FAILED, ArtisanCall, call_in
from laravel_queue_exporter.app_folder.workers.catalogue import Catalogue, reporting
from laravel_queue_exporter.app_folder.workers.flags import queue_worker
from laravel_queue_exporter.app_folder.workers.horizon import UNSEEN_LAUNCH, horizon_workers
from laravel_queue_exporter.app_folder.workers.program import Program, WorkerFile
from laravel_queue_exporter.app_folder.workers.shell import ShellCommand, commands_in
from laravel_queue_exporter.app_folder.workers.variables import starts_marked, unknown
from laravel_queue_exporter.model.app_config import AppConfig, FileProblem
from laravel_queue_exporter.model.app_workers import Worker
from laravel_queue_exporter.model.facts import Known, Place

_WORKER_NAME = re.compile(r"queue|worker|horizon", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Start:
    """An Artisan command, and the program that leads to it."""

    call: ArtisanCall
    program: Program


def starts_in(catalogue: Catalogue, scheduled: Iterable[Program], files: AppFiles) -> list[Start]:
    """A Dockerfile or a script counts by itself only for the commands that nothing else is seen to reach."""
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
                        starts.append(Start(call, program))  # noqa: PERF401 - those before a fault are kept
    return starts


def workers_of(starts: Sequence[Start], config: AppConfig) -> tuple[Worker, ...]:
    workers: list[Worker] = []
    for start in starts:
        call, program = start.call, start.program
        if call.command == PRUNE_FAILED or getattr(program.processes, "value", None) == 0:
            continue
        if program.launch.deployment.manager in {"script", "s6"}:
            program = replace(program, launch=replace(program.launch, place=call.place))
        if call.command != HORIZON:
            workers.append(queue_worker(call, program, config))
        elif config.horizon:
            workers += horizon_workers(config.horizon, program.launch, call)
    if config.horizon and all(start.call.command != HORIZON for start in starts):
        workers += horizon_workers(config.horizon, UNSEEN_LAUNCH)
    return tuple(dict.fromkeys(workers))


def prunes_failed_jobs(starts: Sequence[Start]) -> Known[bool]:
    places = tuple(start.call.place for start in starts if start.call.command == PRUNE_FAILED)
    return Known(bool(places), places)


def _calls_of(program: Program, scripts: Sequence[WorkerFile], files: AppFiles) -> Iterator[ArtisanCall]:
    is_script = program.file in scripts
    for command in commands_in(program.command, program.launch.place, program.variables):
        if call := call_in(command.words, program.file, command.place):
            yield call
        elif not is_script:
            yield from _calls_through_script(command, scripts)
            if (
                len(command.words) == 1
                and starts_marked(command.words[0])
                and _WORKER_NAME.search(program.name)
            ):
                why = unknown("may start a worker, but its command", command.words[0], command.place).why
                files.report(FileProblem(command.place, why))


def _calls_through_script(command: ShellCommand, scripts: Sequence[WorkerFile]) -> Iterator[ArtisanCall]:
    """A shared entry point that picks a role in an `if` is not taken for every service's worker."""
    for index, word in enumerate(command.words):
        if script := _script_named(word, scripts):
            arguments = command.words[index + 1 :]
            variables = {**command.variables, **dict.fromkeys("@*", " ".join(arguments))}
            variables |= {str(number): argument for number, argument in enumerate(arguments, 1)}
            text = script.text.replace('"$@"', "$@")
            for inner in commands_in(text, Place(script.name, 1), variables):
                if not inner.conditional and (call := call_in(inner.words, script, inner.place)):
                    yield call


def _script_named(word: str, scripts: Sequence[WorkerFile]) -> WorkerFile | None:
    """An image holds a script under another folder, so its name decides where its path does not."""
    named = [script for script in scripts if script.path.name == basename(word) and re.search(r"[./]", word)]
    if len(named) > 1:
        named = [script for script in named if f"/{word}".endswith(f"/{script.name}")]
    return named[0] if len(named) == 1 else None
