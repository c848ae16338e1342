"""Routing, grouping, repeats and the outbox's bound."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from laravel_queue_exporter.alerting.delivery import outbox
from laravel_queue_exporter.alerting.delivery.dispatcher import Dispatcher
from laravel_queue_exporter.model.notifications import SavedReceiver, TrackedAlert
from laravel_queue_exporter.model.receivers import Receiver
from laravel_queue_exporter.model.snapshot import Problem

HOUR = 3600


def alert(queue, severity="critical", state="firing"):
    problem = Problem(name="A", severity=severity, labels={"queue": queue}, summary="", fix="", state=state)
    return TrackedAlert(problem=problem, fired=True)


def dispatcher(saved=None, kind="webhook", **options):
    return Dispatcher(Receiver(name="r", type=kind, url="", **options), saved or SavedReceiver())


def offer(target, now, *alerts):
    target.dispatch({each.fingerprint: each for each in alerts}, now)


def told(target, now, *alerts):
    """The notifications that this causes. `+a -b` means that a is firing and b has resolved."""
    offer(target, now, *alerts)
    notifications = []
    while entry := target.outbox.next_in_turn():
        members = entry.notification.alerts
        notifications.append(" ".join("+-"[bool(each.ended_at)] + each.labels["queue"] for each in members))
        target.outbox.note_accepted(entry)
    return notifications


def test_routing_by_severity_and_label():
    alerts = alert("a"), alert("b"), alert("c", "warning")
    assert told(dispatcher(severities=("critical",)), 1, *alerts) == ["+a", "+b"]
    assert told(dispatcher(match={"queue": "c"}), 1, *alerts) == ["+c"]


def test_a_group_s_first_notification_goes_at_once_and_later_changes_wait():
    target = dispatcher(group_by=("alertname",), group_interval=30)
    a, b, c = (alert(queue, "warning") for queue in "abc")
    assert told(target, 1, a, b) == ["+a +b"]
    assert told(target, 10, a, b, c) == told(target, 30, a, c) == []
    assert told(target, 31, a, c) == ["+a +c -b"]


def test_a_critical_alert_never_waits_nor_joins_a_warning():
    target = dispatcher(group_by=(), group_interval=30)
    assert told(target, 1, alert("w", "warning"), alert("a")) == ["+a", "+w"]
    assert told(target, 2, alert("w", "warning"), alert("a"), alert("b")) == ["+a +b"]


def test_by_default_only_critical_alerts_repeat():
    alerts = alert("a"), alert("w", "warning")
    usual, hourly, never = dispatcher(), dispatcher(repeat_interval=HOUR), dispatcher(repeat_interval=0)
    for target in (usual, hourly, never):
        assert told(target, 1, *alerts) == ["+a", "+w"]
        assert told(target, HOUR, *alerts) == []
    repeats = [told(target, 4 * HOUR + 1, *alerts) for target in (usual, hourly, never)]
    assert repeats == [["+a"], ["+a", "+w"], []]


def test_repeats_do_not_pile_up_for_a_receiver_that_is_down():
    target = dispatcher(repeat_interval=60)
    for minute in range(10):
        offer(target, 60 * minute, alert("a"))
    assert len(target.outbox.notifications) == 1


def test_resolve_notifications_can_be_turned_off():
    target = dispatcher(send_resolved=False)
    assert [told(target, 1, alert("a")), told(target, 2), told(target, 3, alert("a"))] == [["+a"], [], ["+a"]]


def test_a_silence_neither_resolves_nor_repeats_an_open_incident():
    target = dispatcher()
    told(target, 1, alert("a"))
    assert told(target, 9 * HOUR, alert("a", state="silenced"), alert("b", state="silenced")) == []
    assert told(target, 10 * HOUR) == ["-a"]


def test_alertmanager_is_still_told_of_a_silenced_incident_which_it_would_otherwise_resolve():
    target = dispatcher(kind="alertmanager", repeat_interval=60)
    told(target, 1, alert("a"))
    assert told(target, 61, alert("a", state="silenced"), alert("b", state="silenced")) == ["+a"]


def test_a_restart_repeats_nothing_and_resolves_what_is_no_longer_routed():
    first = dispatcher()
    told(first, 1, alert("a"), alert("b"))
    assert told(dispatcher(first.saved_state(), match={"queue": "a"}), 2, alert("a"), alert("b")) == ["-b"]


def test_a_flapping_alert_cannot_outgrow_the_outbox():
    target = dispatcher()
    for now in range(1, 1201):
        offer(target, now, *[alert("a")] * (now % 2))
        assert len(target.outbox.notifications) <= outbox.CAPACITY
    assert len(target.outbox.notifications) + target.outbox.coalesced == 1200
    assert told(target, 1201)[-1] == "-a"


@settings(deadline=None)
@given(
    steps=st.lists(st.tuples(st.sets(st.sampled_from("abcdef")), st.integers(0, 2)), min_size=1, max_size=20),
    group_by=st.sampled_from([None, ()]),
)
def test_whatever_a_full_outbox_drops_the_receiver_ends_up_with_the_truth(steps, group_by):
    target, believed = dispatcher(group_by=group_by), set()

    def step(now, queues, taken):
        offer(target, now, *map(alert, sorted(queues)))
        for notification in target.outbox.notifications[:taken]:
            believed.update(each.labels["queue"] for each in notification.firing)
            believed.difference_update(each.labels["queue"] for each in notification.resolved)
            target.outbox.note_accepted(target.outbox.next_in_turn())

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(outbox, "CAPACITY", 4)
        for now, (queues, taken) in enumerate([*steps, *[(steps[-1][0], 9)] * 4], 1):
            step(now, queues, taken)
    assert believed == steps[-1][0]
