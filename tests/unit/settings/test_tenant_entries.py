"""Which parts of an entry are repeated for each tenant, and which are watched once."""

import pytest

from laravel_queue_exporter.model.settings import Origin
from laravel_queue_exporter.model.tenants import like_pattern, with_tenants
from tests.support.laravel.app_folders import make_app
from tests.unit.settings.test_config_file import load, mistakes

DATABASES = "databases: 'tenant_*'"
JOBS = "connections: {jobs: {driver: database, url: 'mysql://db', retry_after: 30, queues: [mail]}}"
MYSQL = {"DB_CONNECTION": "mysql", "DB_HOST": "db", "DB_DATABASE": "central"}


def entry(*lines, name="shop"):
    return f"  {name}:\n" + "".join(f"    {line}\n" for line in lines)


def expanded(*entries, found=("tenant_a",)):
    settings = load("applications:\n" + "".join(entries))
    names = {group.key: found for group in settings.tenant_groups}
    return {app.name: app for app in with_tenants(settings, names).applications}


def databases_of(app):
    parts = {each.name: each for each in app.connections} | {
        "failed_jobs": app.failed_jobs,
        "cache": app.cache,
    }
    return {name: part.address.database for name, part in parts.items() if part}


def test_only_urls_with_no_database_are_repeated():
    connections = JOBS.replace("{jobs", "{redis: {driver: redis, url: 'redis://cache/2'}, jobs")
    apps = expanded(
        entry(DATABASES, connections, "failed_jobs: {url: 'mysql://db/central'}", "labels: {team: web}")
    )

    assert {name: databases_of(app) for name, app in apps.items()} == {
        "shop": {"redis": 2, "failed_jobs": "central"},
        "shop/tenant_a": {"jobs": "tenant_a"},
    }
    tenant = apps["shop/tenant_a"]
    assert (tenant.labels, tenant.entry) == ((("team", "web"),), "shop")
    assert (tenant.connections[0].timers.retry_after, tenant.connections[0].queues) == (30, ("mail",))


def test_schemas_fill_the_search_path_unless_the_url_or_the_table_has_one():
    apps = expanded(
        entry(
            "schemas: 'tenant_*'",
            JOBS.replace("mysql://db", "pgsql://db/shop"),
            "failed_jobs: {url: 'pgsql://db/shop?search_path=public'}",
            "batches: {url: 'pgsql://db/shop', table: public.job_batches}",
        )
    )

    tenant = apps["shop/tenant_a"]
    assert tenant.connections[0].address.search_path == ("tenant_a",)
    assert (tenant.failed_jobs, tenant.batches) == (None, None)
    assert apps["shop"].batches.table == "public.job_batches"


@pytest.mark.parametrize(
    ("override", "user"),
    [("labels: {}", "root"), ("connections: {database: {url: 'mysql://ops@db'}}", "ops")],
)
def test_a_folders_jobs_table_is_watched_centrally_and_in_each_tenant(tmp_path, override, user):
    make_app(tmp_path / "app", env=MYSQL)

    shop, tenant = expanded(entry("path: app", DATABASES, override)).values()

    assert databases_of(shop) == {"database": "central", "failed_jobs": "central", "cache": "central"}
    assert databases_of(tenant) == {"database": "tenant_a", "cache": "central"}
    parts = (shop.failed_jobs, *shop.connections, *tenant.connections)
    assert {part.address.username for part in parts} == {user}
    assert (bool(shop.folder), tenant.folder) == (True, None)
    assert tenant.maintenance_file == shop.maintenance_file
    assert (shop.shows_all_jobs, tenant.shows_all_jobs) == (False, False)


def test_the_tables_that_a_tenancy_package_moves_are_no_longer_missed(tmp_path):
    lock = '{"packages": [{"name": "stancl/tenancy", "version": "v3.9.1"}]}'
    steps = "[DatabaseTenancyBootstrapper::class, BatchTenancyBootstrapper::class]"
    tenancy = f"<?php return ['bootstrappers' => {steps}];"
    make_app(tmp_path / "app", env=MYSQL, files={"composer.lock": lock, "config/tenancy.php": tenancy})

    def missed(app):
        return [unread.what for unread in app.unread if "tenant tables" in unread.what]

    (without,) = expanded(entry("path: app")).values()
    shop, tenant = expanded(entry("path: app", DATABASES)).values()

    assert (len(missed(without)), missed(shop)) == (2, [])
    assert (tenant.batches.address.database, tenant.failed_jobs) == ("tenant_a", None)


def test_a_tenant_is_left_to_the_application_or_the_earlier_entry_that_has_it():
    apps = expanded(
        entry("databases: 'tenant_[ab]'", JOBS, name="first"),
        entry(DATABASES, JOBS),
        entry(JOBS.replace("//db", "//db/tenant_b"), name="big"),
        found=("tenant_a", "tenant_b", "tenant_c"),
    )

    assert list(apps) == ["first", "shop", "big", "first/tenant_a", "shop/tenant_c"]


def test_the_tenants_settings_are_shown_once_under_the_pattern():
    origins = load("applications:\n" + entry(DATABASES, JOBS)).origins

    assert Origin("shop.databases", "tenant_*", "q.yaml:3") in origins
    assert Origin("shop/tenant_*.jobs.url", "mysql://db:3306/tenant_*", "q.yaml:4") in origins


@pytest.mark.parametrize(
    ("glob", "like"), [("t_*", "t!_%"), ("a?!", "a_!!"), ("t[0-9][!]]x", "t__x"), ("a[", "a["), ("[]", "[]")]
)
def test_a_glob_as_a_like_pattern(glob, like):
    assert like_pattern(glob, "!") == like


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([JOBS], "3: applications.shop.connections.jobs.url: has no database name, as in mysql://"),
        (["schemas: a*", JOBS], "4: applications.shop.connections.jobs.url: has no database name"),
        (["databases: tenant_%", JOBS], "3: applications.shop.databases: must be a glob such as tenant_*"),
        ([DATABASES, "schemas: a*", JOBS], "4: applications.shop.schemas: cannot be combined with databases"),
        ([DATABASES, JOBS.replace("//db", "//db/a")], "3: applications.shop.databases: needs a MySQL,"),
        (["schemas: a*", JOBS.replace("//db", "//db/a")], "3: applications.shop.schemas: needs a PostgreSQL"),
        ([DATABASES, JOBS.replace("30", "30, table: a.b")], "4: applications.shop.connections.jobs: has a"),
        ([DATABASES, JOBS.replace("30", "0")], "4: applications.shop.connections.jobs.retry_after: must"),
    ],
)
def test_mistake_in_an_entry(lines, expected):
    (only,) = mistakes("applications:\n" + entry(*lines)).splitlines()

    assert only.startswith(f"q.yaml:{expected}")
