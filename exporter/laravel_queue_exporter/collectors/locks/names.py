"""Finds a lock's application and job class. No result may contain any part of the job's id."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from laravel_queue_exporter.collectors.base.ownership import Owner
from laravel_queue_exporter.model.addresses import RedisAddress
from laravel_queue_exporter.model.locks import LockName
from laravel_queue_exporter.model.names import application_of_prefix
from laravel_queue_exporter.model.settings import Application, CacheStore

_CLASS_THEN_COLON = re.compile(r"((?:[A-Za-z_]\w{0,63}\\){1,9}[A-Za-z_]\w{0,99}):")
_DEFAULT_REDIS_PREFIX = re.compile(r".*?[-_]database[-_]")


class LockUser(NamedTuple):
    """An application that may keep its locks in a store."""

    application: Application
    store: CacheStore


class Holder(NamedTuple):
    """The application that a prefix belongs to."""

    application: str
    colon_after_class: bool  # Proven: it runs Laravel 11 or later.


def lock_class(name: LockName, known: Collection[str], *, colon_after_class: bool) -> str | None:
    """None for a digest, a job's own wording, a shared lock, or a class that cannot be told from its id."""
    if (name.kind == "overlap" or colon_after_class) and (match := _CLASS_THEN_COLON.match(name.subject)):
        return match[1]
    end = ":" if name.kind == "overlap" or colon_after_class else ""
    return max((each for each in known if name.subject.startswith(each + end)), key=len, default=None)


def holders_of(
    prefixes: Collection[str], users: Sequence[LockUser], owners: Sequence[Owner]
) -> Mapping[str, Holder]:
    """A prefix that is left out belongs to another app, whose queues are not monitored."""
    on_redis = isinstance(users[0].store.address, RedisAddress)
    redis_owners = [owner for owner in owners if on_redis and owner.connection.capabilities.has_prefixes]
    holders = {}
    for prefix in prefixes:
        owner = _queue_owner(prefix, users, redis_owners)
        given = (u for u in users if u.store.prefix is not None and _same(u.store.prefix, prefix))
        name = next((user.application.name for user in given), None)
        if name is None and owner and _may_discover(owner, users):
            name = owner.application
        elif name is None and owner is None:
            name = _by_name(prefix, users, redis_owners, alone=len(prefixes) == 1 or not on_redis)
        if name is not None:
            start = owner.prefix if owner else _default_prefix(prefix)
            # Before Laravel 11, a colon followed any cache prefix on Redis.
            modern = on_redis and start is not None and prefix != start and not prefix.endswith(":")
            holders[prefix] = Holder(name, modern)
    return holders


def _same(given: str, prefix: str) -> bool:
    return given.removesuffix(":") == prefix.removesuffix(":")


def _default_prefix(prefix: str) -> str | None:
    return match[0] if (match := _DEFAULT_REDIS_PREFIX.match(prefix)) else None


def _queue_owner(prefix: str, users: Sequence[LockUser], owners: Sequence[Owner]) -> Owner | None:
    # `shop_` does not own what is under `shop_database_`.
    shortest = len(_default_prefix(prefix) or "")
    names = {user.application.name for user in users}
    fitting = [owner for owner in owners if prefix.startswith(owner.prefix) and len(owner.prefix) >= shortest]
    return max(fitting, key=lambda owner: (len(owner.prefix), owner.configured_as in names), default=None)


def _may_discover(owner: Owner, users: Sequence[LockUser]) -> bool:
    return any(
        user.store.prefix is None
        and (owner.configured_as == user.application.name or (not owner.configured_as and user.store.guessed))
        for user in users
    )


def _by_name(prefix: str, users: Sequence[LockUser], owners: Sequence[Owner], *, alone: bool) -> str | None:
    """For applications with no queue prefix to go by."""
    placed = {owner.configured_as for owner in owners}
    free = [user.application for user in users if user.store.prefix is None]
    free = [application for application in free if application.name not in placed]
    default = _default_prefix(prefix)
    on_redis = isinstance(users[0].store.address, RedisAddress)
    for application in free:
        if on_redis and default and not application.named:
            return application_of_prefix(default)
        if _slug(prefix).startswith(
            (f"{_slug(application.name)}_database", f"{_slug(application.name)}_cache")
        ):
            return application.name
    return free[0].name if alone and len(users) == len(free) == 1 else None


def _slug(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name).lower()
