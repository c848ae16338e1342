"""The minimum Redis ACL that allows everything in the settings to be read."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from laravel_queue_exporter.laravel.cache_stores import cache_stores_of, lock_stores_of
from laravel_queue_exporter.laravel.redis_servers import redis_servers_of
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.grants import Grants
from laravel_queue_exporter.model.hash_tags import forms_of
from laravel_queue_exporter.model.locks import MARKERS
from laravel_queue_exporter.model.settings import Application, HorizonStore

_SERVER = "info time"
_QUEUES = "exists lindex llen lpos lrange memory|usage scan time type zcard zcount zrange zrangebyscore"
_PAUSES = "exists scan"
_LOCKS = "getrange pttl scan time"
_HORIZON = "exists hmget pttl scan sscan time zcard zcount zrange zrevrange zrevrangebyscore zscore"
_CONTROL_KEYS = ("illuminate:queue*", "illuminate:foundation:down")
_DEFAULT_HORIZON = "*horizon:*"


class _Need(NamedTuple):
    address: RedisAddress
    commands: str
    patterns: Sequence[str]


def redis_grants(applications: Iterable[Application], user: str, *, with_config: bool) -> Iterator[Grants]:
    servers: dict[str, list[_Need]] = defaultdict(list)
    for application in applications:
        for need in _needs(application):
            servers[need.address.server_identity].append(need)
    for needs in servers.values():
        address = needs[0].address
        commands = {command for need in needs for command in need.commands.split()}
        if with_config and "info" in commands:
            commands.add("config|get")
        if not address.cluster_seeds and any(need.address.database for need in needs):
            commands.add("select")
        if _may_be_a_cluster(address):
            commands |= {"asking", "cluster|slots"}
        patterns = sorted({pattern for need in needs for pattern in need.patterns})
        # Redis refuses any pattern that follows `*`.
        patterns = ["*"] if "*" in patterns else patterns
        yield Grants(
            title=f"Redis on {address.server}",
            notes=(
                *_notes(address, patterns, commands),
                *_login_notes(user),
                f"On Redis 6, use this instead: {_setuser(user, '~', patterns, {*commands, 'hello'})}",
                *_managed_notes(address, patterns, commands),
            ),
            statements=(_setuser(user, "%R~", patterns, commands),),
        )
        if address.sentinel:
            yield Grants(
                title=f"The Sentinels of {address.server}",
                notes=(
                    "Needed only if the Sentinels have users. Run it on each Sentinel.",
                    *_login_notes(user),
                ),
                statements=(_setuser(user, "", (), ["sentinel|get-master-addr-by-name"]),),
            )


def _may_be_a_cluster(address: RedisAddress) -> bool:
    """A plain URL may lead to a cluster, as a managed service's endpoint does."""
    return not (address.sentinel or address.socket or address.database)


def _needs(application: Application) -> Iterator[_Need]:
    for server in redis_servers_of(application):
        yield _Need(server, _SERVER, ())
    for connection in application.connections:
        if isinstance(address := connection.address, RedisAddress):
            yield _Need(address, _QUEUES, [f"{_prefix_pattern(connection.prefix)}queues:*"])
            if application.horizon is None and "horizon" not in application.lacks:
                yield _Need(address, _HORIZON, [_DEFAULT_HORIZON])
    if horizon := application.horizon:
        yield _Need(horizon.address, _HORIZON, _horizon_patterns(horizon))
    for stores, commands, names in (
        (cache_stores_of(application), _PAUSES, _CONTROL_KEYS),
        (lock_stores_of(application), _LOCKS, [f"{marker}*" for marker in MARKERS.values()]),
    ):
        for store in stores:
            if isinstance(store.address, RedisAddress):
                yield _Need(store.address, commands, [_prefix_pattern(store.prefix) + name for name in names])


def _horizon_patterns(horizon: HorizonStore) -> list[str]:
    if horizon.prefix is None:
        return [_DEFAULT_HORIZON]
    prefixes = forms_of(horizon.prefix) if _may_be_a_cluster(horizon.address) else [horizon.prefix]
    return [f"{_prefix_pattern(prefix)}*" for prefix in prefixes]


def _managed_notes(address: RedisAddress, patterns: Sequence[str], commands: set[str]) -> Iterator[str]:
    """The rule has Redis 6's form, which every engine takes. ElastiCache refuses one that names CONFIG."""
    if not (address.sentinel or address.socket):
        rules = _rules([f"~{pattern}" for pattern in patterns], {*commands, "hello"} - {"config|get"})
        yield f"ElastiCache and MemoryDB block ACL SETUSER. There, use this access string: on {rules}"


def _login_notes(user: str) -> tuple[str, str]:
    return (
        f"Give the user a password with: ACL SETUSER {user} >PASSWORD",
        "Then save the user, or a restart loses it: CONFIG REWRITE, or ACL SAVE if there is an aclfile.",
    )


def _notes(address: RedisAddress, patterns: Sequence[str], commands: set[str]) -> Iterator[str]:
    if address.sentinel or address.cluster_seeds:
        yield "Run it on every node, replicas included: users are not replicated."
    elif "asking" in commands:
        yield "If this is a cluster, run it on every node. If not, asking and cluster|slots may be left out."
    if _DEFAULT_HORIZON in patterns:
        yield "If Horizon's prefix does not end in horizon:, give it in the config file."
    if "config|get" in commands:
        yield "CONFIG GET also lets this user read the server's own password."


def _prefix_pattern(prefix: str | None) -> str:
    """A key pattern for the prefix. An ACL cannot hold white space, so `?` replaces it."""
    if prefix is None:
        return "*"
    return re.sub(r"[\x00-\x20\x7f]", "?", re.sub(r"[][*?\\]", r"\\\g<0>", prefix))


def _setuser(user: str, access: str, patterns: Iterable[str], commands: Iterable[str]) -> str:
    keys = (_quoted(access + pattern) for pattern in patterns)
    return f"ACL SETUSER {user} on resetkeys {_rules(keys, commands)}"


def _rules(keys: Iterable[str], commands: Iterable[str]) -> str:
    return " ".join([*keys, "-@all", *(f"+{command}" for command in sorted(commands))])


def _quoted(word: str) -> str:
    """Quotes a word for redis-cli."""
    if not re.search(r"""["'\\]""", word):
        return word
    return '"' + re.sub(r'["\\]', r"\\\g<0>", word) + '"'
