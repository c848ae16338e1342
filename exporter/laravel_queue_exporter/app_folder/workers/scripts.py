"""Reads Procfiles, crontabs and shell scripts."""

import math
import re
from collections.abc import Iterator

from laravel_queue_exporter.app_folder.workers.cron import period_of
from laravel_queue_exporter.app_folder.workers.program import NO_STOP_WAIT, ONE_PROCESS, Program, WorkerFile
from laravel_queue_exporter.model.app_workers import Deployment, Launch
from laravel_queue_exporter.model.facts import Known, Place, Unknown

# Heroku and Dokku both wait this long.
PROCFILE_STOP_WAIT = Known(30.0)

_PROCESS_TYPE = re.compile(r"\s*([\w-]+)\s*:\s*(.+)")
_CRON_JOB = re.compile(r"\s*(@\w+|[\d*]\S*(?:\s+\S+){4})\s+(.+)")


def procfile_programs(file: WorkerFile) -> Iterator[Program]:
    for found, place in _matching_lines(_PROCESS_TYPE, file):
        launch = Launch(
            deployment=Deployment("procfile", file.name),
            place=place,
            stop_wait=PROCFILE_STOP_WAIT,
            stop_wait_setting=None,
        )
        processes = Unknown("the platform decides the number of processes", (place,))
        yield Program(name=found[1], file=file, command=found[2], launch=launch, processes=processes)


def crontab_programs(file: WorkerFile) -> Iterator[Program]:
    for found, place in _matching_lines(_CRON_JOB, file):
        yield scheduled_program(file, place, found[2], 0 if found[1] == "@reboot" else period_of(found[1]))


def scheduled_program(file: WorkerFile, place: Place, command: str, period: int) -> Program:
    """Neither cron nor Laravel's scheduler ever stops what it has started."""
    launch = Launch(
        deployment=Deployment("scheduler", file.name),
        place=place,
        stop_wait=Known(math.inf),
        stop_wait_setting=None,
        period=period,
    )
    processes = Unknown("scheduled runs may overlap", (place,))
    return Program(name="schedule", file=file, command=command, launch=launch, processes=processes)


def script_program(file: WorkerFile) -> Program:
    """For a script that nothing is known to run. s6 keeps each service's `run` in its own folder."""
    is_s6 = file.path.name == "run"
    start = file.place(1)
    launch = Launch(
        deployment=Deployment("s6", file.name.rpartition(f"/{file.path.parent.name}/")[0] or ".")
        if is_s6
        else file.deployment("script"),
        place=start,
        stop_wait=Unknown(NO_STOP_WAIT, (start,)),
        stop_wait_setting=None,
    )
    return Program(
        name=file.path.parent.name if is_s6 else file.path.name,
        file=file,
        command=file.text,
        launch=launch,
        processes=ONE_PROCESS if is_s6 else Unknown("a script can be run any number of times", (start,)),
    )


def _matching_lines(pattern: re.Pattern[str], file: WorkerFile) -> Iterator[tuple[re.Match[str], Place]]:
    for number, line in enumerate(file.lines, 1):
        if found := pattern.fullmatch(line):
            yield found, file.place(number)
