"""Names for stores that are equal for two spellings of one place."""

import hashlib

from laravel_queue_exporter.model.addresses import (
    QueueAddress,
    RedisAddress,
)
from laravel_queue_exporter.model.settings import Settings


def key_for_user(key: str, user: str | None) -> str:
    """Keys are saved, and the lone word in `redis://word@host` may well be a password."""
    return f"{key} {hashlib.sha256(user.encode()).hexdigest()[:8]}" if user else key


def is_swept(address: QueueAddress, settings: Settings) -> bool:
    """Whether a queue source sweeps this Redis database, and passes its keys on to the noticeboard."""
    stores = (connection.address for app in settings.applications for connection in app.connections)
    return isinstance(address, RedisAddress) and any(
        address.store_identity() == each.store_identity() for each in stores
    )
