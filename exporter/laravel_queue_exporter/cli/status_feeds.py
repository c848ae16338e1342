"""The ways that `status` gets a snapshot. Each imports only what it needs."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from http import HTTPStatus

import msgspec

from laravel_queue_exporter.model.errors import SourceError
from laravel_queue_exporter.model.settings import Settings
from laravel_queue_exporter.model.snapshot import Snapshot
from laravel_queue_exporter.settings.daemon_address import read_daemon_address
from laravel_queue_exporter.settings.flags import Given

_WATCH_INTERVAL_SECONDS = 2
_TIMEOUT_SECONDS = 5
_ADVICE: dict[int, str] = {
    HTTPStatus.UNAUTHORIZED: " Give valid credentials: user:password@ in --url, or LQE_BEARER_TOKEN.",
    HTTPStatus.FORBIDDEN: " If it needs a client certificate, give --cert-file and --key-file.",
}


def run_once(settings: Settings) -> Snapshot:
    from laravel_queue_exporter.daemon import single_run

    return single_run.run_once(settings)


class DaemonClient:
    """Fetches snapshots from a running daemon. `given` holds the options of `status`, by name."""

    def __init__(self, given: Mapping[str, Given]) -> None:
        import urllib3

        self._daemon = read_daemon_address(given)
        tls = self._daemon.tls
        self._pool = urllib3.PoolManager(
            ca_certs=tls.ca_file,
            cert_file=tls.cert_file,
            key_file=tls.key_file,
            retries=False,
            timeout=_TIMEOUT_SECONDS,
        )

    def ask(self) -> Snapshot:
        import ssl

        import urllib3

        url, login = self._daemon.url, self._daemon.authorization
        headers = {"Connection": "close"} | ({"Authorization": login} if login else {})
        try:
            response = self._pool.request("GET", f"{url}/api/status", headers=headers)
            if (status := response.status) != HTTPStatus.OK:
                advice = _ADVICE.get(status, "")
                raise SourceError(f"The daemon at {url} answered {status} {response.reason}.{advice}")
            return msgspec.json.decode(response.data, type=Snapshot)
        except urllib3.exceptions.SSLError as error:
            untrusted = isinstance(error.args[0], ssl.SSLCertVerificationError)
            advice = " If a private authority signed its certificate, give --ca-file." if untrusted else ""
            raise SourceError(f"TLS with {url} failed: {error}.{advice}") from None
        except urllib3.exceptions.HTTPError as error:
            hung_up = isinstance(error, urllib3.exceptions.ProtocolError) and url.startswith("http:")
            advice = ". If it serves TLS, use https://" if hung_up else ""
            raise SourceError(f"No daemon answers at {url}: {error.__cause__ or error}{advice}") from None
        except ValueError:
            raise SourceError(
                f"The answer from {url} is not a status document of this version. "
                "Check --url, and use the same version as the daemon."
            ) from None


@contextmanager
def local_monitor(settings: Settings) -> Iterator[Callable[[], Snapshot]]:
    """Runs a monitor in this process. It saves no state and sends no alerts: the daemon does that."""
    from laravel_queue_exporter.daemon.monitor import Monitor

    monitor = Monitor(
        replace(settings, state_dir=None, interval=min(settings.interval, _WATCH_INTERVAL_SECONDS))
    )

    def current() -> Snapshot:
        if (publication := monitor.current()) is None:
            raise SourceError("Waiting for the first poll.")
        return publication.snapshot

    monitor.start()
    try:
        yield current
    finally:
        monitor.stop()
