"""Workers that the app's own PHP defines."""

import pytest

from laravel_queue_exporter.model.facts import Place, Unknown

SCHEDULE = "<?php\nuse Illuminate\\Support\\Facades\\{Artisan, Schedule};\n"


def test_supervisors_take_the_stop_wait_of_each_thing_that_runs_horizon(read):
    facts = read(
        {
            "deploy/horizon.conf": "[program:h]\ncommand=php artisan horizon\nstopwaitsecs=3600\n",
            "Procfile": "worker: php artisan horizon --environment=local\n",
        },
        horizon=True,
    )
    assert [(each.processes.value, each.launch.stop_wait.value) for each in facts.workers] == [
        (10, 3600),
        (3, 30),
    ]
    worker = facts.workers[0]
    assert (worker.command, worker.name) == ("horizon:supervisor", "supervisor-1")
    assert (worker.place.file, worker.launch.place) == ("config/horizon.php", Place("deploy/horizon.conf", 2))


def test_supervisors_are_workers_though_no_file_runs_horizon(read):
    (worker,) = read({}, horizon=True).workers
    assert worker.timeout.value == 60
    assert isinstance(worker.launch.stop_wait, Unknown)


@pytest.mark.parametrize(("pattern", "workers"), [("eu-*", 1), ("eu-?", 0), ("eu-[12]", 0)])
def test_only_a_star_is_a_wildcard_for_the_environment_flag(read, pattern, workers):
    files = {
        "Procfile": "worker: php artisan horizon --environment=eu-1\n",
        "config/horizon.php": f"<?php return ['environments' => ['{pattern}' => ['supervisor-1' => []]]];",
    }
    assert len(read(files, horizon=True).workers) == workers


def test_horizon_in_an_unknown_environment_has_unknown_timers(read):
    (worker,) = read({"Procfile": "worker: php artisan horizon --environment=$STAGE\n"}, horizon=True).workers
    assert worker.command == "horizon"
    assert "STAGE" in worker.timeout.why


@pytest.mark.parametrize(
    "code",
    [
        "Schedule::command('queue:work redis --timeout=90')->everyMinute();",
        "Schedule::command('queue:work', ['redis', '--timeout' => (int) env('LIMIT', 90)]);",
        "$schedule->command(\\Illuminate\\Queue\\Console\\WorkCommand::class, ['redis', '--timeout=90']);",
        '$schedule->command("queue:work redis --tries={$tries} --timeout=" . 90);',
        "$schedule->exec('php artisan queue:work redis --timeout=90');",
        "Schedule::call(fn () => Artisan::call('queue:work redis --timeout=90'));",
    ],
)
def test_scheduled_workers(read, code):
    (worker,) = read({"routes/console.php": SCHEDULE + code}).workers
    assert (worker.connection.value, worker.timeout.value) == ("redis", 90)
    assert worker.place == Place("routes/console.php", 3)


@pytest.mark.parametrize(
    "code",
    [
        "// Schedule::command('queue:work'); Schedule::command('queue:prune-failed');",
        "Artisan::command('queue:work', fn () => null);",
        "Schedule::command('queue:work')->environments(['local']);",
        "if (config('queue.default') === 'sqs') { Schedule::command('queue:work'); }",
    ],
)
def test_what_is_not_scheduled(read, code):
    facts = read({"routes/console.php": SCHEDULE + code})
    assert (facts.workers, facts.prunes_failed_jobs.value) == ((), False)


def test_pruning(read):
    facts = read({"routes/console.php": SCHEDULE + "Schedule::command('queue:prune-failed --hours=48');"})
    assert (facts.workers, facts.prunes_failed_jobs.value) == ((), True)


@pytest.mark.parametrize(
    ("code", "minutes"),
    [
        ("Schedule::command(WORK)->withoutOverlapping();", 1),
        ("Schedule::command(WORK)->everyFifteenMinutes();", 15),
        ("Schedule::command(WORK)->hourlyAt([0, 10]);", 50),
        ("Schedule::command(WORK)->twiceDaily(1, 5);", 20 * 60),
        ("Schedule::command(WORK)->weekdays()->dailyAt('3:00');", 3 * 24 * 60),
        ("Schedule::command(WORK)->cron('*/20 * * * *');", 20),
        ("Schedule::command(WORK)->everyMinute()->between('22:00', '6:00');", 16 * 60),
        ("Schedule::call(fn () => Artisan::call(WORK))->everyTenMinutes();", 10),
        ("Schedule::everyTwoHours()->group(function () { Schedule::command(WORK); });", 120),
        ("Schedule::command(WORK)->cron(setting('cron'));", 60),
        ("Schedule::command(WORK)->everyMinute()->when(fn () => busy());", 60),
        ("$event = Schedule::command(WORK); $event->everyTenMinutes();", 60),
    ],
)
def test_the_period_of_a_scheduled_worker(read, code, minutes):
    code = code.replace("WORK", "'queue:work --stop-when-empty'")
    (worker,) = read({"routes/console.php": SCHEDULE + code}).workers
    assert worker.launch.period == minutes * 60


@pytest.mark.parametrize(
    ("when", "minutes"),
    [
        ("*/25 * * * *", 25),
        ("0 9-17 * * Mon-Fri", 64 * 60),
        ("@daily", 1440),
        ("@reboot", 0),
        ("0 0 L * *", 60),
    ],
)
def test_the_period_of_a_cron_job(read, when, minutes):
    (worker,) = read({"crontab": f"{when} php artisan queue:work --stop-when-empty\n"}).workers
    assert worker.launch.period == minutes * 60
