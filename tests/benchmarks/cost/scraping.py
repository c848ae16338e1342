"""Reading an exporter as Prometheus does, and checking that the daemon is on its normal path."""

import gzip
import http.client
import re
import time

from tests.benchmarks.cost.rows import Row

_TIMEOUT_SECONDS = 120


class Scraper:
    """One connection, kept alive. A plain client, since a scrape can take less time than a library adds."""

    def __init__(self, exporter, path="/metrics"):
        self._connection = http.client.HTTPConnection(exporter.address, timeout=_TIMEOUT_SECONDS)
        self._path = path

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._connection.close()

    def __call__(self):
        self._connection.request("GET", self._path, headers={"Accept-Encoding": "gzip"})
        response = self._connection.getresponse()
        self.body = response.read()
        if response.status != 200:
            raise RuntimeError(f"{self._path} answered {response.status}: {self.body[:200]}")

    def data_age(self):
        """Of the counts in the daemon's last answer."""
        pattern = rb'(?m)^laravel_queue_source_last_success_timestamp_seconds\{.*source="queues".*\} (.*)$'
        return time.time() - min(map(float, re.findall(pattern, gzip.decompress(self.body))))


def wait_for_counts(daemon, *workloads):
    """Until /metrics has the ready jobs of every queue. Parsing it would take long enough to show."""
    queues = sum(len({queue for queue, _ in workload.truth}) for workload in workloads)
    pattern = re.compile(rb'(?m)^laravel_queue_jobs\{.*queue="q\d+",state="ready"')
    daemon.wait_for(
        lambda: len(pattern.findall(daemon.get("/metrics").data)) >= queues,
        f"the counts of {queues} queues",
        timeout=_TIMEOUT_SECONDS,
    )


def counts_of(daemon):
    """The jobs of the workload's own queues, by (queue, state)."""
    return {
        (sample.labels["queue"], sample.labels["state"]): sample.value
        for sample in daemon.metrics().find("jobs")
        if sample.value and re.fullmatch(r"q\d+", sample.labels["queue"])
    }


def faults_row(name, daemon, breaches=0):
    """A cost measured during an outage, or amid more than the planted `breaches`, is not the usual one."""
    metrics, status = daemon.metrics(), daemon.status()
    false = max(metrics.total("lease_breaches_total") - breaches, 0)
    faults = [each["timers_disagree"] for each in status["connections"] if each["timers_disagree"]]
    faults += [each["error"] or "a source is down" for each in status["sources"] if not each["up"]]
    counts = {"false breaches": false, "late lease checks": metrics.total("late_lease_looks_total")}
    notes = [f"{count:.0f} {what}" for what, count in counts.items() if count] + faults[:1]
    measure = f"False breaches, disagreeing timers or outages, {name}"
    return Row(measure, "", false + len(faults), note="; ".join(notes)).at_most(0)
