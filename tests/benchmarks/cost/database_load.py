"""What watching D-large costs its database."""

import time

from tests.benchmarks.cost.meters import Rate, cpu_seconds
from tests.benchmarks.cost.peers import SqlExporter
from tests.benchmarks.cost.rows import Row, counts_row, figure
from tests.benchmarks.cost.run import wait
from tests.benchmarks.cost.scraping import counts_of, faults_row
from tests.benchmarks.cost.sql_workload import running_database
from tests.benchmarks.cost.stages import watched_in_turn

_OVERRUNS = {"default": "a known queue", "new": "a queue first used since the last count"}
_BREACH_SECONDS = 2
_BREACH_TIMEOUT = 10
_COUNT_TIMEOUT = 1800


class _Cycles:
    """A window of whole cycles: from before an exporter starts until just before one of its counts.

    So it holds as many counts as delays between them, however far apart they are. It holds the start-up
    too, and other periodic reads are rounded up, which can only overstate the cost.
    """

    def __init__(self, pid, seconds):
        self._pid, self._seconds = pid, seconds
        self._samples, self._counts = [], []
        self.oldest = 0

    def sample(self):
        self._samples.append((time.time(), cpu_seconds(self._pid)))

    def note(self, counted_at):
        """Takes the start of the count that is on show."""
        self.sample()
        if self.whole:
            return
        if self._counts:
            self.oldest = max(self.oldest, time.time() - self._counts[-1])
        if counted_at and counted_at not in self._counts:
            self._counts.append(counted_at)
        if time.time() > self._samples[0][0] + self._seconds + _COUNT_TIMEOUT:
            raise TimeoutError("The exporter has stopped counting")

    @property
    def whole(self):
        return len(self._counts) > 1 and self._counts[-1] - self._counts[0] >= self._seconds

    def ms_a_minute(self, idle):
        (began, first), end = self._samples[0], self._counts[-1]
        at, last = max(sample for sample in self._samples if sample[0] < end)
        return (last - first - idle * (at - began)) / (end - self._counts[0]) * 60_000

    def __str__(self):
        return f"{len(self._counts) - 1} counts in {self._counts[-1] - self._counts[0]:.0f} s"


def measure(run, *, name, dialect, target, default_pool=False):
    with running_database(run, dialect, default_pool=default_pool) as workload:
        pid = workload.database.server.process.pid
        yield
        rate = Rate(lambda: cpu_seconds(pid))
        wait(run.idle_seconds)
        idle = rate()
        yield
        theirs = _Cycles(pid, run.peer_seconds)
        theirs.sample()
        with SqlExporter(workload.database, run.scrape_seconds) as peer:
            while not theirs.whole:
                wait(0.25)
                theirs.note(peer.counted_at())
            peer_counts = peer.counts()
        yield
        ours = _Cycles(pid, run.seconds)
        with watched_in_turn(run, workload, before_start=ours.sample) as daemon:
            delays = _breach_delays(daemon, ours, workload.start_overruns(_OVERRUNS))
            name = f"D-large on {name}"
            note = f"ours {ours}, the peer {theirs}; less {figure(idle * 60_000)} ms unwatched"
            costs = ours.ms_a_minute(idle), theirs.ms_a_minute(idle)
            return [
                Row(f"Database CPU a minute, {name}", "ms", *costs, note).ratio_within(most=target),
                Row(f"Greatest age of the counts, {name}", "s", ours.oldest, theirs.oldest),
                *(
                    Row(f"Deadline to breach shown on {kind}, {name}", "s", delays.get(queue)).at_most(
                        _BREACH_SECONDS
                    )
                    for queue, kind in _OVERRUNS.items()
                ),
                counts_row(name, workload.truth, counts_of(daemon), peer_counts),
                faults_row(name, daemon, breaches=len(_OVERRUNS)),
            ]


def _breach_delays(daemon, cycles, deadline):
    """Fills `cycles`, and returns how long after `deadline` each queue's breach was on show, if it was."""
    delays = {}
    while not cycles.whole or (len(delays) < len(_OVERRUNS) and time.time() < deadline + _BREACH_TIMEOUT):
        queues = {queue["queue"]: queue for queue in daemon.status()["queues"]}
        cycles.note(queues.get("q0", {}).get("counted_at"))
        shown = [name for name in _OVERRUNS if queues.get(name, {}).get("breaches")]
        delays = dict.fromkeys(shown, time.time() - deadline) | delays
        wait(0.25)
    return delays
