"""SQLite files."""

import sqlite3
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sqlalchemy.dialects.sqlite.pysqlite import SQLiteDialect_pysqlite

from laravel_queue_exporter.clients.sql.connection import LOCK_SECONDS, Fault, ServerState, SqlConnection
from laravel_queue_exporter.model.addresses import SqlAddress
from laravel_queue_exporter.model.errors import SourceError


class SqliteConnection(SqlConnection):
    """The file is opened for each group of reads, so that a replaced file is noticed."""

    errors = (sqlite3.Error, OSError)
    syntax = SQLiteDialect_pysqlite(paramstyle="named")

    def __init__(self) -> None:
        self._driver: Any = None
        self._aborted = False

    @staticmethod
    def fault_of(error: Exception) -> Fault:
        return Fault.MISSING_TABLE if "no such table" in str(error) else Fault.OTHER

    @property
    def is_reusable(self) -> bool:
        return False

    def prepare(self, address: SqlAddress, _deadline: int) -> None:
        path = Path(address.database)
        if not path.is_file():
            raise SourceError("there is no such file")
        connection = sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=LOCK_SECONDS)
        connection.text_factory = lambda value: value.decode(errors="replace")
        connection.set_progress_handler(lambda: self._aborted, 100_000)
        self._driver = connection

    def begin(self, _address: SqlAddress, _deadline: int) -> ServerState:
        return ServerState(time.time(), is_replica=False)

    def fetch(self, sql: str, parameters: Mapping[str, object]) -> Sequence[tuple[Any, ...]]:
        rows: list[tuple[Any, ...]] = self._driver.execute(sql, parameters).fetchall()
        return rows

    def abort(self) -> None:
        self._aborted = True

    def close(self) -> None:
        if self._driver:
            self._driver.close()
            self._driver = None
