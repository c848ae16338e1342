"""What a lease shows between two counts takes effect at once."""

from laravel_queue_exporter.model.readings import (
    DiscoveryResult,
    LeaseCheck,
    LeaseReading,
    Listing,
    QueueCount,
    QueueKey,
)
from tests.support.simulation.clock import START
from tests.support.simulation.counts import lease, observe
from tests.support.simulation.store import new_state

MAIL = QueueKey("", "mail")
EMPTY_MAIL = {MAIL: (QueueCount(), ())}


def reading(at, *leases):
    return LeaseReading(started=START + at, ended=START + at, listings=((MAIL, Listing(leases)),))


def test_a_lease_on_a_queue_that_was_idle_for_hours_is_checked_before_the_next_count():
    state = new_state("redis", retry_after=10)
    for at in (0, 7200):
        observe(state, at, QueueCount(), more=EMPTY_MAIL)
    assert MAIL not in state.plan_check(START + 7201).due

    state.observe_discovery(
        DiscoveryResult(at=START + 7201, leases=reading(7201, lease(7201, retry_after=10)))
    )

    assert MAIL in state.plan_check(START + 7202).due


def test_a_length_of_lease_that_a_check_has_learned_sets_the_pace():
    state = new_state("redis")
    observe(state, 0, QueueCount(), more=EMPTY_MAIL)
    assert state.pace.shortest_lease > 100

    state.observe_check(LeaseCheck(), reading(0.5, lease(0, retry_after=4)))

    assert state.pace.shortest_lease < 6


def test_stamps_that_misfit_at_one_check_make_the_connection_suspect_at_the_next():
    state = new_state("redis", retry_after=90)
    observe(state, 0, QueueCount(), more=EMPTY_MAIL)
    state.plan_check(START)

    for at in (1, 2):
        state.observe_check(LeaseCheck(), reading(at, lease(30, retry_after=90)))

    assert state.queues[QueueKey("", "default")].tracker.clock_suspect
