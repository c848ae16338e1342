"""The age, size and exception classes of `failed_jobs`."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.laravel.captures import load_database_capture
from tests.support.laravel.stored_queues import DatabaseQueues
from tests.support.product.cli import run_cli


def read_stats(database):
    status = json.loads(run_cli("status", "--database-url", database.url, "--format", "json").stdout)
    return status["failed_jobs"][0]


def exceptions(view):
    return {count["exception_class"]: count["rows"] for count in view["table"]["exceptions"]}


def set_first_failed_at(database, value):
    database.execute("UPDATE failed_jobs SET failed_at = :at WHERE id = 1", at=value)


def test_the_age_size_and_classes_of_a_captured_table(database, start_daemon):
    load_database_capture("laravel-13/sqlite", database)
    set_first_failed_at(database, f"{datetime.now(UTC) - timedelta(days=40, hours=23):%Y-%m-%d %H:%M:%S}")

    scrape = start_daemon("--database-url", database.url).wait_for_value(
        "failed_jobs_age_seconds", 40 * 86_400
    )

    assert scrape.value("failed_jobs_by_exception", exception_class="RuntimeException") == 2
    assert scrape.total("failed_jobs_by_exception") == 5
    size = scrape.value("failed_jobs_size_bytes")
    assert size is None if database.dialect == "sqlite" else size > 8000


@pytest.mark.parametrize("zone_hours", [-12, 14])
def test_no_time_zone_makes_a_row_older_than_it_is(sqlite_database, zone_hours):
    DatabaseQueues(sqlite_database).failed()
    written = datetime.now(UTC) - timedelta(hours=23) + timedelta(hours=zone_hours)
    set_first_failed_at(sqlite_database, f"{written:%Y-%m-%d %H:%M:%S}")

    assert read_stats(sqlite_database)["table"]["oldest_days"] == 0


def test_only_class_names_leave_and_they_are_capped(sqlite_database):
    texts = ["PDOException: secret", "TypeError in /secret.php:1", "Exception@anonymous/secret.php:3$0: x"]
    texts += ["secret: secret", "", "secret@example.com"]
    for text in [*texts, *texts, *(f"App\\Errors\\Kind{n}: secret" for n in range(10))]:
        DatabaseQueues(sqlite_database).failed(exception=text)
    set_first_failed_at(sqlite_database, "yesterday")

    view = read_stats(sqlite_database)

    top = {"unknown": 6, "PDOException": 2, "TypeError": 2, "Exception": 2, "__other__": 4}
    assert exceptions(view) == top | {f"App\\Errors\\Kind{n}": 1 for n in range(6)}
    assert view["table"]["oldest_days"] is None


def test_a_table_that_cannot_be_surveyed_is_still_counted(sqlite_database):
    DatabaseQueues(sqlite_database).failed()
    sqlite_database.execute("ALTER TABLE failed_jobs RENAME COLUMN failed_at TO created_at")

    view = read_stats(sqlite_database)

    assert (view["stored"], view["table"]) == (1, None)
