"""Each Horizon's processes and queues, and the jobs that its records prove went wrong."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from laravel_queue_exporter.model.horizon import HorizonQueueView, HorizonView, MasterView, SupervisorView
from laravel_queue_exporter.model.quantities import UNKNOWN, counted, duration
from laravel_queue_exporter.model.snapshot import Snapshot
from laravel_queue_exporter.terminal.layout import Paragraph, Table, heading, listed, phrase, remark, words

_SHOWN = 10
_NOTABLE_SECONDS = 5
_STYLES = {"running": "", "paused": "yellow"}
_PROOFS = {
    "double_run": "Ran twice:",
    "failed_but_finished": "Recorded as failed, but finished. Do not retry:",
}


def horizon_section(snapshot: Snapshot) -> Iterator[RenderableType]:
    for view in snapshot.horizon:
        state = "up with no supervisors" if view.state == "no_supervisors" else view.state
        since = f" for {duration(view.down_seconds)}" if view.down_seconds > 1 else ""
        yield heading(f"Horizon of {view.application}", f"{state}{since}, prefix '{view.prefix}'")
        yield from map(_master, view.masters)
        if view.supervisors:
            header = ("SUPERVISOR", "STATE", "BALANCE", "WORKERS", "TIMEOUT", "TRIES")
            yield Table(header, list(map(_supervisor, view.supervisors)))
        yield from _queues(view, watched=snapshot.watched_seconds is not None)
        yield from _proofs(view)


def _master(master: MasterView) -> Paragraph:
    facts = [master.state.replace("_", " ")]
    if master.environment:
        facts.append(f"environment {master.environment}")
    if (age := master.heartbeat_age_seconds or 0) >= _NOTABLE_SECONDS:
        facts.append(f"last heartbeat {duration(age)} ago")
    if abs(skew := master.clock_skew_seconds or 0) >= _NOTABLE_SECONDS:
        facts.append(f"clock {duration(abs(skew))} {'ahead of' if skew > 0 else 'behind'} Redis")
    return Paragraph(
        [phrase(f"Master {master.name}:"), *listed(facts, _STYLES.get(master.state, "red"))], hang=2
    )


def _supervisor(supervisor: SupervisorView) -> list[Text]:
    pool = next(iter(supervisor.pools), None)
    return [
        phrase(f"{supervisor.master}:{supervisor.name}"),
        phrase(supervisor.state, _STYLES.get(supervisor.state, "red")),
        phrase(supervisor.balance or UNKNOWN),
        phrase(_workers(supervisor.workers, supervisor.max_workers)),
        phrase(_limit(pool.timeout if pool else None, "s")),
        phrase(_limit(pool.tries if pool else None)),
    ]


def _queues(view: HorizonView, *, watched: bool) -> Iterator[RenderableType]:
    busiest = sorted(
        (queue for queue in view.queues if queue.workers or queue.completed.jobs),
        key=lambda queue: (-queue.completed.jobs, -(queue.workers or 0)),
    )
    if busiest:
        columns = 4 if watched else 2
        header = ("QUEUE", "WORKERS", "DONE SINCE START", "MEAN RUN")
        yield Table(header[:columns], [_queue(queue)[:columns] for queue in busiest[:_SHOWN]])
    if len(busiest) > _SHOWN:
        yield remark(f"{counted(len(busiest) - _SHOWN, 'more queue')}, not shown.")
    if unserved := [queue.queue for queue in view.queues if queue.unserved_jobs]:
        yield Paragraph(
            [*words("Jobs are waiting, but no supervisor serves:", "yellow"), *listed(unserved[:_SHOWN])],
            hang=2,
        )


def _queue(queue: HorizonQueueView) -> list[Text]:
    done = queue.completed
    return [
        phrase(f"{queue.connection}/{queue.queue}"),
        phrase(_workers(queue.workers, queue.max_workers)),
        phrase(f"{done.jobs:,}"),
        phrase(duration(done.seconds / done.jobs, decimals=2) if done.jobs else UNKNOWN),
    ]


def _proofs(view: HorizonView) -> Iterator[RenderableType]:
    for kind, title in _PROOFS.items():
        if proofs := [proof for proof in view.proofs if proof.kind == kind]:
            yield Paragraph(words(title, "red"))
        for proof in proofs[:_SHOWN]:
            yield Paragraph(
                [phrase(proof.uuid), phrase(proof.job_class), phrase(f"on {proof.queue}")], indent=4
            )
        if len(proofs) > _SHOWN:
            yield remark(f"{counted(len(proofs) - _SHOWN, 'more job')}. Use --format json to see all.")


def _workers(current: int | None, maximum: int | None) -> str:
    return (UNKNOWN if current is None else str(current)) + ("" if maximum is None else f" of {maximum}")


def _limit(value: int | None, unit: str = "") -> str:
    if value is None:
        return UNKNOWN
    return f"{value}{unit}" if value else "no limit"
