"""The `plan` command."""

import json

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from laravel_queue_exporter.cli.plan import plan
from laravel_queue_exporter.laravel.capacity import ladder_for_longest_run
from tests.support.product.cli import run_cli


def invoke(arguments, **env):
    return CliRunner().invoke(plan, arguments.split(), env=env)


def answers(arguments, **env):
    return json.loads(invoke(f"{arguments} --format json", **env).stdout)


@pytest.mark.parametrize(
    ("jobs", "seconds", "needed", "with_headroom"),
    [("40000", "1.5", 17, 21), ("40,000", "1500ms", 17, 21), ("180000", "1.1", 55, 69), ("1", "1ms", 1, 1)],
)
def test_workers_needed(jobs, seconds, needed, with_headroom):
    plan = answers(f"--jobs-per-hour {jobs} --job-seconds {seconds}")
    assert (plan["workers_needed"], plan["workers_with_headroom"]) == (needed, with_headroom)
    assert "jobs_per_hour" not in plan


@pytest.mark.parametrize(
    ("workers", "seconds", "jobs"), [(8, 1, 28800), (8, 2, 14400), (11, 1.1, 36000), (1, "2h", 0)]
)
def test_capacity(workers, seconds, jobs):
    assert answers(f"--workers {workers} --job-seconds {seconds}") == {"jobs_per_hour": jobs}


def test_ladder():
    expected = {"timeout": 1700, "horizon_timeout": 1750, "retry_after": 1800, "stop_wait": 1800}
    assert answers("--longest-job 1500") == answers("", LQE_LONGEST_JOB="25m") == expected


@settings(derandomize=True, deadline=None)
@given(st.floats(0.001, 604800))
def test_every_proposed_ladder_has_room_between_its_rungs(longest):
    ladder = ladder_for_longest_run(longest)
    assert longest + 3 < ladder.timeout < ladder.horizon_timeout - 3 < ladder.retry_after - 6
    assert ladder.horizon_timeout < ladder.stop_wait < 1.5 * longest + 60


def test_text_has_the_config_to_paste():
    result = run_cli(
        "plan", "--jobs-per-hour=40000", "--job-seconds=1.5", "--workers=8", "--longest-job=1500"
    )
    lines = result.stdout.splitlines()
    assert result.returncode == 0
    assert {
        "40,000 jobs an hour at 1.5s each: 17 workers before headroom.",
        "That is too few: the backlog grows by 20,800 jobs an hour.",
        "Timers for a longest run of 25m 00s:",
        "public $timeout = 1700;",
        "'retry_after' => 1800,",
        "stopwaitsecs=1800",
        "numprocs=21",
    } <= set(lines)
    assert max(map(len, lines)) <= 80


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Give --job-seconds with"),
        ("--job-seconds 1", "Give --job-seconds with"),
        ("--workers 8 --longest-job 60", "needs --job-seconds"),
        ("--workers -1 --job-seconds 1", "--workers: must be a whole number from 1 to 100,000"),
        ("--workers 1e9 --job-seconds 1", "--workers: must be a whole number"),
        ("--jobs-per-hour 40.000 --job-seconds 1", "--jobs-per-hour: must be a whole number"),
        ("--jobs-per-hour 5 --job-seconds 1,5", "--job-seconds: must be a duration"),
        ("--workers 8 --job-seconds 0", "--job-seconds: must be between"),
        ("--longest-job -5", "--longest-job: must be between"),
        ("--longest-job nan", "--longest-job: must be a duration"),
        ("--longest-job 999999999", "--longest-job: must be between"),
        ("--longest-job 5 --job-seconds 10", "cannot be shorter"),
    ],
)
def test_bad_numbers_are_refused(arguments, message):
    result = invoke(arguments)
    assert result.exit_code != 0
    assert message in f"{result.stderr}{result.exception}"


def test_a_bad_variable_is_named():
    result = run_cli("plan", "--job-seconds=1", env={"LQE_WORKERS": "many"})
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith("LQE_WORKERS: must be a whole number")
