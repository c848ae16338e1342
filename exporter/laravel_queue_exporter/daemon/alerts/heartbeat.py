"""Feeds a dead man's switch, which is the only thing that can page for this daemon's own death."""

import logging
from collections.abc import Callable

from laravel_queue_exporter.alerting.delivery.http import as_failure, request
from laravel_queue_exporter.collectors.base.task import Task
from laravel_queue_exporter.daemon.scheduler import daemon_task
from laravel_queue_exporter.model.receivers import Heartbeat

log = logging.getLogger(__name__)

_UNHEALTHY_SECONDS, _RETRY_SECONDS = 1, 10


def heartbeat_task(heartbeat: Heartbeat, healthy: Callable[[], bool]) -> Task:
    failure: str | None = None

    def beat() -> float:
        nonlocal failure
        if not healthy():
            return _UNHEALTHY_SECONDS
        try:
            request(heartbeat.url)
        except Exception as error:  # noqa: BLE001 - it is reported like any other failure
            if (cause := str(as_failure(error))) != failure:
                log.warning("The heartbeat is failing: %s", cause)
            failure = cause
            return min(heartbeat.interval, _RETRY_SECONDS)
        if failure:
            log.info("The heartbeat works again")
        failure = None
        return heartbeat.interval

    return daemon_task("heartbeat", beat)
