"""Debian's redis_exporter and sql_exporter, on loopback."""

import urllib3
import yaml

from tests.support.product.metrics import Metrics
from tests.support.product.web import get
from tests.support.servers.database import PASSWORD, USERNAME
from tests.support.servers.server import Server
from tests.support.system.programs import find_program

REDIS_EXPORTER, SQL_EXPORTER = "prometheus-redis-exporter", "prometheus-sql-exporter"

_NOW = {"mysql": "UNIX_TIMESTAMP(NOW(3))", "pgsql": "EXTRACT(EPOCH FROM NOW())"}
# As whole seconds: comparing each row with a decimal would slow the peer's query.
_SECOND = {"mysql": "UNIX_TIMESTAMP()", "pgsql": "(SELECT FLOOR(EXTRACT(EPOCH FROM NOW()))::int)"}
_GROUP_BY = """SELECT queue,
  SUM(CASE WHEN reserved_at IS NULL AND available_at <= {second} THEN 1 ELSE 0 END) AS ready_jobs,
  SUM(CASE WHEN reserved_at IS NULL AND available_at > {second} THEN 1 ELSE 0 END) AS delayed_jobs,
  SUM(CASE WHEN reserved_at IS NOT NULL THEN 1 ELSE 0 END) AS reserved_jobs,
  MIN(CASE WHEN reserved_at IS NULL AND available_at <= {second} THEN available_at END) AS oldest,
  {now} AS counted_at
FROM jobs GROUP BY queue"""


def _isolated(program):
    """Both peers read settings from the environment, which could point them at other servers."""
    return [find_program("env"), "--ignore-environment", find_program(program)]


class _Peer(Server):
    def __init__(self):
        super().__init__()
        self.url = f"http://{self.address}"

    @property
    def pid(self):
        return self.process.pid

    def metrics(self):
        return Metrics(get(self.url + "/metrics").data.decode())

    def _answers(self):
        try:
            return get(self.url).status == 200
        except urllib3.exceptions.HTTPError:
            return False


class RedisExporter(_Peer):
    """Finds keys with SCAN in steps of `batch`. With no batch, it is given the list of keys."""

    def __init__(self, workload, batch=None):
        super().__init__()
        self._workload, self._batch = workload, batch

    def counts(self):
        keys = self._workload.keys
        sizes = self.metrics().find("redis_key_size")
        return {keys[s.labels["key"]]: s.value for s in sizes if s.value and s.labels["key"] in keys}

    def _prepare(self):
        """Flags say it all."""

    def _command(self):
        if self._batch:
            keys = [
                f"--check-keys=db0={self._workload.prefix}queues:*",
                f"--check-keys-batch-size={self._batch}",
            ]
        else:
            keys = ["--check-single-keys=" + ",".join(f"db0={key}" for key in self._workload.keys)]
        return [
            *_isolated(REDIS_EXPORTER),
            f"--redis.addr=redis://{self._workload.server.address}",
            f"--web.listen-address={self.address}",
            *keys,
        ]


class SqlExporter(_Peer):
    """Runs the usual GROUP BY in the background, and waits for `interval` after each."""

    def __init__(self, database, interval):
        super().__init__()
        self._database, self._interval = database, interval

    def counts(self):
        return {
            (sample.labels["queue"], sample.labels["col"].removesuffix("_jobs")): sample.value
            for sample in self.metrics().find("sql_jobs")
            if sample.labels["col"].endswith("_jobs")
        }

    def counted_at(self):
        return self.metrics().value("sql_jobs", queue="q0", col="counted_at")

    def _prepare(self):
        dialect, address, name = self._database.dialect, self._database.server.address, self._database.name
        connection = {
            "mysql": f"mysql://{USERNAME}:{PASSWORD}@tcp({address})/{name}",
            "pgsql": f"postgres://{USERNAME}:{PASSWORD}@{address}/{name}?sslmode=disable",
        }[dialect]
        query = {
            "name": "jobs",
            "help": "Jobs by state.",
            "labels": ["queue"],
            "values": ["ready_jobs", "delayed_jobs", "reserved_jobs", "oldest", "counted_at"],
            "query": _GROUP_BY.format(second=_SECOND[dialect], now=_NOW[dialect]),
        }
        job = {
            "name": "queues",
            "interval": f"{self._interval}s",
            "connections": [connection],
            "queries": [query],
        }
        (self.folder / "jobs.yml").write_text(yaml.safe_dump({"jobs": [job]}))

    def _command(self):
        return [*_isolated(SQL_EXPORTER), "-config.file=jobs.yml", f"-web.listen-address={self.address}"]
