"""TLS contexts are built once."""

import shutil
import ssl

import pytest

from laravel_queue_exporter.clients.sql.client import SqlClient
from laravel_queue_exporter.clients.tls_contexts import tls_context
from laravel_queue_exporter.model.addresses import Tls
from laravel_queue_exporter.model.errors import UnreachableError
from laravel_queue_exporter.settings.addresses import parse_database_url
from tests.support.servers.certificates import create_certificates


def test_a_context_is_kept_until_its_file_is_renewed(new_folder):
    old, new = (create_certificates(new_folder("tls")) for _ in range(2))
    tls = Tls(ca_file=str(old.ca_file))
    first = tls_context(tls)
    assert tls_context(tls) is first

    shutil.move(new.ca_file, old.ca_file)

    assert tls_context(tls).get_ca_certs(binary_form=True) != first.get_ca_certs(binary_form=True)


def test_a_plain_mysql_url_does_not_load_the_systems_authorities(closed_port, monkeypatch):
    loads = []
    monkeypatch.setattr(ssl.SSLContext, "load_default_certs", lambda *args: loads.append(args))
    client = SqlClient(parse_database_url(f"mysql://monitor@127.0.0.1:{closed_port}/shop"), "jobs", 5)

    with pytest.raises(UnreachableError):
        client.read(lambda reads: reads.started)

    assert loads == []
