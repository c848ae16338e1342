"""One application, on real stores, that gives every panel something to show."""

import json
import time

from tests.support.laravel.deployed_app import DeployedApp
from tests.support.laravel.horizon import TOO_MANY_ATTEMPTS, Horizon
from tests.support.laravel.payloads import JOB_CLASS, encode, payload
from tests.support.laravel.stored_queues import REDIS_PREFIX, DatabaseQueues, RedisQueues

ODD_QUEUE = "{reports}.a\\b|c"
_CACHE_PREFIX = f"{REDIS_PREFIX}cache:"
_DATABASE_RETRY_AFTER = 3


class Shop:
    """`config` watches it. Notifications go to `closed_port`, and so fail."""

    def __init__(self, folder, redis, mysql, beanstalkd, closed_port):
        self._lists, self._rows = RedisQueues(redis.client), DatabaseQueues(mysql)
        self._horizon = Horizon(redis.client, "shop_horizon:", REDIS_PREFIX)
        self._fill_redis(redis.client)
        self._rows.delayed(attempts=250)
        self._rows.failed()
        batch = {"id": "a", "name": "", "total_jobs": 4, "pending_jobs": 2, "failed_jobs": 0}
        mysql.insert("job_batches", [batch | {"failed_job_ids": "[]", "created_at": int(time.time())}])
        tube = beanstalkd.client()
        tube.put(encode(payload()))
        tube.bury(tube.reserve())
        cache = {"url": redis.url, "prefix": _CACHE_PREFIX}
        shop = {
            "path": str(DeployedApp(folder / "site", redis).current),
            "connections": {
                "database": {"driver": "database", "url": mysql.url, "retry_after": _DATABASE_RETRY_AFTER},
                "tubes": {"driver": "beanstalkd", "url": beanstalkd.url},
            },
            "horizon": {"url": redis.url, "prefix": self._horizon.prefix},
            **{name: {"url": mysql.url} for name in ("failed_jobs", "batches")},
            **dict.fromkeys(("cache", "locks"), cache),
        }
        alerts = {"receivers": [{"type": "webhook", "url": f"http://127.0.0.1:{closed_port}"}]}
        self.config = folder / "config.yaml"
        self.config.write_text(json.dumps({"interval": 1, "applications": {"shop": shop}, "alerts": alerts}))

    def go_wrong(self):
        """What counts only if it happens while the daemon is watching."""
        self._rows.reserved(payload(timeout=60))
        self._rows.failed()
        self._lists.delete(self._slow, queue="slow")
        self._horizon.complete(self._twice)
        self._horizon.fail(self._failed, TOO_MANY_ATTEMPTS)
        self._horizon.complete(self._failed)

    def complete_a_job(self):
        self._horizon.beat(life=15)  # Only a heartbeat of the real length shows the clock's skew.
        self._horizon.count(1, 250)

    def _fill_redis(self, client):
        client.set(f"{_CACHE_PREFIX}illuminate:queue:paused:redis:c", 1)
        client.set(f"{_CACHE_PREFIX}laravel_unique_job:{JOB_CLASS}:1", "owner")
        for queue in (ODD_QUEUE, ODD_QUEUE, "c", "{reports}xa\\b"):
            self._lists.ready(payload(timeout=120, created_at=time.time()), queue=queue)
        due = int(time.time()) + 1800
        client.zadd(self._lists.key("c", ":delayed"), dict.fromkeys(map(str, range(5000)), due))
        self._slow = self._lists.reserved(payload(timeout=5), queue="slow", age=10)
        self._horizon.beat()
        self._twice, self._failed = (self._horizon.reserve(self._horizon.push(), 2, ago=5) for _ in range(2))
        self._horizon.count(1, 250)
