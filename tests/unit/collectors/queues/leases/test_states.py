"""What must hold for every path through the table of transitions."""

from laravel_queue_exporter.collectors.queues.leases.states import TRANSITIONS, Event, Phase, Trust


def test_a_counted_or_finished_lease_never_changes_phase_again():
    assert {Phase.BREACHED, Phase.FINISHED}.isdisjoint(state for state, _ in TRANSITIONS)


def test_an_interruption_is_never_evidence_of_a_breach_or_of_a_run_time():
    interruptions = (Event.STORE_STALLED, Event.CLOCK_STEPPED)

    assert {to for (_, event), to in TRANSITIONS.items() if event in interruptions} == {
        Phase.INTERRUPTED,
        Trust.SUSPECT,
    }
    assert [state for (state, _), to in TRANSITIONS.items() if to is Phase.FINISHED] == [Phase.RUNNING]


def test_no_transition_mixes_a_phase_with_a_trust():
    assert all(type(state) is type(to) for (state, _), to in TRANSITIONS.items())
