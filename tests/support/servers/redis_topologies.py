"""A private Sentinel set and a private cluster. Neither notices a failure until a test lets it."""

import contextlib

import redis
from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from tests.support.laravel.stored_queues import RedisQueues
from tests.support.servers.least_privilege import MONITOR_LOGIN, MONITOR_PASSWORD, MONITOR_USER
from tests.support.servers.redis import RedisServer
from tests.support.system.ports import ReservedPort
from tests.support.system.waiting import wait_for

SERVICE = "mymaster"
_NEVER_MS, _SOON_MS = 600_000, 2000
# On a busy machine an election can fail and be held again, or a Sentinel distrust its clock for 30 s.
_ELECTION_SECONDS = 90
_REPLICATION = ("--repl-diskless-sync-delay", "0")


class _Sentinel(RedisServer):
    def __init__(self, master):
        super().__init__("--sentinel", guarded=True)
        self._master = master

    def _prepare(self):
        super()._prepare()
        with (self.folder / "redis.conf").open("a") as config:
            config.write(f"sentinel monitor {SERVICE} {self._master.host} {self._master.port} 1\n")
            config.write(f"sentinel auth-pass {SERVICE} {self._master.password}\n")
            config.write(f"sentinel down-after-milliseconds {SERVICE} {_NEVER_MS}\n")


class SentinelSet(contextlib.ExitStack):
    """A master, a replica and one Sentinel, all guarded. In `url` a dead Sentinel comes before it."""

    def start(self):
        self.master = self.enter_context(RedisServer(*_REPLICATION, guarded=True))
        self.replica = self.enter_context(
            RedisServer("--replicaof", self.master.host, self.master.port, guarded=True)
        )
        self.wait_until_replicated()
        self.sentinel = self.enter_context(_Sentinel(self.master))
        dead = f"127.0.0.1:{self.enter_context(contextlib.closing(ReservedPort())).number}"
        self.server = f"{dead}/{SERVICE}"
        self.nodes = f"{dead},{self.sentinel.address}"
        login = f"sentinel_username={MONITOR_USER}&sentinel_password={MONITOR_PASSWORD}"
        self.url = f"redis+sentinel://{MONITOR_LOGIN}{self.nodes}/{SERVICE}/0?{login}"
        for node in (self.master, self.replica, self.sentinel):
            node.guard.names |= {self.server, f"{self.sentinel.address}/{SERVICE}"}
        return self

    def wait_until_replicated(self):
        _wait_until_replicated(self.master, self.replica)

    def fail_over(self):
        """Returns the old master, as soon as the Sentinel names the new one."""
        client = self.sentinel.client

        def accepted():
            with contextlib.suppress(redis.ResponseError):  # It may not have met the replica yet.
                return client.execute_command("SENTINEL FAILOVER", SERVICE)

        wait_for(accepted)
        return self._wait_for_promotion()

    def wait_for_failover(self):
        """Lets the Sentinel notice that the master is gone. Returns that master after the failover."""
        command = self.sentinel.client.execute_command
        command("SENTINEL SET", SERVICE, "down-after-milliseconds", _SOON_MS, "failover-timeout", 5000)
        old_master = self._wait_for_promotion()
        command("SENTINEL SET", SERVICE, "down-after-milliseconds", _NEVER_MS)
        return old_master

    def _wait_for_promotion(self):
        named = self.sentinel.client.sentinel_get_master_addr_by_name
        wait_for(lambda: named(SERVICE, True)[1] == self.replica.port, timeout=_ELECTION_SECONDS)  # noqa: FBT003
        self.master, self.replica = self.replica, self.master
        return self.replica


class RedisCluster(contextlib.ExitStack):
    """Three guarded primaries. `nodes` also has the replicas that a test adds."""

    def start(self):
        self.nodes, self._bus_ports, self._addresses = [], {}, set()
        self.primaries = [self._start_node() for _ in range(3)]
        share = -(-REDIS_CLUSTER_HASH_SLOTS // len(self.primaries))
        self._holders = [self.primaries[slot // share] for slot in range(REDIS_CLUSTER_HASH_SLOTS)]
        for index, node in enumerate(self.primaries):
            _cluster(node, "SET-CONFIG-EPOCH", index + 1)
            slots = (slot for slot, holder in enumerate(self._holders) if holder is node)
            _cluster(node, "ADDSLOTS", *slots)
        self._join()
        self.url = f"redis+cluster://{MONITOR_LOGIN}{','.join(node.address for node in self.primaries)}"
        return self

    def holder(self, key):
        return self._holders[key_slot(key.encode())]

    def queues(self, name, **options):
        """Writes to the primary that holds the queue with this stored name."""
        return RedisQueues(self.holder(RedisQueues(None, **options).key(name)).client, **options)

    def add_replica(self, primary):
        replica = self._start_node()
        self._join()
        _cluster(replica, "REPLICATE", _cluster(primary, "MYID"))
        _wait_until_replicated(primary, replica)
        # A node takes a promotion only from one that it knows of.
        for node in self.primaries:
            wait_for(lambda node=node: "slave" in _cluster(node, "NODES"))
        return replica

    def configure(self, name, value):
        for node in self.nodes:
            if node.process.running and not node.process.frozen:
                node.client.config_set(name, value)

    def wait_for_failover(self, primary, replica):
        """Lets the nodes notice that a primary is gone, and waits until they have elected its replica."""
        self.primaries[self.primaries.index(primary)] = replica
        self._holders = [replica if holder is primary else holder for holder in self._holders]
        self.configure("cluster-replica-validity-factor", 0)
        self.configure("cluster-node-timeout", _SOON_MS)
        wait_for(lambda: replica.client.info("replication")["role"] == "master", timeout=_ELECTION_SECONDS)
        wait_for(lambda: all("cluster_state:ok" in _cluster(node, "INFO") for node in self.primaries))
        self.configure("cluster-node-timeout", _NEVER_MS)

    @contextlib.contextmanager
    def moving_slot_of(self, key, target):
        """Gives a function that moves one key. The rest follow at the end, and then the slot."""
        slot, source = key_slot(key.encode()), self.holder(key)
        _cluster(target, "SETSLOT", slot, "IMPORTING", _cluster(source, "MYID"))
        _cluster(source, "SETSLOT", slot, "MIGRATING", _cluster(target, "MYID"))

        def move(name):
            source.client.migrate(target.host, target.port, name, 0, 30_000, auth=target.password)

        yield move
        for name in _cluster(source, "GETKEYSINSLOT", slot, 1000):
            move(name)
        for node in (target, *self.primaries):
            _cluster(node, "SETSLOT", slot, "NODE", _cluster(target, "MYID"))
        self._holders[slot] = target

    def _start_node(self):
        bus = self.enter_context(contextlib.closing(ReservedPort())).number
        options = ("--cluster-enabled", "yes", "--cluster-port", bus, "--cluster-node-timeout", _NEVER_MS)
        self.nodes.append(node := self.enter_context(RedisServer(*options, *_REPLICATION, guarded=True)))
        # The rule is for every node, whichever is the seed.
        self._addresses.add(node.address)
        node.guard.names = self._addresses
        self._bus_ports[node] = bus
        return node

    def _join(self):
        for index, node in enumerate(self.nodes):
            for other in self.nodes[:index]:
                _cluster(node, "MEET", other.host, other.port, self._bus_ports[other])
        ids = [_cluster(node, "MYID") for node in self.nodes]
        for node in self.nodes:
            wait_for(lambda node=node: all(each in _cluster(node, "NODES") for each in ids))
            wait_for(lambda node=node: "cluster_state:ok" in _cluster(node, "INFO"))


def _cluster(node, *args):
    return node.client.execute_command("CLUSTER", *args)


def _wait_until_replicated(primary, replica):
    offset = primary.client.info("replication")["master_repl_offset"]

    def caught_up():
        info = replica.client.info("replication")
        return info.get("master_link_status") == "up" and info["slave_repl_offset"] >= offset

    wait_for(caught_up)
