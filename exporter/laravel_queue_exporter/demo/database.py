"""The simulated app's SQLite file, with Laravel 13's default queue tables."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_SCHEMA = """
CREATE TABLE jobs (
    id integer primary key autoincrement not null,
    queue varchar not null,
    payload text not null,
    attempts integer not null,
    reserved_at integer,
    available_at integer not null,
    created_at integer not null
);
CREATE INDEX jobs_queue_index ON jobs (queue);
CREATE TABLE failed_jobs (
    id integer primary key autoincrement not null,
    uuid varchar not null,
    connection varchar not null,
    queue varchar not null,
    payload text not null,
    exception text not null,
    failed_at datetime not null default CURRENT_TIMESTAMP
);
CREATE INDEX failed_jobs_connection_queue_failed_at_index ON failed_jobs (connection, queue, failed_at);
CREATE UNIQUE INDEX failed_jobs_uuid_unique ON failed_jobs (uuid);
"""


class Database:
    """Creates the file. Its one connection is used by one thread at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        self._connection = sqlite3.connect(path, check_same_thread=False)
        # The file is temporary, and waiting for a slow disk would make healthy jobs seem late.
        self._connection.execute("PRAGMA synchronous = OFF")
        self._connection.executescript(_SCHEMA)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._connection:
            yield self._connection

    def close(self) -> None:
        with self._lock:
            self._connection.close()
