"""SQL servers that differ from the usual ones."""

import json

from sqlalchemy import text

from laravel_queue_exporter.clients.sql.client import SqlClient
from laravel_queue_exporter.collectors.failed_jobs.readers.rows import FailedJobs
from laravel_queue_exporter.collectors.queues.drivers.database.driver import DatabaseQueues as DatabaseDriver
from laravel_queue_exporter.model.settings import FailedJobsTable
from laravel_queue_exporter.settings.addresses import parse_database_url
from tests.support.laravel.payloads import JOB_CLASS, payload
from tests.support.laravel.stored_queues import DatabaseQueues
from tests.support.servers.database import PASSWORD, USERNAME, Database
from tests.support.servers.proxy import Proxy


def test_postgresql_in_sql_ascii_with_text_that_is_not_utf8(shared_sql_server, closing):
    server = shared_sql_server("pgsql")
    server.admin.execute("CREATE DATABASE legacy ENCODING 'SQL_ASCII' TEMPLATE template0")
    database = closing(Database("pgsql", "legacy?client_encoding=utf8", server))
    database.create_tables()
    address = parse_database_url(f"pgsql://{USERNAME}:{PASSWORD}@{server.address}/legacy")
    queues = DatabaseQueues(database)
    store = closing(DatabaseDriver(address, "jobs"))
    failed_jobs = closing(FailedJobs(FailedJobsTable(address=address, table="failed_jobs")))
    cursor = failed_jobs.read().cursor
    # One of the two is cut in the middle of a character.
    for padding in ("", "x"):
        job = payload(data={"commandName": JOB_CLASS, "command": padding + "é" * 5000})
        queues.ready(json.dumps(job, ensure_ascii=False, separators=(",", ":")), queue=f"café{padding}")
    queues.ready(queue="latin")
    queues.failed()
    latin = "convert_from(decode('636166e9', 'hex'), 'SQL_ASCII')"
    database.execute(f"UPDATE jobs SET queue = {latin} WHERE queue = 'latin'")
    database.execute(f"UPDATE failed_jobs SET exception = exception || {latin}")

    counts = store.count(()).queues

    assert {queue.name: count.next_job.job_class for queue, count in counts.items()} == dict.fromkeys(
        ("café", "caféx", "caf\ufffd"), JOB_CLASS
    )
    assert [failure.job_class for failure in failed_jobs.read(cursor).failures] == [JOB_CLASS]
    assert failed_jobs.read_stats().exceptions[0].exception_class == "RuntimeException"


def test_a_mysql_proxy_that_refuses_settings_and_variables_is_still_read(create_database, closing):
    database = create_database("mysql")
    refused = (b"lock_wait_timeout", b"READ ONLY", b"innodb_read_only", b"max_connections", b"GLOBAL STATUS")
    proxy = closing(Proxy(database.server, requests={word: b"x" * len(word) for word in refused}))
    url = f"mysql://{USERNAME}:{PASSWORD}@{proxy.address}/{database.name}?sslmode=disable"
    client = closing(SqlClient(parse_database_url(url), "jobs", 20))

    def read(reads):
        return reads.on_replica, reads.rows(text("SELECT COUNT(*) FROM jobs"))[0][0]

    assert client.read(read) == (False, 0)
    with database.server.as_replica():
        assert client.read(read) == (True, 0)
    assert sum(b"innodb_read_only" in each for each in proxy.sent) == 1
