"""The daemon's life: start, serve, and stop on a signal."""

import asyncio
import logging
import signal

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
    monitor = Monitor(settings)
    async with serving(settings.listen, monitor.current) as url:
        monitor.start()
        try:
            log.info("Listening on %s", url)
            await stop.wait()
        finally:
            monitor.stop()
    log.info("Stopped")
