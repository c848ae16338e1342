"""Describes effective settings for display, with secrets masked."""

from collections.abc import Iterable, Iterator, Mapping

from laravel_queue_exporter.model.addresses import SqlAddress, SqsAddress
from laravel_queue_exporter.model.facts import Place, Unknown
from laravel_queue_exporter.model.settings import Connection, Listen, Origin
from laravel_queue_exporter.model.workers import WorkerGroup
from laravel_queue_exporter.settings.draft import Entry, Value

DEFAULT = "default"
_MAX_PLACES = 3


def connection_origins(application: str, connection: Connection, entry: Entry) -> Iterator[Origin]:
    address, timers = connection.address, connection.timers
    if isinstance(address, SqsAddress):
        values = {"url": address.prefix}
        values |= {key: entry.get(key) for key in ("suffix", "region", "endpoint") if entry.get(key)}
        values |= {key: "***" for key in ("key", "secret", "token") if entry.get(key)}
    elif isinstance(address, SqlAddress):
        values = {"url": address.describe(), "table": connection.table}
    elif connection.driver == "redis":
        values = {"url": entry.get("url").describe(), "prefix": _prefix(connection.prefix)}
    else:
        values = {"url": f"beanstalkd://{address.server}"}
    values["retry_after"] = _known(timers.retry_after, "s")
    if timers.worker_timeout is not None or not connection.workers:
        values["worker_timeout"] = _known(timers.worker_timeout, "s")
    if timers.worker_tries is not None or not connection.workers:
        values["worker_tries"] = _known(timers.worker_tries, "")
    if connection.workers:
        values["workers"] = "; ".join(map(_describe_group, connection.workers))
    yield from _rows(f"{application}.{connection.name}", values, entry)
    origin = _origin(entry, "queues" if "queues" in entry.keys or not connection.queues else "workers")
    yield Origin(
        f"{application}.{connection.name}.queues", ", ".join(connection.queues) or "discovered", origin
    )


def store_origins(name: str, entry: Entry, default_table: str) -> Iterator[Origin]:
    address = entry.get("url")
    values = {"url": address.describe()}
    if isinstance(address, SqlAddress):
        values["table"] = entry.get("table", default_table)
    if "prefix" in entry.keys or not isinstance(address, SqlAddress):
        values["prefix"] = _prefix(entry.get("prefix"))
    return _rows(name, values, entry)


def describe_listen(listen: Listen) -> str:
    return f"[{listen.host}]:{listen.port}" if ":" in listen.host else f"{listen.host}:{listen.port}"


def describe_places(places: Iterable[Place]) -> str:
    distinct = [str(place) for place in dict.fromkeys(places)]
    if len(distinct) > _MAX_PLACES:
        distinct[_MAX_PLACES:] = [f"and {len(distinct) - _MAX_PLACES} more"]
    return ", ".join(distinct) or "Laravel's default"


def describe_unknown(unknown: Unknown) -> str:
    return f"{unknown.why} ({unknown.places[0]})" if unknown.places else unknown.why


def _rows(name: str, values: Mapping[str, str], entry: Entry) -> Iterator[Origin]:
    return (Origin(f"{name}.{key}", value, _origin(entry, key)) for key, value in values.items())


def _origin(entry: Entry, key: str) -> str:
    found = entry.keys.get(key)
    if isinstance(found, Value):
        return found.origin
    return describe_places(found.places) if found else DEFAULT


def _describe_group(group: WorkerGroup) -> str:
    timeout = _known(group.timeout, "s") if group.enforces_timeout else "not enforced"
    return f"{','.join(group.queues)} (timeout {timeout}, tries {_known(group.tries, '')})"


def _prefix(prefix: str | None) -> str:
    return "discovered" if prefix is None else prefix or "none"


def _known(value: int | None, unit: str) -> str:
    return "unknown" if value is None else f"{value}{unit}"
