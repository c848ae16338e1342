"""A store's part of the snapshot, with what cannot be seen of it."""

from collections import defaultdict
from collections.abc import Iterator

from laravel_queue_exporter.collectors.base.ownership import MAX_DISCOVERED_PREFIXES, Owner
from laravel_queue_exporter.collectors.queues.queue_state import QueueState
from laravel_queue_exporter.collectors.queues.store_state import StoreState
from laravel_queue_exporter.collectors.queues.tracked_queues import MAX_QUEUES
from laravel_queue_exporter.model.snapshot import ConnectionView, QueueView, Report, Unseen


def report_store(watch: StoreState, *, watched: bool) -> Report:
    watch.refresh_leases()
    owned: dict[Owner, list[QueueState]] = defaultdict(list)
    for _, history in sorted(watch.queues.items()):
        owned[history.owner].append(history)
    connections: list[ConnectionView] = []
    queues: list[QueueView] = []
    unseen = list(_store_blind_spots(watch))
    for owner in watch.ownership.owners:
        connection = _connection_view(watch, owner, owned[owner])
        connections.append(connection)
        # Zeros under a prefix that looks wrong would pass for healthy queues.
        if not connection.prefix_mismatch:
            queues += filter(None, (history.view(watch.now, watched=watched) for history in owned[owner]))
            unseen += _blind_spots(watch, owner, owned[owner])
    return Report(connections=tuple(connections), queues=tuple(queues), unseen=tuple(unseen))


def _connection_view(watch: StoreState, owner: Owner, histories: list[QueueState]) -> ConnectionView:
    disagreements = ((h.name, h.tracker.check.disagreement) for h in histories)
    unused = watch.findings.unused_prefixes - watch.used_prefixes if watch.findings else frozenset()
    return ConnectionView(
        application=owner.application,
        connection=owner.connection.name,
        driver=owner.connection.driver,
        prefix=owner.prefix if watch.stamps_deadline else None,
        timers_disagree=next((f"on {name}, {seen}" for name, seen in disagreements if seen), None),
        prefix_mismatch=tuple(sorted({q.prefix for q in watch.unowned})) if owner.prefix in unused else (),
        late_looks=watch.planner.late_looks,
        unreadable_payloads=sum(history.unreadable_payloads for history in histories),
    )


def _store_blind_spots(watch: StoreState) -> Iterator[Unseen]:
    yield from watch.census_unseen
    yield from watch.findings.unseen if watch.findings else ()
    if watch.findings and not watch.findings.complete:
        yield Unseen("Queues that the search of the keys has not reached", "it has not been through them all")
    found = ", ".join(f"'{prefix}'" for prefix in watch.ownership.discovered)
    for application, connection in watch.ownership.still_seeking:
        why = (
            f"none of the prefixes found ({found}) matches its name"
            if found
            else "no queue with a job was found"
        )
        yield Unseen(
            f"The queues of {application.name}/{connection.name}",
            f"its prefix is not known, as {why}; give --redis-prefix, or `prefix` in the config file",
        )
    if left_out := watch.ownership.left_out:
        yield Unseen(
            f"The queues under further prefixes, such as '{left_out[0]}'",
            f"at most {MAX_DISCOVERED_PREFIXES} are discovered in one Redis database; "
            "give the others as `prefix` in the config file",
        )
    if watch.followed.full:
        yield Unseen("Further queues", f"at most {MAX_QUEUES:,} are followed in one store")


def _blind_spots(watch: StoreState, owner: Owner, histories: list[QueueState]) -> Iterator[Unseen]:
    name, timers = f"{owner.application}/{owner.connection.name}", owner.connection.timers
    if watch.stamps_deadline and owner.prefix not in watch.used_prefixes:
        yield Unseen(
            f"Whether the prefix of {name} is right", f"no queue was seen under '{owner.prefix}' yet"
        )
    if timers.retry_after is None and watch.stamps_deadline:
        yield Unseen(
            f"Clock skew on {name}, and a queue's retry_after until a lease is seen to begin",
            "retry_after is not set; give --retry-after",
        )
    elif owner.connection.driver == "sqs":
        yield Unseen(
            f"Breaches, leases and waits on {name}", "SQS shows them only to whoever receives the messages"
        )
    elif timers.retry_after is None and owner.connection.driver == "database":
        yield Unseen(
            f"Lease deadlines on {name}, and so any breach of a job that has no tries left",
            "a database does not store retry_after; give --retry-after",
        )
    if timers.worker_timeout is None and any(h.workers.timers.worker_timeout is None for h in histories):
        yield Unseen(
            f"The timeout of jobs on {name} that set none",
            "a worker's --timeout is not stored; give --worker-timeout",
        )
    if any(history.workers.paused is None and history.count and history.count.ready for history in histories):
        yield Unseen(
            f"Whether {name} is paused", "no cache store was found that holds Laravel's queue signals"
        )
    if unread := [history.name for history in histories if history.leases_unread]:
        yield Unseen(
            f"The newest leases of {name} on {', '.join(unread[:5])}", "past the limit on bytes for one poll"
        )
