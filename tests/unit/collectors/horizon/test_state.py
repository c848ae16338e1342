"""What takes minutes or a day to show of Horizon, on a stepped clock."""

import pytest

from laravel_queue_exporter.collectors.horizon.counters import Rates
from laravel_queue_exporter.collectors.horizon.readings import Processes
from laravel_queue_exporter.collectors.horizon.supervisors import FORGET_SECONDS, Supervisors
from laravel_queue_exporter.model.horizon import Completions, MasterView, SavedHorizon, SupervisorView
from laravel_queue_exporter.model.workers import Throughput, WorkerGroup

START = 1_800_000_000
MASTER = MasterView(
    name="m", state="running", environment=None, heartbeat_age_seconds=0, clock_skew_seconds=0
)


def observe(horizon, second, *queues, work_stranded=False, **options):
    pools = [WorkerGroup(connection="redis", queues=(queue,), processes=1) for queue in queues]
    supervisors = tuple(
        SupervisorView(name="s", master="m", state="running", pools=(pool,)) for pool in pools
    )
    processes = Processes(at=START + second, masters=(MASTER,) if queues else (), supervisors=supervisors)
    horizon.observe(processes, work_stranded=work_stranded, **options)
    return {group.queues[0]: group.processes for group in horizon.groups}


def test_a_supervisor_that_is_late_after_a_deploy_keeps_its_queue_for_a_while():
    horizon = Supervisors(SavedHorizon())
    observe(horizon, 0, "default", "mail")

    assert observe(horizon, 30) == {"default": 0, "mail": 0}
    assert observe(horizon, 60, "default") == {"default": 1, "mail": 0}
    assert observe(horizon, 130, "default") == {"default": 1}


def test_horizon_is_not_forgotten_while_its_work_is_stranded():
    horizon = Supervisors(SavedHorizon())
    observe(horizon, 0, "default")

    observe(horizon, FORGET_SECONDS + 1, work_stranded=True)
    assert not horizon.forgotten
    observe(horizon, FORGET_SECONDS + 2)
    observe(horizon, FORGET_SECONDS + 3, work_stranded=True)
    assert horizon.forgotten


def test_throughput_is_that_of_the_last_minute():
    rates = Rates()
    rates.observe({}, 0)
    assert rates.of(["default"]) == ()

    for second in range(100, 165, 5):
        rates.observe({"default": Completions(jobs=1000 + 2 * second, seconds=3 * second)}, second)

    assert rates.of(["default", "idle"]) == (
        Throughput(queue="default", per_second=2, job_seconds=1.5),
        Throughput(queue="idle", per_second=0, job_seconds=None),
    )


@pytest.mark.parametrize("down_before", [0, 400])
def test_an_outage_of_redis_neither_lengthens_nor_ends_one_of_horizon(down_before):
    horizon = Supervisors(SavedHorizon())
    observe(horizon, 0, "default")
    if down_before:
        observe(horizon, down_before)

    observe(horizon, 2 * FORGET_SECONDS, observed=0)
    observe(horizon, 2 * FORGET_SECONDS + 5)

    assert (horizon.down_seconds, horizon.forgotten) == (down_before + 5, False)
