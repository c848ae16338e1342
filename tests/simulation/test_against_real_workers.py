"""The same scenarios give the same alerts on real Laravel workers and on the model."""

import pytest

from tests.simulation.simulation import simulation
from tests.simulation.stages import ModelStage, RealStage
from tests.support.laravel.app import Job

LEASE = 5
WORKER = {"sleep": 0.2, "timeout": 60, "tries": 3}


def an_overrun(stage):
    stage.configure(retry_after=LEASE)
    stage.start_exporter()
    stage.app.start_workers(2, **WORKER)
    stage.app.dispatch(past_deadline=2)
    stage.wait_for(lambda: stage.starts() == 2 and stage.incidents())


def the_only_worker_dies_with_the_only_job(stage):
    stage.configure(retry_after=LEASE, stall_seconds=3)
    stage.start_exporter()
    stage.app.start_workers(1, **WORKER)
    stage.app.dispatch(kills=1, timeout=1)
    stage.wait_for(lambda: len(stage.incidents()) == 2)
    stage.app.start_workers(1, **WORKER)
    stage.wait_for(lambda: len(stage.incidents()) == 3)


def a_worker_dies_and_no_timer_is_known(stage):
    stage.configure(retry_after=None, stall_seconds=3)
    stage.start_exporter()
    stage.app.start_workers(1, **WORKER)
    stage.app.dispatch(kills=1)
    stage.wait_for(stage.incidents)


def the_store_is_down_when_a_job_ends(stage):
    stage.configure(retry_after=LEASE)
    stage.start_exporter()
    stage.app.start_workers(1, **WORKER)
    stage.app.dispatch(past_deadline=1)
    stage.wait_for(lambda: stage.queue().get("leases"))
    stage.stop_store()
    stage.wait_until_after(LEASE + 1)
    # Whether the workers or the exporter connect first is chance, and only this order hides the breach.
    stage.suspend_exporter()
    stage.start_store()
    stage.app.start_workers(1, **WORKER)
    stage.wait_for(lambda: stage.starts() == 2)
    stage.wait_until_after(1)
    stage.resume_exporter()
    stage.wait_for(stage.incidents)


def the_exporter_stops_during_a_trickle_of_delayed_jobs(stage):
    stage.configure(retry_after=LEASE, stall_seconds=6)
    stage.start_exporter()
    stage.app.dispatch_all([Job(delay=delay) for delay in range(1, 60)])
    stage.app.start_workers(1, **WORKER | {"sleep": 3})
    stage.wait_for(lambda: stage.starts() and stage.queue().get("ready"))
    stage.stop_exporter()
    stage.wait_until_after(7)
    stage.start_exporter()


SCENARIOS = [
    (an_overrun, ("redis", "mysql"), ["LeaseBreached critical"]),
    (
        the_only_worker_dies_with_the_only_job,
        ("redis", "mysql"),
        ["JobAbandoned warning", "Stalled critical", "Stalled resolved"],
    ),
    (a_worker_dies_and_no_timer_is_known, ("mysql",), ["Stalled warning"]),
    (the_store_is_down_when_a_job_ends, ("redis", "pgsql"), ["LeaseUnverified warning"]),
    (the_exporter_stops_during_a_trickle_of_delayed_jobs, ("redis",), []),
]


def play(scenario, stage):
    scenario(stage)
    stage.wait_for_a_count()
    return stage.incidents()


@pytest.mark.parametrize(
    ("scenario", "store", "expected"),
    [
        pytest.param(scenario, store, expected, id=f"{scenario.__name__}-{store}")
        for scenario, stores, expected in SCENARIOS
        for store in stores
    ],
)
def test_real_workers_and_the_model_give_the_same_alerts(
    scenario, store, expected, start_redis, create_database, create_app, start_daemon, new_folder
):
    with simulation("redis" if store == "redis" else "database", lease=LEASE) as sim:
        on_the_model = play(scenario, ModelStage(sim, new_folder("model")))
    if store == "redis":
        app = create_app(redis=start_redis("--appendonly", "yes"), retry_after=LEASE)
    else:
        database = create_database(store, private=scenario is the_store_is_down_when_a_job_ends)
        app = create_app(database=database, retry_after=LEASE)

    on_real_workers = play(scenario, RealStage(app, new_folder("real"), start_daemon))

    assert on_real_workers == on_the_model == expected
