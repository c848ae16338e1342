"""Runs the real daemon on the simulated app until a signal stops it."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from laravel_queue_exporter.daemon.service import serve
from laravel_queue_exporter.demo.ports import free_port
from laravel_queue_exporter.demo.simulated_app import simulated_app
from laravel_queue_exporter.model.settings import Listen

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def run_demo(listen: Listen, *, on_redis: bool, when_started: Callable[[Listen], None]) -> None:
    """Takes over the process's stop signals permanently, so that none interrupts setup or cleanup."""
    signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # Ignored under nohup.
        # Closing the terminal would otherwise leave the folder and the Redis server behind.
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    with simulated_app(on_redis=on_redis) as settings, suppress(KeyboardInterrupt), _interruptible():
        with suppress(OSError):  # The daemon reports why it cannot listen there.
            listen = Listen(listen.host, listen.port or free_port(listen.host))
        when_started(listen)
        serve(replace(settings, listen=listen))


@contextmanager
def _interruptible() -> Iterator[None]:
    """Lets a stop signal end the demo before the daemon has installed its own handlers."""
    try:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.default_int_handler)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
        yield
    finally:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
