"""Names for stores that are equal for two spellings of one place."""

import hashlib

from laravel_queue_exporter.model.addresses import (
    BeanstalkdAddress,
    QueueAddress,
    RedisAddress,
    SqlAddress,
    SqsAddress,
)
from laravel_queue_exporter.model.settings import Settings


def store_key(address: QueueAddress, table: str = "") -> str:
    match address:
        case RedisAddress():
            return f"redis {address.server_identity} {address.database}"
        case SqlAddress():
            schemas = "" if address.search_path in {(), ("public",)} else f"{','.join(address.search_path)}."
            return f"{address.dialect} {address.server_identity} {address.database} {schemas}{table}"
        case SqsAddress():
            return f"sqs {address.prefix} {address.suffix}"
        case BeanstalkdAddress():
            return f"beanstalkd {address.server_identity}"


def key_for_user(key: str, user: str | None) -> str:
    """Keys are saved, and the lone word in `redis://word@host` may well be a password."""
    return f"{key} {hashlib.sha256(user.encode()).hexdigest()[:8]}" if user else key


def is_swept(address: QueueAddress, settings: Settings) -> bool:
    """Whether a queue source sweeps this Redis database, and passes its keys on to the noticeboard."""
    stores = (connection.address for app in settings.applications for connection in app.connections)
    return isinstance(address, RedisAddress) and store_key(address) in map(store_key, stores)
