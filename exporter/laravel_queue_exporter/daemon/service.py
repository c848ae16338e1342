"""The daemon's life: start, serve, reload and stop on a signal."""

import asyncio
import logging
import signal
from collections.abc import Callable

from laravel_queue_exporter.alerting.links import base_url_of
from laravel_queue_exporter.daemon.monitor import Monitor
from laravel_queue_exporter.daemon.reload.reloader import Reloader
from laravel_queue_exporter.daemon.scheduler import Scheduler
from laravel_queue_exporter.daemon.state.lock import locked
from laravel_queue_exporter.model.settings import Settings
from laravel_queue_exporter.web.client_log import client_log
from laravel_queue_exporter.web.server import serving

log = logging.getLogger(__name__)


def serve(settings: Settings, reload: Callable[[], Settings] | None = None) -> None:
    """Returns after SIGTERM or SIGINT. `reload` reads the settings again."""
    with locked(settings.state_dir):
        asyncio.run(_serve(settings, reload))


async def _serve(settings: Settings, reload: Callable[[], Settings] | None) -> None:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    # asyncio's own report quotes the arguments of what failed, such as a request's bytes.
    loop.set_exception_handler(
        lambda _, fault: client_log.error("Serving failed", exc_info=fault.get("exception"))
    )
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop.set)
    monitor: Monitor | None = None
    async with serving(
        settings.listen,
        lambda: monitor.current() if monitor else None,
        lambda: (monitor.settings if monitor else settings).web,
    ) as url:
        # Only now is the port known, which the links in alerts need.
        port = int(url.rpartition(":")[2])
        monitor = Monitor(settings, base_url_of(settings, port))
        reloader = Reloader(monitor, reload or (lambda: settings), port)
        reloads = Scheduler([reloader.task])
        monitor.start()
        reloads.start()
        if reload:  # The demo has nothing to reload, and should end with its terminal.
            loop.add_signal_handler(signal.SIGHUP, reloader.ask)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGHUP])  # Blocked since `main` began.
        try:
            log.info("Listening on %s", url)
            await stop.wait()
        finally:
            reloads.stop()
            monitor.stop()
    log.info("Stopped")
