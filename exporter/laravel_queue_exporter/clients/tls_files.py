"""Names a TLS file that cannot be read, which OpenSSL's own errors do not."""

import os

from laravel_queue_exporter.model.addresses import Tls


def unreadable_tls_file(tls: Tls | None) -> str | None:
    for path in (tls.ca_file, tls.cert_file, tls.key_file) if tls else ():
        if path and "-----BEGIN" in path:
            return "a TLS file is given as its PEM text; give its path"
        if path and not os.access(path, os.R_OK):
            return f"the TLS file {path} is missing, or this user may not read it"
    return None
