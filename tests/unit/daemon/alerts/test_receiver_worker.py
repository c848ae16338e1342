"""No notification blocks the rest, and a receiver that was down gets everything. The clock is stepped."""

from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from laravel_queue_exporter.alerting.delivery.http import DeliveryError
from laravel_queue_exporter.daemon import scheduler
from laravel_queue_exporter.daemon.alerts import receiver_worker
from laravel_queue_exporter.model.notifications import SavedReceiver, TrackedAlert
from laravel_queue_exporter.model.receivers import Receiver
from laravel_queue_exporter.model.snapshot import Problem

REFUSED = DeliveryError("it answered 500")


class Line:
    """A worker and its receiver. `+a -b` means that a is firing and b has resolved."""

    def __init__(self, patch, refuses, error=REFUSED, **options):
        self.now, self.got, self.attempts = 0, [], []
        self.refuses, self.error = refuses, error
        for module in (receiver_worker, scheduler):
            patch.setattr(module, "time", SimpleNamespace(monotonic=lambda: self.now))
        patch.setattr(receiver_worker, "send", self.send)
        receiver = Receiver(name="r", type="webhook", url="", **options)
        self.worker = receiver_worker.ReceiverWorker(receiver, SavedReceiver(), "", lambda _: None)
        self.worker.task.attach(lambda _: None)

    def send(self, _receiver, notification, _base_url):
        text = " ".join("+-"[bool(each.ended_at)] + each.labels["queue"] for each in notification.alerts)
        self.attempts.append(self.now)
        if self.refuses(text):
            raise self.error
        self.got.append(text)

    def firing(self, *queues, seconds=1):
        problems = (
            Problem(name="A", severity="critical", labels={"queue": each}, summary="", fix="")
            for each in queues
        )
        alerts = [TrackedAlert(problem=problem, fired=True) for problem in problems]
        self.worker.dispatch({each.fingerprint: each for each in alerts}, self.now, 1)
        end, task = self.now + seconds, self.worker.task
        while task.due_at < end:
            self.now = max(self.now, task.due_at)
            task.run()
        self.now = end


@pytest.mark.parametrize("error", [REFUSED, KeyError("secret")], ids=["a refusal", "a bug"])
def test_a_notification_that_always_fails_holds_up_no_other_incident(monkeypatch, error):
    line = Line(monkeypatch, lambda text: text == "+bad", error)
    line.firing("bad", seconds=600)

    line.firing("bad", "a", seconds=2)

    assert line.got == ["+a"]
    assert line.worker.view().failed == len(line.attempts) - 1 < 30
    assert "secret" not in line.worker.view().error


def test_nor_the_later_notifications_of_its_own_group(monkeypatch):
    line = Line(monkeypatch, lambda text: text.startswith("+a +bad"), group_by=())
    line.firing("a", "bad")
    line.firing("a", "bad", "b", seconds=600)

    line.firing("a", seconds=2)
    line.firing()

    assert line.got == ["+a -bad -b", "-a"]
    assert (line.worker.view().waiting, line.worker.view().dropped) == (0, 2)


def test_nor_does_one_that_would_fill_the_outbox(monkeypatch):
    line = Line(monkeypatch, lambda text: len(text) > 99, group_by=("alertname",), send_resolved=False)
    line.firing(*map(str, range(1500)), seconds=60)

    line.firing("a", seconds=2)

    assert line.got == ["+a"]


def test_it_is_dropped_once_the_receiver_keeps_accepting_others(monkeypatch, caplog):
    line = Line(monkeypatch, lambda text: text == "+bad")

    for number in range(12):
        line.firing("bad", str(number), seconds=60)

    view = line.worker.view()
    assert (view.waiting, view.dropped, view.error) == (0, 1, None)
    assert "It will not be sent again: [CRITICAL] A bad" in caplog.text


def test_retry_after_holds_for_every_notification(monkeypatch):
    line = Line(monkeypatch, lambda _: line.now < 1, DeliveryError("it answered 429", retry_after=100))
    line.firing("a")

    line.firing("a", "b", seconds=200)

    assert line.attempts == [0, 100, 100]


def test_a_notification_that_is_always_put_off_is_kept_and_lets_others_go(monkeypatch):
    line = Line(monkeypatch, lambda text: text == "+bad", DeliveryError("it answered 503", retry_after=5))

    for number in range(12):
        line.firing("bad", str(number), seconds=60)

    assert (len(line.got), line.worker.view().waiting) == (23, 1)


def test_a_receiver_that_returns_between_two_attempts_loses_nothing(monkeypatch):
    line = Line(monkeypatch, lambda text: text == "+a" and not line.got)
    line.firing("a")

    line.firing(seconds=600)

    assert line.got == ["-a", "+a", "-a"]


@settings(deadline=None, max_examples=50)
@given(
    steps=st.lists(st.tuples(st.sets(st.sampled_from("abc")), st.sampled_from([1, 20, 300])), max_size=10),
    back_at=st.integers(0, 2000),
)
def test_a_receiver_that_was_down_gets_everything_in_the_order_of_each_incident(steps, back_at):
    def received(down_for):
        with pytest.MonkeyPatch.context() as patch:
            line = Line(patch, lambda _: line.now < down_for)
            for queues, seconds in [*steps, ((), 2100)]:
                line.firing(*sorted(queues), seconds=seconds)
        return sorted(line.got, key=lambda text: text[1])

    assert received(back_at) == received(0)
