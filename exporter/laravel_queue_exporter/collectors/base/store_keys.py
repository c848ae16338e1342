"""Which collector reads a store, and under what key its state is saved."""

import hashlib

from laravel_queue_exporter.model.addresses import QueueAddress, RedisAddress
from laravel_queue_exporter.model.settings import Application, CacheStore, Settings


def acl_user(address: QueueAddress) -> str | None:
    """A Redis ACL may confine each app's user to its own keys, so each user needs a collector of its own."""
    return address.username if isinstance(address, RedisAddress) else None


def key_for_user(key: str, user: str | None) -> str:
    """The user is hashed: keys are saved, and the lone word in `redis://word@host` may be a password."""
    return f"{key} {hashlib.sha256(user.encode()).hexdigest()[:8]}" if user else key


def scanned_for_queues(settings: Settings) -> set[str]:
    """The Redis databases whose keys the queues' collector scans, and sends to the others, by identity."""
    stores = (connection.address for app in settings.applications for connection in app.connections)
    return {address.store_identity() for address in stores if isinstance(address, RedisAddress)}


def interval_of_guess(store: CacheStore, application: Application) -> float | None:
    """A guess must not wake a database that the user lets sleep, by giving its tables an interval."""
    address = store.address
    if not store.guessed or any(connection.address == address for connection in application.connections):
        return None
    tables = (table for table in (application.failed_jobs, application.batches) if table)
    return min((table.interval or 0 for table in tables if table.address == address), default=0) or None
