"""What a valid file means, and the exact words for each mistake in one."""

from pathlib import Path

import pytest

from laravel_queue_exporter.alerting.vocabulary import VOCABULARY
from laravel_queue_exporter.model.errors import SettingsError
from laravel_queue_exporter.model.settings import Limits, Origin, Timers
from laravel_queue_exporter.settings.flags import Given
from laravel_queue_exporter.settings.resolve import resolve

EXAMPLE = Path(__file__).parents[3] / "docs" / "example.yaml"
HEAD = "applications:\n  shop:\n    connections:\n      main:\n"
REDIS = ("driver: redis", "url: redis://cache")
DATABASE = ("driver: database", "url: mysql://db/shop")
MAIN = "applications.shop.connections.main"
DRIVERS = "redis, database, sqs, beanstalkd"
QUOTE = "inside {...} or [...], quote a value that holds ${NAME}, a comma or a question mark"


def config(*lines):
    """A file whose one connection has these lines, from line 5."""
    return HEAD + "".join(f"        {line}\n" for line in lines)


VALID = config(*REDIS)


def load(text, file="q.yaml", **environment):
    Path(file).write_bytes(text if isinstance(text, bytes) else text.encode())
    return resolve({"config": Given(file, "--config")}, environment, VOCABULARY)


def connection(text, **environment):
    return load(text, **environment).applications[0].connections[0]


def mistakes(text):
    with pytest.raises(SettingsError) as error:
        load(text)
    return str(error.value)


def test_the_example_is_valid_and_shows_no_secret():
    settings = load(EXAMPLE.read_text(), REDIS_PASSWORD="zq/#?@%41", DB_PASSWORD="zq")
    shop, blog = settings.applications
    usual, long = shop.connections
    assert usual.address.password == "zq/#?@%41"
    assert (long.address, long.prefix, long.queues) == (usual.address, "shop_database_", ("transcode",))
    assert long.timers == Timers(retry_after=1800, worker_timeout=1500, worker_tries=3)
    assert (shop.failed_jobs.address.dialect, blog.connections[0].address.dialect) == ("mysql", "pgsql")
    assert "zq" not in repr(settings)


def test_text_that_yaml_would_convert_stays_as_written():
    main = connection(config(*REDIS, "prefix: 012345", "queues: [no, 1:30, 1.10, 2027-01-01]"))
    assert (main.prefix, main.queues) == ("012345", ("no", "1:30", "1.10", "2027-01-01"))


@pytest.mark.parametrize(("text", "seconds"), [("90", 90), ("90s", 90), ("5m", 300), ("1.1h", 3960)])
def test_durations(text, seconds):
    assert connection(config(*REDIS, f"retry_after: {text}")).timers.retry_after == seconds


def test_variables_hold_whole_values_and_add_no_structure():
    text = config("driver: ${D}", "url: ${URL}", "prefix: ${P}$${x}", "worker_timeout: ${T}")
    main = connection(text, D="redis", URL="redis://:a%2Fb@cache/3", P="a: [b] #${T}", T="0")
    assert (main.address.password, main.address.database) == ("a/b", 3)
    assert (main.prefix, main.timers.worker_timeout) == ("a: [b] #${T}${x}", 0)


def test_an_empty_prefix_differs_from_none_given():
    assert (connection(config(*REDIS, 'prefix: ""')).prefix, connection(VALID).prefix) == ("", None)


def test_paths_start_at_the_folder_of_the_file(tmp_path):
    (tmp_path / "etc").mkdir()
    settings = load(config("driver: database", "url: sqlite:///a.db") + "state_dir: state", file="etc/q.yaml")
    assert settings.applications[0].connections[0].address.database == str(tmp_path / "etc/a.db")
    assert settings.state_dir == tmp_path / "etc/state"


def test_one_limit_leaves_the_other_at_its_default():
    assert load(VALID + "limits: {queues: 7}").limits == Limits(queues=7)


def test_the_budget_and_a_tables_own_interval_are_shown_with_their_origins():
    tables = (
        "    failed_jobs: {url: 'mysql://db/shop', interval: 1d}\n    batches: {url: 'mysql://db/shop'}\n"
    )
    settings = load(VALID + tables + "limits: {sql_connections: 4}")
    shop = settings.applications[0]
    assert (shop.failed_jobs.interval, shop.batches.interval) == (86_400, None)
    assert settings.limits == Limits(sql_connections=4)
    assert Origin("shop.failed_jobs.interval", "1d 00h", "q.yaml:7") in settings.origins
    assert Origin("limits.sql_connections", "4", "q.yaml:9") in settings.origins


def test_own_keys_win_over_merged_ones_and_earlier_merges_over_later():
    text = config(*REDIS, "prefix: own", "<<: [{prefix: a, retry_after: 1}, {retry_after: 2}]")
    assert (connection(text).prefix, connection(text).timers.retry_after) == ("own", 1)


def test_a_queue_may_be_listed_on_two_stores():
    other = "      other: {driver: redis, url: redis://cache, prefix: b, queues: [mail]}"
    settings = load(config(*REDIS, "prefix: a", "queues: [mail]") + other)
    assert [each.queues for each in settings.applications[0].connections] == [("mail",), ("mail",)]


def test_the_public_schema_is_the_same_store_as_no_schema():
    other = "      b: {driver: database, url: 'pgsql://db/shop?search_path=public', queues: [mail]}"
    assert mistakes(config("driver: database", "url: pgsql://db/shop", "queues: [mail]") + other) == (
        "q.yaml:8: applications.shop.connections.b.queues[0]: this queue is already listed for the same "
        f"store, at {MAIN}.queues[0] (line 7)"
    )


def test_a_file_saved_on_windows():
    assert load(VALID.replace("\n", "\r\n").encode("utf-8-sig")) == load(VALID)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("retry-after: 90", "retry-after: unknown key; did you mean retry_after?"),
        ("password: secret", "password: unknown key; give it as a part of url"),
        ("table: jobs", "table: applies only to the database driver"),
        ("driver: redis", "driver: duplicate key, first on line 5"),
        ("retry_after:", "retry_after: has no value"),
        ("retry_after: [90]", "retry_after: must be a single value, not a list or a mapping"),
        ("retry_after: no", "retry_after: must be a duration such as 90, 90s, 5m or 1h"),
        ("retry_after: 1:30", "retry_after: must be a duration such as 90, 90s, 5m or 1h"),
        ("retry_after: 012345", "retry_after: must be a duration such as 90, 90s, 5m or 1h"),
        ("retry_after: 0", "retry_after: must be a whole number of seconds, 1 or more"),
        ("retry_after: 1.5", "retry_after: must be a whole number of seconds, 1 or more"),
        ("worker_timeout: -1", "worker_timeout: must be a whole number of seconds, or 0 for no timeout"),
        ("worker_tries: 3s", "worker_tries: must be a whole number, or 0 for no limit"),
        ("queues: mail", "queues: must be a list, such as [high, low]"),
        ("queues: [mail, '']", "queues[1]: must not be empty"),
        ("queues: ['high,low']", "queues[0]: must be one name; list several as [high, low]"),
        ("prefix: ${PREFIX}", "prefix: the variable PREFIX is not set"),
        ("prefix: ${A}${B}", "prefix: the variables A, B are not set"),
        (
            "prefix: ${A:-x}",
            "prefix: has a ${ that does not start a ${NAME}; write $${ for the characters themselves",
        ),
        ("prefix: !env A", "prefix: YAML tags are not supported; quote a value that starts with !"),
        ("prefix: redis://:secret@cache", "prefix: must not be a URL"),
        (r'prefix: "a\nb"', "prefix: must be printable text on one line"),
    ],
)
def test_mistake_in_a_connection(line, expected):
    assert mistakes(config(*REDIS, line)) == f"q.yaml:7: {MAIN}.{expected}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# nothing", " is empty"),
        (b"listen: \xe9", " is not UTF-8 text, or holds a control character"),
        ("- a", "1: must be a mapping of keys to values"),
        ("interval: 5", "1: applications: is missing"),
        ("applications:", "1: applications: has no value"),
        ("applications: {}", "1: applications: must have at least one application"),
        ("applications: [shop]", "1: applications: must be a mapping of keys to values"),
        ("applications: {shop: {}}", "1: applications.shop.connections: is missing"),
        (
            VALID.replace("shop", "${APP}"),
            "2: applications.<key>: a name must be plain text, not empty, a URL or a variable",
        ),
        (config("url: redis://cache"), f"4: {MAIN}.driver: is missing"),
        (config("driver: redis"), f"4: {MAIN}.url: is missing"),
        (config("driver: redis", "uri: redis://cache"), f"6: {MAIN}.uri: unknown key; did you mean url?"),
        (config("driver: kafka", "url: x"), f"5: {MAIN}.driver: must be one of {DRIVERS}"),
        (config("driver: Redis"), f"5: {MAIN}.driver: must be one of {DRIVERS}; did you mean redis?"),
        (config("driver: redis", "url: redis://:secret@"), f"6: {MAIN}.url: has no host"),
        (config(*DATABASE, "prefix: a"), f"7: {MAIN}.prefix: applies only to the redis driver"),
        (VALID + "    failed_jobs: {table: f}", "7: applications.shop.failed_jobs.url: is missing"),
        (VALID + "interval: 0.1", "7: interval: must be between 0.5s and 60s"),
        (VALID + "interval: 2m", "7: interval: must be between 0.5s and 60s"),
        (VALID + "listen: localhost", "7: listen: must be host:port, such as 127.0.0.1:19727"),
        (VALID + "listen: a:70000", "7: listen: has a port that is not a number from 0 to 65535"),
        (
            VALID + "limits: {sql_connections: 0}",
            "7: limits.sql_connections: must be a whole number, 1 or more",
        ),
        (
            VALID + "    batches: {url: 'mysql://db/shop', interval: 25h}",
            "7: applications.shop.batches.interval: must be between 0.5s and 24h",
        ),
        (VALID + "limits: {queues: 0}", "7: limits.queues: must be a whole number, 1 or more"),
        (
            VALID + "limits: {a: 1}",
            "7: limits.a: unknown key; the keys here are queues, job_classes, sql_connections",
        ),
        (
            VALID + "limits: {'redis://:secret@cache': 1}",
            "7: limits.<key>: unknown key; the keys here are queues, job_classes, sql_connections",
        ),
        (
            config(*REDIS, "queues: [a]")
            + "      b: {driver: redis, url: 'redis://cache:6379/0', queues: [a]}",
            (
                "8: applications.shop.connections.b.queues[0]: this queue is already listed for the same "
                f"store, at {MAIN}.queues[0] (line 7)"
            ),
        ),
        ("a: {url: redis://:se,cret@cache}", f"1: a: has a key with no value; {QUOTE}"),
        ("a: {{ b }}", "1: a: a key must be plain text; quote a value that starts with {"),
        ("a: {<<: b}", "1: a: << must be given a mapping or a list of them"),
        (
            "a: {url: redis://:${P}@cache}",
            f"1: is not valid YAML: a bracket is not closed, or a value needs quotes; {QUOTE}",
        ),
        ("a:\n\tb: secret", "2: is not valid YAML: found a tab; indent with spaces"),
        ("a: 'secret\nb: 1", "1: is not valid YAML: a quote is not closed"),
        ("a: 1\nb:secret\nc: 1", "2: is not valid YAML: expected a key, a colon and a space"),
        (
            "a:secret\nb: 1",
            (
                "2: is not valid YAML: found a colon inside a value; "
                "check the indentation, and the `: ` of the key above"
            ),
        ),
        ("a: *secret", "1: is not valid YAML: an alias has no anchor"),
        ("a: @secret", "1: is not valid YAML: a value starts with a character that needs quotes"),
        ("a: &x 1\nb: &x 2", "2: is not valid YAML: found an anchor that is already defined"),
        ("a: 1\n---\nb: 1", "2: is not valid YAML: found a second document"),
        (
            "a:\n    b: 1\n  c: secret",
            "3: is not valid YAML: the indentation does not line up, or text follows a closing quote",
        ),
        ("a: &a [*a]", "1: is nested more than 20 levels deep"),
        ("a: &a {<<: *a}", "1: is nested more than 20 levels deep"),
        pytest.param("[" * 100_000, "1: is nested more than 20 levels deep", id="deep"),
        pytest.param("#" * 300_000, " is larger than 256 KiB", id="large"),
        pytest.param(
            "[&a0 x, " + ", ".join(f"&a{n + 1} [{f'*a{n}, ' * 9}]" for n in range(12)) + "]",
            "1: is too large once its aliases are expanded",
            id="alias bomb",
        ),
        pytest.param(
            f"[&a {'x' * 100_000}, {'*a, ' * 20}]",
            "1: is too large once its aliases are expanded",
            id="text bomb",
        ),
    ],
)
def test_mistake_in_the_file(text, expected):
    assert mistakes(text) == f"q.yaml:{expected}"


def test_all_mistakes_are_listed_in_the_order_of_the_file():
    text = "intervl: 5\n" + config("driver: kafka", "retry_after: 0", "retry_after: 1") + "listen: ${L}"
    assert mistakes(text).splitlines() == [
        "q.yaml:1: intervl: unknown key; did you mean interval?",
        f"q.yaml:6: {MAIN}.driver: must be one of {DRIVERS}",
        f"q.yaml:7: {MAIN}.retry_after: must be a whole number of seconds, 1 or more",
        f"q.yaml:8: {MAIN}.retry_after: duplicate key, first on line 7",
        "q.yaml:9: listen: the variable L is not set",
    ]


def test_a_flood_of_mistakes_is_cut_short():
    lines = mistakes(VALID + "".join(f"key{n}: 1\n" for n in range(60))).splitlines()
    assert (len(lines), lines[-1]) == (51, "q.yaml: and 10 more")
