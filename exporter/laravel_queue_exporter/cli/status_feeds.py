"""Where `status` gets its snapshots. Each way imports only what it needs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import msgspec

from laravel_queue_exporter.model.errors import SourceError
from laravel_queue_exporter.model.settings import Settings
from laravel_queue_exporter.model.snapshot import Snapshot

_TIMEOUT = 5
_WATCH_INTERVAL = 2


def look_once(settings: Settings) -> Snapshot:
    from laravel_queue_exporter.daemon import single_look

    return single_look.look_once(settings)


def ask_daemon(url: str) -> Snapshot:
    import urllib3

    base = (
        (url if "://" in url else f"http://{url}")
        .rstrip("/")
        .removesuffix("/metrics")
        .removesuffix("/api/status")
    )
    try:
        parsed = urllib3.util.parse_url(base)
        shown = parsed._replace(auth=None).url
    except ValueError:
        raise SourceError("--url is not a URL. It looks like http://127.0.0.1:19727") from None
    try:
        response = urllib3.request("GET", f"{shown}/api/status", timeout=_TIMEOUT, retries=False)
        if response.status != 200:  # noqa: PLR2004
            raise SourceError(f"The daemon at {shown} answered {response.status} {response.reason}.")
        return msgspec.json.decode(response.data, type=Snapshot)
    except urllib3.exceptions.HTTPError as error:
        raise SourceError(f"No daemon answers at {shown}: {error.__cause__ or error}") from None
    except ValueError:
        raise SourceError(f"The answer from {shown} is not a status document of this version.") from None


@contextmanager
def of_daemon(url: str) -> Iterator[Callable[[], Snapshot]]:
    yield lambda: ask_daemon(url)


@contextmanager
def of_sources(settings: Settings) -> Iterator[Callable[[], Snapshot]]:
    """A monitor of its own, which keeps no state and sends nothing: those belong to the daemon."""
    from laravel_queue_exporter.daemon.monitor import Monitor

    monitor = Monitor(replace(settings, state_dir=None, interval=min(settings.interval, _WATCH_INTERVAL)))

    def current() -> Snapshot:
        if (publication := monitor.current()) is None:
            raise SourceError("Waiting for the first poll.")
        return publication.snapshot

    monitor.start()
    try:
        yield current
    finally:
        monitor.stop()
