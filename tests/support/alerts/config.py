"""Config files for a daemon that alerts by itself."""

import yaml

from tests.support.laravel.stored_queues import REDIS_PREFIX


def write_config(path, *, redis=None, database=None, retry_after=90, interval=0.5, queues=(), **alerts):
    """One application, `shop`, on one store. `alerts` are the keys of that section."""
    if redis:
        connection = {"driver": "redis", "url": redis.url, "prefix": REDIS_PREFIX}
    else:
        connection = {"driver": "database", "url": database.url}
    connection |= {"retry_after": retry_after} if retry_after else {}
    connections = {connection["driver"]: connection | {"queues": list(queues)}}
    applications = {"shop": {"connections": connections}}
    path.write_text(yaml.safe_dump({"interval": interval, "applications": applications, "alerts": alerts}))
    return path
