"""The table of queues, worst first."""

from collections import Counter
from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from laravel_queue_exporter.model.snapshot import QueueView, Snapshot
from laravel_queue_exporter.terminal.layout import Paragraph, Table, heading, listed, phrase, remark, words
from laravel_queue_exporter.terminal.quantities import UNKNOWN, duration
from laravel_queue_exporter.terminal.queue_names import QueueNames
from laravel_queue_exporter.terminal.severity import SEVERITY_STYLES, WORST_FIRST

_HEADER = ("QUEUE", "READY", "DELAYED", "RESERVED", "WAIT", "STALLED", "FAILED")
_QueueKey = tuple[str, str, str]


def queues_section(snapshot: Snapshot, names: QueueNames) -> Iterator[RenderableType]:
    if not snapshot.queues:
        yield heading("Queues")
        yield remark("None could be read.")
        return

    failures = _recent_failures(snapshot)
    severities = _worst_severities(snapshot)

    def urgency(queue: QueueView) -> tuple[float, ...]:
        return (
            severities.get(_key(queue), len(WORST_FIRST)),
            -(queue.stalled_seconds or 0),
            -_may_be_stalled(queue),
            -(queue.wait_seconds or 0),
            -failures.get(_key(queue), 0),
            -queue.backlog,
        )

    rows, idle = [], []
    for queue in sorted(sorted(snapshot.queues, key=_key), key=urgency):
        severity, failed = severities.get(_key(queue)), failures.get(_key(queue))
        if queue.ready or queue.delayed or queue.reserved or failed or severity is not None:
            style = "" if severity is None else SEVERITY_STYLES[WORST_FIRST[severity]]
            rows.append([phrase(names.of(queue), style), *_figures(queue, failed)])
        else:
            idle.append(names.of(queue))

    yield heading("Queues", _legend(rows))
    if rows:
        yield Table(_HEADER, rows)
    if idle:
        yield Paragraph([*words(f"{len(idle):,} idle:", "dim"), *listed(idle, "dim")], hang=2)


def _legend(rows: list[list[Text]]) -> str:
    if not rows:
        return ""
    unknown = any(figure.plain == UNKNOWN for _, *figures in rows for figure in figures)
    return "FAILED: in the last 10 minutes" + (f"; {UNKNOWN} is unknown" if unknown else "")


def _figures(queue: QueueView, failed: int | None) -> list[Text]:
    return [
        phrase(f"{queue.ready:,}"),
        phrase(f"{queue.delayed:,}"),
        phrase(f"{queue.reserved:,}"),
        phrase(UNKNOWN if queue.wait_seconds is None else duration(queue.wait_seconds)),
        _stall(queue),
        phrase(UNKNOWN if failed is None else f"{failed:,}", "yellow" if failed else ""),
    ]


def _stall(queue: QueueView) -> Text:
    if queue.stalled_seconds is None:
        return phrase("maybe", "yellow") if _may_be_stalled(queue) else phrase(UNKNOWN)
    return phrase(duration(queue.stalled_seconds), "yellow") if queue.stalled_seconds >= 1 else phrase("no")


def _may_be_stalled(queue: QueueView) -> bool:
    return queue.stalled_seconds is None and queue.unattended


def _key(queue: QueueView) -> _QueueKey:
    return queue.application, queue.connection, queue.queue


def _worst_severities(snapshot: Snapshot) -> dict[_QueueKey, int]:
    """For each queue that a problem names, the place of its worst severity in WORST_FIRST."""
    worst: dict[_QueueKey, int] = {}
    for problem in snapshot.problems:
        labels, place = problem.labels, WORST_FIRST.index(problem.severity)
        key = labels.get("application", ""), labels.get("connection", ""), labels.get("queue", "")
        worst[key] = min(place, worst.get(key, place))
    return worst


def _recent_failures(snapshot: Snapshot) -> dict[_QueueKey, int]:
    """Leaves out the queues whose failures are unknown: no history, or no readable `failed_jobs`."""
    if snapshot.watched_seconds is None:
        return {}
    recent: Counter[_QueueKey] = Counter()
    for view in snapshot.failed_jobs:
        for failure in view.failures:
            recent[view.application, failure.connection, failure.queue] += failure.recent
    readable = {view.application for view in snapshot.failed_jobs}
    watched = {(queue.application, queue.connection) for queue in snapshot.queues}
    # The app may call a connection by another name than the monitor was given.
    doubtful = {(app, queue) for app, connection, queue in +recent if (app, connection) not in watched}
    return {
        _key(queue): recent[_key(queue)]
        for queue in snapshot.queues
        if queue.application in readable
        and (recent[_key(queue)] or (queue.application, queue.queue) not in doubtful)
    }
