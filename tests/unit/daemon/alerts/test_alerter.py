"""The intervals between notifications, while the wall clock steps."""

from types import SimpleNamespace

import pytest

from laravel_queue_exporter.daemon.alerts import alerter
from laravel_queue_exporter.model.notifications import SavedAlerts
from laravel_queue_exporter.model.receivers import Receiver
from laravel_queue_exporter.model.settings import Settings
from laravel_queue_exporter.model.snapshot import Snapshot
from tests.support.alerts.samples import samples

START = 1_800_000_000
RECEIVER = Receiver(name="r", type="webhook", url="", group_by=("alertname",), group_interval=30)


@pytest.mark.parametrize("reloads", [False, True])
@pytest.mark.parametrize("step", [3600, -20, -3600])
def test_a_step_moves_no_group_interval_and_the_end_is_shown_on_the_wall_clock(step, reloads, monkeypatch):
    def wall():
        return START + now + (step if now else 0)

    def start(saved):
        settings = Settings(applications=(), receivers=(RECEIVER,))
        return alerter.Alerts(settings, saved, "http://monitor", lambda _: None)

    now, waiting = 0, []
    monkeypatch.setattr(alerter, "time", SimpleNamespace(time=wall, monotonic=lambda: now))
    alerts = start(SavedAlerts())
    for now in range(0, 35, 5):
        gauges = samples(backlog_jobs=1, crash_loop_jobs=int(now == 0))
        alerts.evaluate(Snapshot(version="0", generated_at=wall(), watched_seconds=now), gauges)
        alerts = start(alerts.save()) if reloads and now else alerts
        (saved,) = alerts.save().receivers.values()
        waiting.append(len(saved.outbox))

    assert waiting == [1, 1, 1, 1, 1, 1, 2]
    assert saved.outbox[1].alerts[0].ended_at == wall()
