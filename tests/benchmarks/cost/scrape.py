"""How long a scrape of R-large takes, and what serving cached bytes costs in rendering and in age."""

import gzip
import statistics

import msgspec

from laravel_queue_exporter.metrics.catalogue import samples_of
from laravel_queue_exporter.metrics.exposition import Renderer
from laravel_queue_exporter.model.snapshot import Snapshot
from tests.benchmarks.cost.meters import percentile, timed
from tests.benchmarks.cost.peers import RedisExporter
from tests.benchmarks.cost.redis_workloads import r_large, running_redis
from tests.benchmarks.cost.rows import Row, counts_row, figure
from tests.benchmarks.cost.run import beats
from tests.benchmarks.cost.scraping import Scraper, counts_of, faults_row, wait_for_counts

# No divisor of the poll interval, so that scrapes land all over the daemon's cycle, renders included.
_ROUND_SECONDS = 0.093
_RENDERS = 9


def measure(run):
    with (
        running_redis(run, r_large(run)) as workload,
        run.watching(workload) as daemon,
        RedisExporter(workload) as peer,
        Scraper(daemon) as ours,
        Scraper(peer) as theirs,
        Scraper(daemon, "/api/status") as status,
    ):
        wait_for_counts(daemon, workload)
        times, ages = {ours: [], theirs: [], status: []}, []
        for scrape in times:
            scrape()
        for beat in beats(_ROUND_SECONDS, run.seconds / 6):
            for scrape in (ours, theirs, status) if beat % 2 else (theirs, ours, status):
                times[scrape].append(timed(scrape) * 1000)
            ages.append(ours.data_age())
        p50, p99 = ({scrape: percentile(ms, share) for scrape, ms in times.items()} for share in (0.5, 0.99))
        series = f"{len(daemon.metrics().samples):,} series against {len(peer.metrics().samples):,}"
        document = f"p99 {figure(p99[status])} ms; {len(status.body) / 1000:,.0f} kB sent"
        return [
            Row("Scrape p50, R-large", "ms", p50[ours], p50[theirs], f"listed keys; {series}").ratio_within(
                most=0.1
            ),
            Row("Scrape p99, R-large", "ms", p99[ours], p99[theirs], f"{len(ages)} rounds").ratio_within(
                most=0.5
            ),
            _render_row(msgspec.json.decode(daemon.get("/api/status").data, type=Snapshot)),
            Row(
                "Median age of the scraped data, R-large",
                "s",
                statistics.median(ages),
                note=f"at most {figure(max(ages))} s",
            ),
            Row("`/api/status` p50, R-large", "ms", p50[status], note=document),
            counts_row("scrape", workload.truth, counts_of(daemon), peer.counts()),
            faults_row("scrape", daemon),
        ]


def _render_row(snapshot):
    """Times the daemon's own functions here, on the snapshot that it published."""
    samples = samples_of(snapshot)
    text = Renderer().render(samples)
    steps = {
        "samples": lambda: samples_of(snapshot),
        "text": lambda: Renderer().render(samples),
        "gzip": lambda: gzip.compress(text, compresslevel=1),
    }
    ms = {
        name: statistics.median(timed(step) for _ in range(_RENDERS)) * 1000 for name, step in steps.items()
    }
    note = ", ".join(f"{name} {figure(cost)} ms" for name, cost in ms.items())
    return Row("One render of every series, outside the scrape, R-large", "ms", sum(ms.values()), note=note)
