"""Polls recorded beside real workers, replayed through the lease tracker."""

import math

import pytest

from laravel_queue_exporter.model.readings import DiscoveryResult, Job, Lease, LeaseReading, Listing
from tests.support.laravel.captures import read_timeline, timeline_names
from tests.support.simulation.driver import QUEUE
from tests.support.simulation.store import new_state

# From the workers' own logs: the attempts whose lease was not ended by its deadline.
BREACHED_ATTEMPTS = {
    "b-redis": [1, 2, 3],
    "horizon-b": [1, 2],
    "f": [1, 2],
    "g3": [1],
    **{case: [1] for case in ("b", "b2", "b3", "c", "c2", "d", "e", "e1", "e2", "h", "j", "k")},
    **{f"horizon-{case}": [1] for case in ("b2", "c", "e", "f")},
}


def leases_in(poll, retry_after):
    """Each lease with its deadline."""
    for entry in poll.get("reserved", ()):
        uuid = entry.get("uuid", "horizon")
        job = Job(uuid=uuid, job_class="App\\Jobs\\LabJob", timeout=entry.get("timeout"))
        key = f"{uuid}/{entry['attempts']}@{entry['score']}"
        yield Lease(key=key, stamp=entry["score"], job=job, attempt=entry["attempts"]), entry["score"]
    for row in poll.get("rows", ()):
        if row["reserved_at"]:
            job = Job(uuid=row["uuid"], job_class="App\\Jobs\\LabJob", timeout=row["timeout"])
            key = f"{row['id']}/{row['attempts']}"
            lease = Lease(
                key=key, stamp=row["reserved_at"], job=job, attempt=row["attempts"], row_id=row["id"]
            )
            yield lease, row["reserved_at"] + retry_after


def shown_by_the_polls(timeline):
    """Attempts seen at their deadline or later, or whose row was later seen with more attempts."""
    seen = [
        (poll["now"], *pair)
        for poll in timeline["polls"]
        for pair in leases_in(poll, timeline["retry_after"])
    ]
    most_attempts = {lease.row_id: lease.attempt for _, lease, _ in seen if lease.row_id}
    return {
        lease.attempt
        for now, lease, deadline in seen
        if now >= deadline - 0.15 or lease.attempt < most_attempts.get(lease.row_id, -math.inf)
    }


@pytest.mark.parametrize("name", timeline_names())
def test_a_timeline_gives_every_breach_that_its_polls_show_and_no_false_one(name):
    timeline = read_timeline(name)
    state = new_state(
        "redis" if timeline["backend"] == "redis" else "database", retry_after=timeline["retry_after"]
    )

    counted = []
    for poll in timeline["polls"]:
        listing = Listing(tuple(lease for lease, _ in leases_in(poll, timeline["retry_after"])))
        reading = LeaseReading(started=poll["now"], ended=poll["now"] + 0.01, listings=((QUEUE, listing),))
        found = state.observe_discovery(DiscoveryResult(at=poll["now"], leases=reading))
        counted += [each.breach.attempt for each in found]

    really = BREACHED_ATTEMPTS.get(name) or BREACHED_ATTEMPTS.get(name.split("-")[0], [])
    assert set(counted) <= set(really)
    assert set(counted) >= shown_by_the_polls(timeline)
    assert counted == sorted(set(counted))
    assert state.queues[QUEUE].tracker.check.disagreement is None
