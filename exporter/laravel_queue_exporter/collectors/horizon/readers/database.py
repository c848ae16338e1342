"""All reads of the Horizons in one Redis database, and of the queues that they serve."""

from collections.abc import Iterable
from typing import NamedTuple

from laravel_queue_exporter.clients.redis.client import RedisClient
from laravel_queue_exporter.clients.redis.hash_tags import stored_key
from laravel_queue_exporter.collectors.horizon.apps import QueuePlace
from laravel_queue_exporter.collectors.horizon.readers.jobs import HorizonJobs
from laravel_queue_exporter.collectors.horizon.readers.meters import HorizonMeters
from laravel_queue_exporter.collectors.horizon.readers.prefixes import HorizonSearch, newest_waiting
from laravel_queue_exporter.collectors.horizon.readers.processes import HorizonProcesses
from laravel_queue_exporter.collectors.horizon.readings import JobDetails
from laravel_queue_exporter.model.addresses import RedisAddress


class HorizonKeys(NamedTuple):
    """The readers of the keys under one Horizon's prefix."""

    processes: HorizonProcesses
    queue_meters: HorizonMeters
    job_meters: HorizonMeters
    jobs: HorizonJobs


class HorizonDatabase:
    """It opens one more connection for each other database that holds a served queue."""

    def __init__(self, address: RedisAddress) -> None:
        self._client = RedisClient(address)
        self._clients = {address: self._client}
        self.prefixes = HorizonSearch(self._client)

    @property
    def clustered(self) -> bool:
        return self._client.clustered

    def keys_under(self, prefix: str) -> HorizonKeys:
        """Does no I/O."""
        return HorizonKeys(
            HorizonProcesses(self._client, prefix),
            HorizonMeters(self._client, prefix, "queue"),
            HorizonMeters(self._client, prefix, "job"),
            HorizonJobs(self._client, prefix),
        )

    def ping(self) -> None:
        self._client.now()

    def newest_waiting(self, queues: Iterable[QueuePlace]) -> list[str]:
        """The uuid of the last job on each queue."""
        uuids = []
        for address, queue in queues:
            client = self._client_for(address)
            uuids += newest_waiting(client, [stored_key(client, queue)])
        return uuids

    def job_details(self, keys: HorizonKeys, uuid: str, reserved_on: QueuePlace | None) -> JobDetails:
        if reserved_on is None:
            return keys.jobs.details(uuid, None)
        client = self._client_for(reserved_on.address)
        return keys.jobs.details(uuid, (client, stored_key(client, reserved_on.queue, ":reserved")))

    def close(self) -> None:
        for client in self._clients.values():
            client.close()

    def _client_for(self, address: RedisAddress) -> RedisClient:
        if address not in self._clients:
            self._clients[address] = RedisClient(address)
        return self._clients[address]
