"""Makes an app, its traffic and its faults from a seed, and runs it."""

from collections import Counter
from functools import partial
from random import Random
from typing import NamedTuple

from tests.simulation.faults import FAULTS
from tests.simulation.simulation import DRIVERS, simulation
from tests.simulation.world.supervisors import Horizon, Supervisor
from tests.simulation.world.worker import Options

_HOUR = 3600
# Nothing goes wrong in this last part, so that every record and notification can arrive.
_CALM_SECONDS = 180
_TIMELINE_LINES = 25


class Result(NamedTuple):
    seed: int
    hours: float
    violations: list
    report: str
    counts: Counter


def run_seed(seed, *, whole_timeline=False):
    random = Random(seed)
    driver, retry_after = random.choice(DRIVERS), random.choice((10, 20, 90, 90, 90, 600))
    options = Options(
        queue=random.choice(("default", "default", "high,default")),
        sleep=random.choice((1, 3, 3)),
        timeout=random.choice((retry_after * 2 // 3, retry_after * 2 // 3, retry_after * 3, 0)),
        tries=random.choice((1, 3, 3)),
        boot_seconds=random.choice((0.2, 3)),
        block_for=random.choice((None, None, 2, 30)) if driver == "redis" else None,
    )
    timers = {"retry_after": retry_after, "worker_timeout": options.timeout, "worker_tries": options.tries}
    told = random.choice(({}, {"retry_after": retry_after}, timers))
    manager = Horizon if driver == "redis" and random.random() < 0.4 else Supervisor
    processes, persistent = random.choice((1, 2, 2, 3)), random.random() < 0.7
    round_trip = random.choice((0.0004, 0.0004, 0.005, 0.06))
    setup = (
        f"{driver} {round_trip}s away, retry_after {retry_after}, {processes} under {manager.__name__}, "
        f"{options}, told {told}"
    )

    with simulation(
        driver, lease=retry_after, seed=seed, persistent=persistent, round_trip=round_trip, **told
    ) as sim:
        sim.supervisor = manager(sim.app, options, processes)
        sim.exporter.start()
        _start_traffic(sim, random, options)
        _run_faults(sim, random, random.choice((1, 1, 1, 2)) * _HOUR - _CALM_SECONDS)
        sim.run(_CALM_SECONDS)
        violations = sorted(sim.checks.finish())
        return Result(
            seed,
            sim.elapsed / _HOUR,
            violations,
            _report(seed, setup, sim.loop, violations, whole=whole_timeline),
            _counts(sim),
        )


def _start_traffic(sim, random, options):
    lease = sim.app.retry_after
    quick = partial(random.expovariate, 4)
    kinds = {
        "Quick": (random.choice((5, 30, 200)), lambda: {"sleep": quick()}),
        "Delayed": (random.choice((4, 60)), lambda: {"sleep": quick(), "delay": random.choice((5, 5, 100))}),
        "InTransaction": (8, lambda: {"sleep": quick(), "commit_after": random.uniform(0, 12)}),
        "Flaky": (60, lambda: {"sleep": quick(), "throws": random.randint(0, 3), "backoff": 10}),
        "Throttled": (60, lambda: {"sleep": quick(), "releases": 2, "release_delay": 5, "tries": 5}),
        "Burst": (1500, lambda: {"count": random.choice((50, 300)), "sleep": 0.1}),
        "Long": (6 * lease, lambda: {"sleep": lease * random.uniform(0.3, 0.9), "timeout": lease - 2}),
        "NearMiss": (6 * lease, lambda: {"past_deadline": random.uniform(-1.5, -0.2), "timeout": 2 * lease}),
        "Overrun": (8 * lease, lambda: {"sleep": (lease * random.uniform(1, 2), quick())}),
        "Killer": (8 * lease, lambda: {"sleep": random.uniform(0, 5), "kills": random.randint(1, 2)}),
    }

    def dispatch(name, gap, job, queue):
        while True:
            sim.loop.sleep(random.expovariate(1 / gap))
            sim.app.dispatch(job_class=f"App\\Jobs\\{name}", queue=queue, **job())

    for name in random.sample(sorted(kinds), random.randint(1, 5)):
        sim.loop.spawn(partial(dispatch, name, *kinds[name], random.choice(options.queues)))


def _run_faults(sim, random, seconds):
    """Each seed leaves some parts alone, so that rare pairs of faults are not drowned by the others."""
    end, busy = sim.loop.now + seconds, set()

    def inject(part):
        while True:
            sim.loop.sleep(random.expovariate(1 / 500))
            if sim.loop.now >= end:
                return
            fault = random.choice(FAULTS[part])
            name = fault.__name__.replace("_", " ")
            busy.add(part)
            sim.loop.note(name)
            fault(sim, random)
            sim.loop.note(f"end of: {name}")
            busy.remove(part)

    parts = random.sample(sorted(FAULTS), random.randint(1, 4))
    sim.checks.was_disturbed = not {"store", "link", "exporter", "clock"}.isdisjoint(parts)
    for part in parts:
        sim.loop.spawn(partial(inject, part))
    sim.run(seconds)
    while busy:
        sim.run(10)


def _report(seed, setup, loop, violations, *, whole):
    until = violations[0].at if violations and not whole else loop.now
    lines = sorted(
        [
            *((at, text) for at, text in loop.timeline if at <= until),
            *((each.at, f"VIOLATION {each.kind}: {each.text}") for each in violations if each.at <= until),
        ],
        key=lambda line: line[0],
    )
    shown = lines if whole else lines[-_TIMELINE_LINES:]
    return "\n".join([f"Seed {seed}: {setup}", *(f"  {loop.show(at)}  {text[:600]}" for at, text in shown)])


def _counts(sim):
    checks = sim.checks
    seen = [each.ran_out_before.key for each in sim.app.second_starts]
    return Counter(
        {
            "leases": len(sim.app.leases),
            "faults": sum(text.startswith("end of") for _, text in sim.loop.timeline),
            "second starts": len(seen),
            "second starts recorded as breaches": sum(key in checks.breaches for key in seen),
            "second starts recorded only as unverified": sum(
                key in checks.unverified and key not in checks.breaches for key in seen
            ),
        }
    ) + Counter(f"pages of {each.name}" for each, *_ in checks.opened if each.severity == "critical")
