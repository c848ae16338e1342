"""The smallest Sentinel set and cluster. Each server is guarded, and demands TLS and a client certificate."""

import contextlib

from redis.crc import REDIS_CLUSTER_HASH_SLOTS

from tests.support.servers.redis import RedisServer
from tests.support.system.ports import ReservedPort
from tests.support.system.waiting import wait_for

SERVICE = "shop"


class TlsRedis(RedisServer):
    def __init__(self, *args):
        super().__init__(*args, "--tls-auth-clients", "yes", tls=True, guarded=True)


class TlsSentinel(TlsRedis):
    """It has its master's certificates."""

    def __init__(self, master):
        super().__init__("--sentinel", "--tls-replication", "yes")
        self.certificates, self._master = master.certificates, master
        for node in (self, master):
            node.guard.names.add(f"{self.address}/{SERVICE}")

    def _prepare(self):
        super()._prepare()
        with (self.folder / "redis.conf").open("a") as config:
            config.write(f"sentinel monitor {SERVICE} {self._master.host} {self._master.port} 1\n")
            config.write(f"sentinel auth-pass {SERVICE} {self._master.password}\n")


@contextlib.contextmanager
def tls_cluster():
    """One node that holds every slot."""
    with contextlib.closing(ReservedPort()) as bus:
        options = ("--cluster-enabled", "yes", "--cluster-port", bus.number, "--tls-cluster", "yes")
        with TlsRedis(*options, "--cluster-announce-ip", TlsRedis.host) as node:
            node.client.execute_command("CLUSTER", "ADDSLOTSRANGE", 0, REDIS_CLUSTER_HASH_SLOTS - 1)
            wait_for(lambda: "cluster_state:ok" in node.client.execute_command("CLUSTER", "INFO"))
            yield node
