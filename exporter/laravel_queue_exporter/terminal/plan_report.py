"""The output of `plan`. It is plain text, because most of it is meant to be pasted."""

import json
from collections.abc import Iterator
from dataclasses import asdict

from laravel_queue_exporter.laravel.capacity import TARGET_UTILISATION, Plan, ProposedLadder, Workload
from laravel_queue_exporter.model.quantities import counted, duration

_MINUTE = 60


def plan_json(plan: Plan) -> str:
    answers = asdict(plan)
    answers |= answers.pop("ladder") or {}
    return json.dumps({name: value for name, value in answers.items() if value is not None}, indent=2)


def plan_text(workload: Workload, plan: Plan) -> str:
    sections = ["\n".join(_worker_counts(workload, plan))]
    if plan.ladder:
        sections.append(_ladder(workload, plan.ladder))
    sections.extend(_config(plan.ladder, plan.workers_with_headroom))
    return "\n\n".join(filter(None, sections))


def _worker_counts(workload: Workload, plan: Plan) -> Iterator[str]:
    if not workload.job_seconds:
        return
    each = f"{_run_time(workload.job_seconds)} each"
    if plan.workers_needed and plan.workers_with_headroom:
        load = f"{counted(workload.jobs_per_hour or 0, 'job')} an hour at {each}"
        yield f"{load}: {counted(plan.workers_needed, 'worker')} before headroom."
        yield f"Run {plan.workers_with_headroom:,} to stay at or under {TARGET_UTILISATION:.0%} busy."
    if workload.workers and plan.jobs_per_hour is not None:
        cleared = counted(plan.jobs_per_hour, "job") if plan.jobs_per_hour else "less than 1 job"
        yield f"{counted(workload.workers, 'worker')} can clear {cleared} an hour at {each}."
        if workload.jobs_per_hour and workload.jobs_per_hour > plan.jobs_per_hour:
            growth = counted(workload.jobs_per_hour - plan.jobs_per_hour, "job")
            yield f"That is too few: the backlog grows by {growth} an hour."
        elif plan.utilisation:
            yield f"The workers are busy {plan.utilisation:.0%} of the time."


def _ladder(workload: Workload, ladder: ProposedLadder) -> str:
    return (
        f"Timers for a longest run of {_run_time(workload.longest_job or 0)}:\n"
        f"  job timeout {ladder.timeout} < Horizon timeout {ladder.horizon_timeout}"
        f" < retry_after {ladder.retry_after}\n"
        f"  stop wait {ladder.stop_wait}, so that a deploy lets the job finish"
    )


def _run_time(seconds: float) -> str:
    """Keeps the fraction of a short run time, which `duration` would drop."""
    return f"{seconds:.10g}s" if seconds < _MINUTE else duration(seconds)


def _config(ladder: ProposedLadder | None, workers: int | None) -> Iterator[str]:
    supervisor = [f"numprocs={workers}", "process_name=%(program_name)s_%(process_num)02d"] if workers else []
    horizon = [f"'maxProcesses' => {workers},"] if workers else []
    if ladder:
        yield f"// The job class\npublic $timeout = {ladder.timeout};"
        yield f"// config/queue.php, in the job's connection\n'retry_after' => {ladder.retry_after},"
        horizon.append(f"'timeout' => {ladder.horizon_timeout},")
        supervisor.append(f"stopwaitsecs={ladder.stop_wait}")
    if horizon:
        yield "\n".join(["; Supervisor, in the program that runs queue:work", *supervisor])
        yield "\n".join(["// With Horizon: config/horizon.php, in the supervisor", *horizon])
    if ladder:
        yield f"; With Horizon: Supervisor, in the program that runs Horizon\nstopwaitsecs={ladder.stop_wait}"
