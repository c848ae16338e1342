"""The real daemon behind TLS or a login, and a client that gets in."""

import re
import signal

import urllib3

from tests.support.product.daemon import Daemon
from tests.support.system.waiting import DEADLINE_SECONDS


class SecuredDaemon(Daemon):
    """`client` is the default for `get`: its `headers`, and urllib3's TLS options such as `ca_certs`."""

    def __init__(self, folder, *args, client=None, **options):
        super().__init__(folder, *args, **options)
        self.client = client or {}

    def __enter__(self):
        try:
            found = self.wait_for(
                lambda: re.search(r"Listening on (https?://(127\.0\.0\.1:(\d+)))", self.log)
            )
        except BaseException:
            self.kill()
            raise
        self.url, self.address, self.port = found[1], found[2], int(found[3])
        return self

    def get(self, path, **client):
        with urllib3.PoolManager(**self.client | client) as pool:
            return pool.request("GET", self.url + path, retries=False, timeout=DEADLINE_SECONDS)

    def reload(self):
        """Whether the settings were taken."""

        def outcomes():
            return re.findall(r"The settings were (not )?reloaded", self.log)

        before = len(outcomes())
        self.send_signal(signal.SIGHUP)
        return self.wait_for(lambda: outcomes()[before:]) == [""]


def basic(login):
    return urllib3.make_headers(basic_auth=login, basic_auth_encoding="utf-8")


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def tls_section(certificates):
    return {"cert_file": str(certificates.cert_file), "key_file": str(certificates.key_file)}
