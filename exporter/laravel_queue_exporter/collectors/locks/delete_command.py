"""The command that a person can run to delete a lock. It is shown, and never run."""

import shlex

from laravel_queue_exporter.model.addresses import Dialect, RedisAddress
from laravel_queue_exporter.model.settings import CacheStore


def delete_command(store: CacheStore, key: str) -> str:
    """A command that deletes this key and no other, whatever characters the job's id has."""
    address = store.address
    if isinstance(address, RedisAddress):
        return _redis_cli(address, key)
    column = "`key`" if address.dialect == "mysql" else "key"
    value = _sql_literal(key, address.dialect)
    return f"DELETE FROM {store.table} WHERE {column} = {value};"  # noqa: S608 - shown, never run


def _redis_cli(address: RedisAddress, key: str) -> str:
    """It leaves out the exporter's own user, who may only read."""
    words = ["redis-cli"]
    if address.sentinel:
        words += ["-h", "MASTER_HOST", "-p", "MASTER_PORT"]
    else:
        words += ["-s", address.socket] if address.socket else ["-h", address.host, "-p", str(address.port)]
    words += ["-c"] if address.cluster_seeds else []
    words += ["--tls"] if address.tls else []
    words += ["--askpass"] if address.password else []
    words += ["-n", str(address.database)]
    if not key.isprintable():
        words.append("--quoted-input")
        key = '"' + "".join(f"\\x{byte:02x}" for byte in key.encode()) + '"'
    return shlex.join([*words, "DEL", key])


def _sql_literal(text: str, dialect: Dialect) -> str:
    if text.isprintable():
        escaped = text.replace("\\", "\\\\") if dialect == "mysql" else text
        return "'" + escaped.replace("'", "''") + "'"
    digits = text.encode().hex()
    return {
        "mysql": f"x'{digits}'",
        "pgsql": f"convert_from(decode('{digits}', 'hex'), 'UTF8')",
        "sqlite": f"CAST(x'{digits}' AS TEXT)",
    }[dialect]
