"""SQL grants are printed once for each database."""

from dataclasses import replace

import pytest

from laravel_queue_exporter.grants.sql import sql_grants
from laravel_queue_exporter.model.addresses import SqlAddress
from laravel_queue_exporter.model.settings import Application, FailedJobsTable

BY_HOST = SqlAddress(dialect="pgsql", host="127.0.0.1", port=5432, database="shop")
BY_SOCKET = replace(BY_HOST, host="", socket="/run/postgresql")


@pytest.mark.parametrize(
    ("address", "changes", "count"),
    [
        (BY_HOST, {"host": "localhost"}, 1),
        (BY_HOST, {"search_path": ("public",)}, 1),
        (BY_HOST, {"search_path": ("tenant",)}, 2),
        (BY_HOST, {"database": "blog"}, 2),
        (BY_SOCKET, {"port": 5433}, 2),
    ],
)
def test_two_addresses_share_their_grants_only_if_they_are_one_database(address, changes, count):
    applications = [
        Application(name="shop", connections=(), failed_jobs=FailedJobsTable(address=each))
        for each in (address, replace(address, **changes))
    ]

    assert len(list(sql_grants(applications, "monitor"))) == count
