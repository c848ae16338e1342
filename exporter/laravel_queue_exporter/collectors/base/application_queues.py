"""Finds, among all stores, every queue that an application's jobs may be on."""

from laravel_queue_exporter.collectors.base.facts import ANYONE, StoreFacts
from laravel_queue_exporter.collectors.base.shared_state import SharedState
from laravel_queue_exporter.model.settings import Settings
from laravel_queue_exporter.model.snapshot import QueueView


def queues_of(application: str, shared: SharedState, settings: Settings) -> list[QueueView] | None:
    """None if any of them cannot be read or is not watched."""
    owners = [owner for store in shared.facts(StoreFacts, [application]) for owner in store.owners]
    # A discovered prefix can go by another name than the tables that were given with it.
    names = {application}
    names |= {owner.application for owner in owners if owner.configured_as == application}
    names |= {owner.configured_as for owner in owners if owner.application == application}
    if not all(app.shows_all_jobs for app in settings.applications if app.name in names):
        return None
    queues: list[QueueView] = []
    watched = False
    for store in shared.facts(StoreFacts, [*names, ANYONE]):
        # A Redis store has no owner until one of its queues has held a job, so it could be anyone's.
        if store.owners and names.isdisjoint(owner.application for owner in store.owners):
            continue
        own = [queue for queue in store.queues or () if queue.application in names]
        if store.queues is None or (store.owners and not own):
            return None
        queues += own
        watched = True
    return queues if watched else None
