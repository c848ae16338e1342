"""Laravel's database queue driver, on SQLite."""

import sqlite3
import time
from collections.abc import Callable, Mapping

from laravel_queue_exporter.demo.database import Database
from laravel_queue_exporter.demo.job_class import encode
from laravel_queue_exporter.demo.store import Reservation


class SqliteStore:
    """A QueueDriver on the `jobs` table."""

    def __init__(self, database: Database, retry_after: int, clock: Callable[[], float] = time.time) -> None:
        self._database = database
        self._retry_after = retry_after
        self._clock = clock

    def push(self, queue: str, payload: Mapping[str, object], delay: int | None = None) -> None:
        with self._database.transaction() as sql:
            self._insert(sql, queue, encode(payload), attempts=0, delay=delay or 0)

    def pop(self, queue: str) -> Reservation | None:
        with self._database.transaction() as sql:
            now = int(self._clock())
            row = sql.execute(
                "SELECT id, payload, attempts + 1 FROM jobs WHERE queue = ?"
                " AND (reserved_at IS NULL AND available_at <= ? OR reserved_at <= ?) ORDER BY id LIMIT 1",
                (queue, now, now - self._retry_after),
            ).fetchone()
            if row is None:
                return None
            row_id, payload, attempt = row
            sql.execute("UPDATE jobs SET reserved_at = ?, attempts = ? WHERE id = ?", (now, attempt, row_id))
        return Reservation(queue=queue, payload=payload, attempt=attempt, receipt=row_id)

    def delete(self, job: Reservation) -> None:
        """Deletes by id alone, so a worker that lost its lease deletes the row that another now holds."""
        with self._database.transaction() as sql:
            sql.execute("DELETE FROM jobs WHERE id = ?", (job.receipt,))

    def release(self, job: Reservation, delay: int) -> None:
        with self._database.transaction() as sql:
            sql.execute("DELETE FROM jobs WHERE id = ?", (job.receipt,))
            self._insert(sql, job.queue, job.payload, attempts=job.attempt, delay=delay)

    def size(self, queue: str) -> int:
        with self._database.transaction() as sql:
            return int(sql.execute("SELECT count(*) FROM jobs WHERE queue = ?", (queue,)).fetchone()[0])

    def _insert(
        self, sql: sqlite3.Connection, queue: str, payload: str, *, attempts: int, delay: int
    ) -> None:
        now = int(self._clock())
        sql.execute(
            "INSERT INTO jobs (queue, payload, attempts, available_at, created_at) VALUES (?, ?, ?, ?, ?)",
            (queue, payload, attempts, now + delay, now),
        )
