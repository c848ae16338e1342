"""Faults that last for a `with` block."""

import contextlib
import re


@contextlib.contextmanager
def killed(server):
    server.kill()
    yield
    server.start()


@contextlib.contextmanager
def full(redis_server):
    redis_server.client.config_set("maxmemory", 1)
    yield
    redis_server.client.config_set("maxmemory", 0)


@contextlib.contextmanager
def locked_by_a_migration(database):
    with database.engine.connect() as connection:
        lock = (
            "LOCK TABLES jobs WRITE"
            if database.dialect == "mysql"
            else "LOCK TABLE jobs IN ACCESS EXCLUSIVE MODE"
        )
        connection.exec_driver_sql(lock)
        yield
        connection.invalidate()


@contextlib.contextmanager
def dropped(database):
    """Drops the jobs table, and creates it again empty."""
    database.execute("DROP TABLE jobs")
    yield
    with database.engine.begin() as connection:
        for statement in database.schema():
            if re.search(r"\bjobs(\b|_id_seq)", statement):
                connection.exec_driver_sql(statement)
        if database.dialect == "pgsql" and database.server.guard:
            # PostgreSQL forgets the grants on a dropped table, so an operator runs them again.
            for statement in database.server.guard.granted(database.name):
                if re.search(r"\bjobs\b", statement):
                    connection.exec_driver_sql(statement)
