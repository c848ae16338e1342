"""Command lines as people write them, read from a shell script."""

import pytest

from laravel_queue_exporter.model.facts import Known, Place, Unknown


@pytest.fixture
def workers(read):
    return lambda script: read({"bin/worker": f"#!/bin/sh\n{script}\n"}).workers


def test_a_bare_worker_has_laravels_defaults(workers):
    (worker,) = workers("php artisan queue:work")
    assert (worker.connection.value, worker.queues.value) == ("database", ("default",))
    assert (worker.timeout, worker.tries, worker.backoff) == (Known(60), Known(1), Known((0,)))
    assert (worker.max_jobs, worker.max_time, worker.once.value) == (Known(0), Known(0), False)
    assert isinstance(worker.launch.stop_wait, Unknown)


def test_every_flag_is_read_with_its_own_line(workers):
    (worker,) = workers(
        "php artisan queue:listen --force redis \\\n --queue='high,low' \\\n --timeout 30 --tries=3 \\\n"
        " --backoff=5,30 --max-jobs=100 --max-time 3600 --once --stop-when-empty"
    )
    assert (worker.command, worker.connection.value) == ("queue:listen", "redis")
    assert worker.queues == Known(("high", "low"), (Place("bin/worker", 3),))
    assert worker.timeout == Known(30, (Place("bin/worker", 4),))
    assert (worker.tries.value, worker.backoff.value) == (3, (5, 30))
    assert (worker.max_jobs.value, worker.max_time.value) == (100, 3600)
    assert worker.once.value
    assert worker.stop_when_empty.value


@pytest.mark.parametrize(
    "script",
    [
        "exec php /var/www/artisan queue:work --timeout=30 >/dev/null 2>&1",
        "exec php artisan queue:work > out.log --timeout=30 # it's the worker",
        "./artisan queue:work --timeout=30 &",
        "gosu www-data /usr/bin/php8.3 -d memory_limit=1G artisan -v queue:work --timeout=30",
        'sh -c "wait-for db && php artisan queue:work --timeout=30"',
        "su www-data -s /bin/sh -c 'php artisan queue:work --timeout 30'",
        'while true; do "$PHP" "$(dirname "$0")/artisan" queue:work --timeout=30; done',
        "T=30\nphp artisan queue:work --timeout=${T:-5}",
        'export FLAGS="--sleep=1 --timeout=30"\nphp artisan queue:work $FLAGS',
        'CMD="php artisan queue:work --timeout=30"\nexec $CMD',
        "php artisan queue:work --timeout=5 --timeout=30",
        "cat <<EOF\nit's text\nEOF\nphp\tartisan   queue:work  --timeout=30",
        'case "$ROLE" in\n queue) php artisan queue:work --timeout=30 ;;\nesac',
        'echo "$(date "+%F") it\'s up"\nphp artisan queue:work --timeout=30',
    ],
)
def test_wrappers_and_shell_syntax_are_skipped(workers, script):
    (worker,) = workers(script)
    assert (worker.timeout.value, worker.connection.value) == (30, "database")


@pytest.mark.parametrize(
    "script",
    [
        "# php artisan queue:work",
        "true # ; php artisan queue:work",
        "echo php artisan queue:work",
        'echo "\n[program:w]\ncommand=php artisan queue:work\nphp artisan queue:work\n" > w.conf',
        "cat > run.sh <<'EOF'\nphp artisan queue:work\nEOF",
        "pgrep -f 'php artisan queue:work' || exit 1",
        "./vendor/bin/sail artisan queue:work",
        "php artisan queue:work --help",
        "php artisan horizon:status; php artisan queue:restart",
        "php artisan horizon",
    ],
)
def test_text_that_only_mentions_a_worker_is_not_one(workers, script):
    assert workers(script) == ()


@pytest.mark.parametrize(
    "script",
    [
        "php artisan queue:work redis --tries=2 --timeout=$LIMIT",
        "php artisan queue:work redis --tries=2 --timeout ${LIMIT:-60}",
        'php artisan queue:work redis --tries=2 "$LIMIT"',
        "LIMIT=5\nif [ -f big ]; then LIMIT=500; fi\nphp artisan queue:work redis --tries=2 --timeout=$LIMIT",
    ],
)
def test_an_unknown_variable_makes_unknown_only_what_it_may_set(workers, script):
    (worker,) = workers(script)
    assert worker.timeout.why == "--timeout depends on the variable LIMIT"
    assert (worker.connection.value, worker.tries.value) == ("redis", 2)


def test_text_that_is_no_number_is_unknown_and_not_quoted(workers):
    (worker,) = workers("php artisan queue:work --timeout=s3cret")
    assert worker.timeout.why == "--timeout is not a whole number"


def test_a_connection_that_does_not_exist_has_no_default_queue(workers):
    (worker,) = workers("php artisan queue:work rediss")
    assert isinstance(worker.queues, Unknown)
