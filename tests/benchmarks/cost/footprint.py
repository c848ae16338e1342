"""The daemon's own CPU and memory, beside those of redis_exporter with listed keys."""

import contextlib
import time
from dataclasses import replace

from tests.benchmarks.cost.meters import cpu_seconds, megabytes
from tests.benchmarks.cost.peers import RedisExporter
from tests.benchmarks.cost.redis_workloads import r_fat, r_large, running_redis
from tests.benchmarks.cost.rows import Row, counts_row, figure
from tests.benchmarks.cost.run import beats, wait
from tests.benchmarks.cost.scraping import Scraper, counts_of, faults_row
from tests.benchmarks.cost.stages import watched_in_turn

# What still counts as flat. CPU varies more from one window to the next than memory does.
_FLAT_MEMORY, _FLAT_CPU = 1.1, 1.25


class _Usage:
    """One exporter, sampled at each scrape."""

    def __init__(self, exporter):
        self.exporter = exporter
        self._samples = []

    def sample(self):
        pid = self.exporter.pid
        self._samples.append((time.monotonic(), cpu_seconds(pid), megabytes(pid)))
        self.peak = megabytes(pid, "VmHWM")

    def percent(self, start=0, end=1):
        """Of a core, between two shares of the window."""
        (began, first, _), (ended, last, _) = self._at(start), self._at(end)
        return 100 * (last - first) / (ended - began)

    def memory(self, share):
        return self._at(share)[2]

    def _at(self, share):
        return self._samples[int(share * (len(self._samples) - 1))]


def measure(run):
    large = r_large(run)
    thin = replace(
        large, name="1% of the backlog", ready=large.ready // 100 + 1, delayed=large.delayed // 100 + 1
    )
    with contextlib.ExitStack() as stack:
        workloads = [stack.enter_context(running_redis(run, shape)) for shape in (large, r_fat(run), thin)]
        yield
        yield
        yield
        ours = [_Usage(stack.enter_context(watched_in_turn(run, workload))) for workload in workloads]
        peers = [_Usage(stack.enter_context(RedisExporter(workload))) for workload in workloads[:2]]
        scrapers = [stack.enter_context(Scraper(usage.exporter)) for usage in ours + peers]
        wait(run.idle_seconds / 3)  # The rest of the first scan, which is not paced.
        for _ in beats(run.scrape_seconds, max(run.seconds, 2 * run.scrape_seconds)):
            for usage, scrape in zip(ours + peers, scrapers, strict=True):
                usage.sample()
                scrape()
        for usage in ours + peers:
            usage.sample()
        return [
            *_rows(*ours, *peers),
            counts_row("R-fat", workloads[1].truth, counts_of(ours[1].exporter), peers[1].exporter.counts()),
            *(
                faults_row(f"own cost on {workload.shape.name}", usage.exporter)
                for workload, usage in zip(workloads, ours, strict=True)
            ),
        ]


def _rows(large, fat, thin, peer_large, peer_fat):
    return [
        Row("Own CPU, R-large", "% of a core", large.percent(), peer_large.percent()).at_most(2),
        Row("Own peak memory, R-large", "MB", large.peak, peer_large.peak).at_most(100),
        Row("Own CPU, R-fat", "% of a core", fat.percent(), peer_fat.percent()),
        Row("Own peak memory, R-fat", "MB", fat.peak, peer_fat.peak).at_most(150),
        _growth("CPU, second half over first", large.percent(0, 0.5), large.percent(0.5, 1), "%", _FLAT_CPU),
        _growth("memory, end over first quarter", large.memory(0.25), large.memory(1), "MB", _FLAT_MEMORY),
        _growth("CPU, over that with 1% of the backlog", thin.percent(), large.percent(), "%", _FLAT_CPU),
        _growth("memory, over that with 1% of the backlog", thin.peak, large.peak, "MB", _FLAT_MEMORY),
    ]


def _growth(what, before, after, unit, limit):
    note = f"{figure(after)} {unit} against {figure(before)} {unit}"
    return Row(f"Own {what}, R-large", "times", after / before if before else None, note=note).at_most(limit)
