"""Describes effective settings for display, with secrets masked."""

from collections.abc import Callable, Iterator

from laravel_queue_exporter.model.settings import (
    Connection,
    FailedJobsTable,
    Listen,
    Origin,
    RedisAddress,
    SqlAddress,
    Tls,
)

DEFAULT = "default"
_MASK = "***"

# Given a setting's key in the file, says where its value came from.
OriginOf = Callable[[str], str]


def connection_origins(application: str, connection: Connection, origin_of: OriginOf) -> Iterator[Origin]:
    timers = connection.timers
    values = {"url": describe_address(connection.address)}
    if connection.driver == "redis":
        values["prefix"] = "discovered" if connection.prefix is None else connection.prefix or "none"
    else:
        values["table"] = connection.table
    values["retry_after"] = _known(timers.retry_after, "s")
    values["worker_timeout"] = _known(timers.worker_timeout, "s")
    values["worker_tries"] = _known(timers.worker_tries, "")
    values["queues"] = ", ".join(connection.queues) or "discovered"
    for key, value in values.items():
        yield Origin(f"{application}.{connection.name}.{key}", value, origin_of(key))


def failed_jobs_origins(application: str, table: FailedJobsTable, origin_of: OriginOf) -> Iterator[Origin]:
    yield Origin(f"{application}.failed_jobs.url", describe_address(table.address), origin_of("url"))
    yield Origin(f"{application}.failed_jobs.table", table.table, origin_of("table"))


def describe_listen(listen: Listen) -> str:
    return f"[{listen.host}]:{listen.port}" if ":" in listen.host else f"{listen.host}:{listen.port}"


def describe_address(address: RedisAddress | SqlAddress) -> str:
    """A URL rebuilt from its parts, so that nothing else in the user's text can show."""
    login = _describe_login(address)
    if isinstance(address, RedisAddress):
        if address.socket:
            return f"unix://{login}{address.socket}?db={address.database}"
        url = f"{'rediss' if address.tls else 'redis'}://{login}{address.server}/{address.database}"
    elif address.dialect == "sqlite":
        return f"sqlite:///{address.database}"
    elif address.socket:
        query = "unix_socket=" if address.dialect == "mysql" else f"port={address.port}&host="
        url = f"{address.dialect}://{login}/{address.database}?{query}{address.socket}"
    else:
        url = f"{address.dialect}://{login}{address.server}/{address.database}"
    return f"{url} ({_describe_tls(address.tls)})" if address.tls else url


def _describe_login(address: RedisAddress | SqlAddress) -> str:
    if address.password:
        return f"{address.username or ''}:{_MASK}@"
    if not address.username:
        return ""
    # redis-cli reads a lone word before the @ as the password, so it may well be one.
    return f"{_MASK}@" if isinstance(address, RedisAddress) else f"{address.username}@"


def _describe_tls(tls: Tls) -> str:
    if not tls.verify:
        return "TLS, certificate not checked"
    return "TLS" if tls.check_hostname else "TLS, host name not checked"


def _known(value: int | None, unit: str) -> str:
    return "unknown" if value is None else f"{value}{unit}"
