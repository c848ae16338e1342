"""The dead man's switch is fed only by a daemon that works."""

from laravel_queue_exporter.daemon.alerts.heartbeat import heartbeat_task
from laravel_queue_exporter.daemon.scheduler import Scheduler
from laravel_queue_exporter.model.receivers import Heartbeat
from tests.support.alerts.receivers import HttpStandIn


def test_no_ping_goes_out_until_polling_is_healthy(cleanup):
    switch = cleanup.enter_context(HttpStandIn())
    pings_at_each_check = []

    def healthy():
        pings_at_each_check.append(switch.arrived)
        return len(pings_at_each_check) > 1

    scheduler = Scheduler([heartbeat_task(Heartbeat(url=switch.url), healthy)])
    scheduler.start()
    cleanup.callback(scheduler.stop)
    switch.wait_for(lambda: switch.requests)
    assert pings_at_each_check == [0, 0]
