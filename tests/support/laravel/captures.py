"""Loading what real Laravel workers stored. The formats are in tests/captures/README.md."""

import json
import re
import time
from datetime import datetime, timedelta

from tests.support.system.programs import CHECKOUT

CAPTURES = CHECKOUT / "tests/captures"

_UNIX_TIME = re.compile(r"(?<![\w.])\d{10}(?!\w)")
_DATE_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d")
_MONTH = 30 * 86400


def capture_names(pattern):
    """Names for the loaders: `capture_names("laravel-*/redis")`, `capture_names("horizon/*")`."""
    return sorted(str(path.relative_to(CAPTURES)) for path in CAPTURES.glob(pattern))


def timeline_names(pattern="*"):
    return sorted(path.stem for path in CAPTURES.glob(f"timelines/{pattern}.json"))


def read_timeline(name):
    """A timeline, on the clock that recorded it."""
    return json.loads((CAPTURES / "timelines" / f"{name}.json").read_text())


def load_redis_capture(name, server, database=None):
    """Put a capture into a Redis server, and its failed jobs into `database`. Returns expected.json."""
    read = _shifting_reader(CAPTURES / name, "dump.json")
    keys = read("dump.json")["keys"]
    clients = {db: server.connect(db) for db in {key["db"] for key in keys}}
    for key in keys:
        _write_key(clients[key["db"]], key)
    if database and (CAPTURES / name / "failed_jobs.json").exists():
        _write_tables(database, read("failed_jobs.json")["tables"])
    return read("expected.json")


def load_database_capture(name, database):
    """Replace a database's tables with a capture's. Returns expected.json.

    `name` is such as `laravel-8/mysql`. Rows of another dialect go into the database's default tables.
    """
    laravel, dialect = name.split("/")
    database.create_tables(laravel if dialect == database.dialect else None)
    read = _shifting_reader(CAPTURES / name, "rows.json")
    _write_tables(database, read("rows.json")["tables"])
    return read("expected.json")


def _shifting_reader(folder, dump):
    """Reads a capture's files as if it had been taken this second."""
    captured_at = int(json.loads((folder / dump).read_text())["server_time"])
    shift = int(time.time()) - captured_at

    def shift_unix_time(match):
        number = int(match[0])
        return str(number + shift if abs(number - captured_at) < _MONTH else number)

    def shift_date_time(match):
        return str(datetime.fromisoformat(match[0]) + timedelta(seconds=shift))

    def read(file):
        # Shifting the text reaches the times inside payloads, and keeps PHP's serialised lengths right.
        text = _UNIX_TIME.sub(shift_unix_time, (folder / file).read_text())
        return json.loads(_DATE_TIME.sub(shift_date_time, text))

    return read


def _write_key(client, key):
    name, value = key["key"], key["value"]
    match key["type"]:
        case "string":
            client.set(name, value)
        case "list":
            client.rpush(name, *value)
        case "set":
            client.sadd(name, *value)
        case "hash":
            client.hset(name, mapping=value)
        case "zset":
            client.zadd(name, dict(value))
        case other:
            raise ValueError(f"{name} has the unknown type {other}")
    if key["ttl"] > 0:
        client.expire(name, key["ttl"])


def _write_tables(database, tables):
    for table, rows in tables.items():
        database.insert(table, rows)
        if database.dialect == "pgsql" and table in {"jobs", "failed_jobs"}:
            # Rows with their own ids leave the sequence behind.
            database.execute(f"SELECT setval('{table}_id_seq', MAX(id)) FROM {table}")
