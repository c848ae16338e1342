"""A store's part of the snapshot, with what is unknown or not monitored there."""

from collections import defaultdict
from collections.abc import Iterator

from laravel_queue_exporter.collectors.base.ownership import MAX_DISCOVERED_PREFIXES, Owner
from laravel_queue_exporter.collectors.queues.queue_state import QueueState
from laravel_queue_exporter.collectors.queues.store_state import StoreState
from laravel_queue_exporter.collectors.queues.tracked_queues import MAX_QUEUES
from laravel_queue_exporter.model.snapshot import ConnectionView, QueueView, Report, Unseen


def report_store(store: StoreState, *, watched: bool) -> Report:
    store.refresh_leases()
    # By identity, since the hash of an owner is that of all its settings.
    owned: dict[int, list[QueueState]] = defaultdict(list)
    for _, state in sorted(store.queues.items()):
        owned[id(state.owner)].append(state)
    connections: list[ConnectionView] = []
    queues: list[QueueView] = []
    unseen = list(_store_blind_spots(store))
    for owner in store.ownership.owners:
        states = owned[id(owner)]
        connection = _connection_view(store, owner, states)
        connections.append(connection)
        # Zeros under a prefix that looks wrong would pass for healthy queues.
        if not connection.prefix_mismatch:
            queues += filter(None, (state.view(store.now, watched=watched) for state in states))
            unseen += _blind_spots(store, owner, states)
    return Report(connections=tuple(connections), queues=tuple(queues), unseen=tuple(unseen))


def _connection_view(store: StoreState, owner: Owner, states: list[QueueState]) -> ConnectionView:
    disagreements = ((each.name, each.tracker.check.disagreement) for each in states)
    unused = store.discovery.unused_prefixes - store.used_prefixes if store.discovery else frozenset()
    return ConnectionView(
        application=owner.application,
        connection=owner.connection.name,
        driver=owner.connection.driver,
        prefix=owner.prefix if store.capabilities.has_prefixes else None,
        timers_disagree=next((f"on {name}, {seen}" for name, seen in disagreements if seen), None),
        prefix_mismatch=tuple(sorted({q.prefix for q in store.unowned})) if owner.prefix in unused else (),
        late_looks=store.schedule.late_checks,
        unreadable_payloads=store.tracked.unreadable_on_dropped[owner]
        + sum(state.unreadable_payloads for state in states),
    )


def _store_blind_spots(store: StoreState) -> Iterator[Unseen]:
    yield from store.unseen_by_count
    yield from store.discovery.unseen if store.discovery else ()
    if store.discovery and not store.discovery.complete:
        yield Unseen(
            "Some queues may not have been found yet", "The scan of the Redis keys has not finished."
        )
    found = ", ".join(f"'{prefix}'" for prefix in store.ownership.discovered)
    for application, connection in store.ownership.without_prefix:
        why = (
            f"None of the prefixes found ({found}) matches the app's name."
            if found
            else "No queue with a job was found."
        )
        yield Unseen(
            f"The queues of {application.name}/{connection.name} are not monitored",
            f"The Redis prefix is unknown. {why} Set --redis-prefix, or `prefix` in the config file.",
        )
    if left_out := store.ownership.left_out:
        yield Unseen(
            f"The queues under some prefixes, such as '{left_out[0]}', are not monitored",
            f"At most {MAX_DISCOVERED_PREFIXES} prefixes are discovered in one Redis database. "
            "Set `prefix` in the config file for the others.",
        )
    if store.tracked.full:
        yield Unseen("Some queues are not monitored", f"The limit is {MAX_QUEUES:,} queues for one store.")


def _blind_spots(store: StoreState, owner: Owner, states: list[QueueState]) -> Iterator[Unseen]:
    name, timers = f"{owner.application}/{owner.connection.name}", owner.connection.timers
    if store.capabilities.has_prefixes and owner.prefix not in store.used_prefixes:
        yield Unseen(
            f"The prefix of {name} is not confirmed", f"No queue has been seen under '{owner.prefix}' yet."
        )
    if timers.retry_after is None and store.capabilities.lease_stamp == "deadline":
        yield Unseen(
            f"Clock skew is not checked for {name}",
            "No retry_after is set, so each queue's is unknown until a lease is seen to begin. "
            "Set --retry-after.",
        )
    elif why := store.capabilities.why_breaches_are_hidden:
        yield Unseen(f"Breaches, leases and waits are not monitored for {name}", why)
    elif timers.retry_after is None and store.capabilities.lease_stamp == "start":
        yield Unseen(
            f"Lease deadlines are unknown for {name}",
            "A database does not store retry_after, so a breach is missed if the job has no tries left. "
            "Set --retry-after.",
        )
    if timers.worker_timeout is None and any(each.workers.timers.worker_timeout is None for each in states):
        yield Unseen(f"Worker timeout is unknown for {name}", "Set --worker-timeout.")
    if any(state.workers.paused is None and state.count and state.count.ready for state in states):
        yield Unseen(
            f"Pauses are not monitored for {name}", "No cache store with Laravel's queue signals was found."
        )
    if unread := [state.name for state in states if state.leases_unread]:
        yield Unseen(
            f"The newest leases of {name} were not read on {', '.join(unread[:5])}",
            "Their payloads are over the byte limit for one poll.",
        )
