"""Builds each TLS context once, because loading the system's authorities takes about 20 ms and 1 MB."""

import ssl
import threading
from functools import lru_cache
from pathlib import Path

from laravel_queue_exporter.model.addresses import Tls

_building = threading.Lock()


def tls_context(tls: Tls, *, always_trusts_system: bool = False) -> ssl.SSLContext:
    """A renewed file gives a new context. By default, a `ca_file` replaces the system's authorities."""
    trusts_system = tls.verify and (always_trusts_system or not tls.ca_file)
    system_file = ssl.get_default_verify_paths().cafile if trusts_system else None
    versions = tuple(
        _version(path) for path in (tls.ca_file, tls.cert_file, tls.key_file, system_file) if path
    )
    with _building:
        return _build(tls, versions, trusts_system=trusts_system)


def _version(path: str) -> tuple[int, ...]:
    status = Path(path).stat()
    return status.st_ino, status.st_size, status.st_ctime_ns


@lru_cache(maxsize=32)
def _build(tls: Tls, _versions: object, *, trusts_system: bool) -> ssl.SSLContext:
    if trusts_system:
        context = ssl.create_default_context()
        if tls.ca_file:
            context.load_verify_locations(tls.ca_file)
    elif tls.ca_file:
        context = ssl.create_default_context(cafile=tls.ca_file)
    else:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = tls.verify and tls.check_hostname
    context.verify_mode = ssl.CERT_REQUIRED if tls.verify else ssl.CERT_NONE
    if tls.cert_file:
        context.load_cert_chain(tls.cert_file, tls.key_file)
    return context
