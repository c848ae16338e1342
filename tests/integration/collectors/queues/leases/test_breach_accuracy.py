"""A short run of the breach benchmark. It asserts counts; the benchmark also measures delay."""

import pytest

from tests.benchmarks.breach_score import score_trial, seconds_to_spare
from tests.benchmarks.breach_trial import run_trial
from tests.benchmarks.breach_workload import mixed_jobs
from tests.support.servers.database import DIALECTS

RETRY_AFTER = 5


@pytest.mark.parametrize("store", ["redis", *DIALECTS])
def test_each_breach_of_real_workers_counts_once_and_nothing_else_does(
    store, start_redis, create_database, create_app, start_daemon
):
    storage = {"redis": start_redis()} if store == "redis" else {"database": create_database(store)}
    app = create_app(retry_after=RETRY_AFTER, **storage)
    daemon = start_daemon(*app.source_flags, "--retry-after", RETRY_AFTER, "--interval", 1)

    score = score_trial(run_trial(app, daemon, mixed_jobs(16, seed=1), workers_per_queue=5, worker_sleep=0.3))

    assert score.breaches >= 6, "the workload must breach, or the rest proves nothing"
    assert score.in_time >= 6
    # After a late check, the one half a second before the deadline decides.
    assert [each for each in score.false if not score.late_checks or seconds_to_spare(each) > 0.5] == []
    assert score.counted_twice == []
    assert score.unidentified == []
    assert score.counter == score.logged
    # A busy machine can delay a lease check. The daemon must then say so, and only that excuses a miss.
    assert score.missed == [] or score.late_checks > 0
    assert score.recall > 0.5
