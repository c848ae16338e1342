"""Which collector reads a store, and under what key its state is saved."""

import hashlib

from laravel_queue_exporter.model.addresses import QueueAddress, RedisAddress
from laravel_queue_exporter.model.settings import Settings


def acl_user(address: QueueAddress) -> str | None:
    """A Redis ACL may confine each app's user to its own keys, so each user needs a collector of its own."""
    return address.username if isinstance(address, RedisAddress) else None


def key_for_user(key: str, user: str | None) -> str:
    """The user is hashed: keys are saved, and the lone word in `redis://word@host` may be a password."""
    return f"{key} {hashlib.sha256(user.encode()).hexdigest()[:8]}" if user else key


def is_scanned_for_queues(address: QueueAddress, settings: Settings) -> bool:
    """Whether the queues' collector scans this Redis database, and sends `ScannedKeys` to the others."""
    stores = (connection.address for app in settings.applications for connection in app.connections)
    identity = address.store_identity()
    return isinstance(address, RedisAddress) and any(each.store_identity() == identity for each in stores)
