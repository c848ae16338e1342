"""One daemon among the tenants: what it showed, and when."""

import gzip
import itertools
import re
import time
from collections import Counter

from tests.benchmarks.breach_score import CLEAR_SECONDS, seconds_to_spare
from tests.benchmarks.cost.meters import percentile
from tests.benchmarks.cost.rows import Row, figure
from tests.benchmarks.cost.scraping import Scraper
from tests.benchmarks.program import by_name

MIN_CAUGHT_PERCENT = 99
_BREACH_ALERTS = {"LaravelQueueLeaseBreached", "LaravelQueueJobRanTwice"}
_SOURCE_UP = re.compile(rb'(?m)^laravel_queue_source_up\{(application="(?:shop/)?([^"]*)".*)\} (\d)')


class Replica:
    def __init__(self, daemon, user, log):
        self.daemon, self.user = daemon, user
        self.peak_connections = 0
        self.seconds_to_full = None
        self.shown_at = {}  # When each tenant's queues were first up.
        self.gone_at = {}  # When each first had no series left.
        self._log, self._started = log, time.time()
        self._breach_times = []
        self._down_in_scrapes = set()
        self._log_start = 0

    def note_connections(self, count):
        self.peak_connections = max(self.peak_connections, count)

    def follow_log(self):
        """The log's own times are whole seconds, so each breach is timed as it arrives."""
        self._breach_times += [time.time() for line in self._log if b"Lease breached:" in line]

    def is_full(self, tenants):
        if self.seconds_to_full is None:
            down = self._note_sources(self.daemon.get("/metrics").data)
            if not down and self.shown_at.keys() >= set(tenants):
                self.seconds_to_full = time.time() - self._started
                self._log_start = len(self.daemon.log)
        return self.seconds_to_full is not None

    def scrape(self):
        with Scraper(self.daemon) as scraper:
            scraper()
        self._down_in_scrapes |= self._note_sources(gzip.decompress(scraper.body))

    def _note_sources(self, text):
        """Returns the labels of those that are down. Parsing it all would take a core from the daemons."""
        sources = [[part.decode() for part in source] for source in _SOURCE_UP.findall(text)]
        up = [tenant for labels, tenant, value in sources if value == "1" and 'source="queues"' in labels]
        self.shown_at = dict.fromkeys(up, time.time()) | self.shown_at
        gone = self.shown_at.keys() - {tenant for _, tenant, _ in sources}
        self.gone_at = dict.fromkeys(gone, time.time()) | self.gone_at
        return {labels for labels, _, value in sources if value == "0"}

    def breach_rows(self, worker, woken):
        """`woken` are the tenants whose first job overran."""
        self.follow_log()
        logged = self.daemon.logged_breaches()
        times = Counter(logged)
        first_logged = dict(reversed(list(zip(logged, self._breach_times, strict=False))))
        leases = worker.leases.values()
        breaches = [lease for lease in leases if seconds_to_spare(lease) < 0]
        firsts = [lease for lease in breaches if worker.tenant_of[lease.uuid] in woken]
        excused = {lease.key for lease in leases if seconds_to_spare(lease) < CLEAR_SECONDS}
        delays = [first_logged[lease.key] - lease.deadline for lease in breaches if lease.key in first_logged]
        spread = (
            f"median {figure(percentile(delays, 0.5))} s, worst {figure(max(delays))} s" if delays else ""
        )
        in_time = f"of {len(leases) - len(excused):,} leases that ended in time"
        return [
            _caught_row("Breaches caught", breaches, times).at_least(MIN_CAUGHT_PERCENT),
            _caught_row("Of those, first jobs of idle tenants", firsts, times),
            Row("False breaches", "", len(times.keys() - excused), note=in_time).at_most(0),
            Row("Breaches counted twice", "", sum(count > 1 for count in times.values())).at_most(0),
            Row("Deadline to log line, p99", "s", percentile(delays, 0.99) if delays else None, note=spread),
        ]

    def fault_rows(self, dropped):
        """The `dropped` tenant may be down until it is forgotten, but must not page."""
        log = self.daemon.log
        outages = re.findall(r"(?m)^\S+ \w+ (?!Alert )(.*) cannot be read: (.*)", log[self._log_start :])
        logged = {name: why for name, why in outages if dropped not in name}
        scraped = {labels for labels in self._down_in_scrapes if dropped not in labels}
        example = next(itertools.chain(map(": ".join, logged.items()), scraped), "")
        note = f"{len(scraped)} in scrapes, {len(logged)} in the log. {example[:200]}"
        alerts = Counter(
            name for name in re.findall(r"Alert firing: critical (\w+)", log) if name not in _BREACH_ALERTS
        )
        return [
            Row("Sources ever down after the start", "", max(len(scraped), len(logged)), note=note).at_most(
                0
            ),
            Row("Critical alerts other than breaches", "", alerts.total(), note=by_name(alerts)).at_most(0),
            Row("Tracebacks in the log", "", log.count("  Traceback of")).at_most(0),
        ]


def _caught_row(name, breaches, logged):
    caught = sum(lease.key in logged for lease in breaches)
    return Row(
        name, "%", 100 * caught / len(breaches) if breaches else None, note=f"{caught} of {len(breaches)}"
    )
