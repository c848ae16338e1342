"""The daemon's life: start, serve, and stop on a signal."""

import asyncio
import logging
import signal

from laravel_queue_exporter.alerting.links import base_url_of
from laravel_queue_exporter.daemon.monitor import Monitor
from laravel_queue_exporter.model.settings import Settings
from laravel_queue_exporter.web.server import serving

log = logging.getLogger(__name__)


def serve(settings: Settings) -> None:
    """Returns after SIGTERM or SIGINT."""
    asyncio.run(_serve(settings))


async def _serve(settings: Settings) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    monitor: Monitor | None = None
    async with serving(settings.listen, lambda: monitor.current() if monitor else None) as url:
        # Only now is the port known, which the links in alerts need.
        monitor = Monitor(settings, base_url_of(settings, int(url.rpartition(":")[2])))
        monitor.start()
        try:
            log.info("Listening on %s", url)
            await stop.wait()
        finally:
            monitor.stop()
    log.info("Stopped")
