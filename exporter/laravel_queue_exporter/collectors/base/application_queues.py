"""Finds on the noticeboard every queue that an application's jobs may be on."""

from collections.abc import Sequence

from laravel_queue_exporter.collectors.base.shared_state import StoreFacts
from laravel_queue_exporter.model.snapshot import QueueView


def queues_of(application: str, notices: Sequence[StoreFacts]) -> list[QueueView] | None:
    """None if any of them cannot be read, or if none is watched."""
    owners = [owner for notice in notices for owner in notice.owners]
    # A discovered prefix can go by another name than the tables that were given with it.
    names = {application}
    names |= {owner.application for owner in owners if owner.configured_as == application}
    names |= {owner.configured_as for owner in owners if owner.application == application}
    queues: list[QueueView] = []
    watched = False
    for notice in notices:
        # A Redis store has no owner while no queue on it has held a job. It could be anyone's.
        if notice.owners and names.isdisjoint(owner.application for owner in notice.owners):
            continue
        own = [queue for queue in notice.queues or () if queue.application in names]
        if notice.queues is None or (notice.owners and not own):
            return None
        queues += own
        watched = True
    return queues if watched else None
