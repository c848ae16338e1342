"""The `plan` command."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import click

from laravel_queue_exporter.cli.options import format_option, option, origin_of
from laravel_queue_exporter.model.errors import SettingsError

if TYPE_CHECKING:
    from laravel_queue_exporter.laravel.capacity import Workload

Number = TypeVar("Number", int, float)

_MAX_JOBS_PER_HOUR = 1_000_000_000
_MAX_WORKERS = 100_000
_MIN_JOB_SECONDS = 0.001
_MAX_JOB_SECONDS = 7 * 24 * 3600


@click.command()
@option("--jobs-per-hour", metavar="N", help="Jobs dispatched in the busiest hour.")
@option("--job-seconds", metavar="S", help="Mean run time of a job: 1.5, 200ms, 2m.")
@option("--workers", metavar="N", help="Worker processes that you run.")
@option("--longest-job", metavar="S", help="Longest healthy run: 1500, 25m.")
@format_option
@click.pass_context
def plan(context: click.Context, /, form: str, **_: object) -> None:
    """Calculate how many workers a load needs, and safe timers.

    Give --job-seconds with --jobs-per-hour or --workers to size the workers.
    Give --longest-job to get the timers.
    """
    from laravel_queue_exporter.laravel.capacity import make_plan
    from laravel_queue_exporter.terminal.plan_report import plan_json, plan_text

    workload = _workload(context)
    answers = make_plan(workload)
    click.echo(plan_json(answers) if form == "json" else plan_text(workload, answers))


def _workload(context: click.Context) -> "Workload":
    from laravel_queue_exporter.laravel.capacity import Workload

    given = Workload(
        jobs_per_hour=_read(context, "jobs_per_hour", lambda text: _count(text, _MAX_JOBS_PER_HOUR)),
        job_seconds=_read(context, "job_seconds", _seconds),
        workers=_read(context, "workers", lambda text: _count(text, _MAX_WORKERS)),
        longest_job=_read(context, "longest_job", _seconds),
    )
    counts_given = given.jobs_per_hour or given.workers
    if counts_given and not given.job_seconds:
        raise click.UsageError("Sizing the workers needs --job-seconds, the mean run time of a job.")
    if not counts_given and not given.longest_job:
        raise click.UsageError("Give --job-seconds with --jobs-per-hour or --workers, or give --longest-job.")
    if given.job_seconds and given.longest_job and given.longest_job < given.job_seconds:
        raise click.UsageError("--longest-job cannot be shorter than --job-seconds, which is the mean.")
    return given


def _read(context: click.Context, name: str, parse: Callable[[str], Number]) -> Number | None:
    text = context.params[name]
    try:
        return None if text is None else parse(text.strip())
    except SettingsError as error:
        raise SettingsError(f"{origin_of(context, name)}: {error}") from None


def _count(text: str, maximum: int) -> int:
    written_whole = re.fullmatch(r"[0-9]{1,12}|[0-9]{1,3}([,_ ][0-9]{3}){1,3}", text)
    count = int(re.sub(r"[,_ ]", "", text)) if written_whole else 0
    if not 1 <= count <= maximum:
        raise SettingsError(f"must be a whole number from 1 to {maximum:,}")
    return count


def _seconds(text: str) -> float:
    from laravel_queue_exporter.settings.values import parse_duration

    seconds = parse_duration(text)
    if not _MIN_JOB_SECONDS <= seconds <= _MAX_JOB_SECONDS:
        raise SettingsError("must be between 1ms and 168h (one week)")
    return seconds
