"""Timeouts, tries and locks of queued classes."""

import json

import pytest

from laravel_queue_exporter.model.app_jobs import NOT_SET
from laravel_queue_exporter.model.facts import Known, Place, Unknown
from tests.support.system.programs import run_program

EXPORT = "class Export implements ShouldQueue {{ {} }}".format
BASE = "abstract class Base implements ShouldQueue {{ {} }}".format

# Prints the payload that the real Laravel makes for App\Export.
PAYLOAD = """
require '/usr/share/php/Illuminate/autoload.php';
spl_autoload_register(fn ($name) => @include 'app/'.substr($name, 4).'.php');
echo (new class extends Illuminate\\Queue\\NullQueue {
    function of($job) { return $this->createPayload($job, 'default'); }
})->of(new App\\Export);
"""


@pytest.mark.parametrize(
    "pieces",
    [
        [EXPORT("function handle($timeout = 5) { $tries = 9; $this->timeout = 7; } function timeout() {}")],
        [
            EXPORT(
                "public int $timeout = 4 * 60, $tries = 3; public $backoff = [1, 5], $failOnTimeout = true;"
            )
        ],
        [EXPORT("public $timeout = 0; function backoff() { return [$this->timeout, 2]; }")],
        [EXPORT("protected $timeout = 5; private $tries = 2; public static $failOnTimeout = true;")],
        [EXPORT("public $timeout = Plan::LIMIT;"), "class Plan { const LIMIT = self::A + 5; const A = 90; }"],
        [EXPORT("public $timeout = 5; function __construct() { $this->timeout *= 3; $this->tries = 4; }")],
        [EXPORT("function retryUntil() { return time() + 60; }")],
        [EXPORT("function retryUntil() { return null; }")],
        ["class Export extends Base { public $tries = 2; }", BASE("public $timeout = 70, $tries = 1;")],
        [
            "class Export extends Base { const N = 8; function __construct() { parent::__construct(3); } }",
            BASE("function __construct($times) { $this->timeout = static::N * $times; }"),
        ],
        [
            EXPORT("use Slow; function __construct() { $this->timeout = self::limit(); }"),
            "trait Slow { public $tries = 5; static function limit() { return min(900, 1000); } }",
        ],
        ["#[Timeout(9), Tries(9)] " + EXPORT("")],
    ],
)
def test_agrees_with_the_payload_of_real_laravel_8(job, tmp_path, pieces):
    found = job(*pieces, laravel=8)
    payload = json.loads(run_program("php", "-d", "display_errors=stderr", "-r", PAYLOAD, cwd=tmp_path))
    assert (found.timeout.value, found.tries.value) == (payload["timeout"], payload["maxTries"])
    assert ",".join(map(str, found.backoff.value or ())) == (payload["backoff"] or "")
    assert found.retry_until.value == bool(payload["retryUntil"])


@pytest.mark.parametrize(
    ("pieces", "timeout"),
    [
        (["#[Timeout(120)] " + EXPORT("public $timeout = 5;")], 120),
        (["#[Timeout(timeout: 120)] " + EXPORT("function __construct() { $this->timeout = 5; }")], 5),
        (
            [
                "#[Timeout(120)] "
                + EXPORT("public $timeout = 5; function __construct() { $this->timeout = 5; }")
            ],
            120,
        ),
        (["class Export extends Base { public $timeout = 5; }", "#[Timeout(120)] " + BASE("")], 5),
        (["class Export extends Base {}", "#[Timeout(120)] " + BASE("public $timeout = 5;")], 120),
        ([EXPORT("use Slow; public $timeout = 5;"), "#[Timeout(120)] trait Slow {}"], 120),
        (["#[\\Other\\Timeout(120)] " + EXPORT("")], None),
    ],
)
def test_the_precedence_of_attributes(job, pieces, timeout):
    assert job(*pieces).timeout.value == timeout


def test_the_other_attributes(job):
    found = job("#[Tries(3), Backoff(1, 5)]\n#[FailOnTimeout] " + EXPORT(""))
    assert (found.tries.value, found.backoff.value) == (3, (1, 5))


def test_a_timeout_from_config_is_placed_where_it_can_be_changed(job):
    found = job(
        EXPORT("function __construct() {\n$this->timeout = config('export.limit'); }"),
        files={"config/export.php": "<?php\n\nreturn ['limit' => 240];"},
    )
    assert found.timeout == Known(240, (Place("config/export.php", 3), Place("app/Export.php", 2)))


@pytest.mark.parametrize(
    "code",
    [
        EXPORT("public $timeout = 5; function __construct($row) { $this->timeout = $row->limit ?? 200; }"),
        EXPORT("function __construct(public int $timeout = 5) {}"),
        EXPORT("public $timeout = 5; function __construct($big) { if ($big) { $this->timeout = 500; } }"),
        "class Export extends \\Package\\Task implements ShouldQueue {}",
    ],
)
def test_a_timeout_that_only_the_running_app_knows(job, code):
    assert isinstance(job(code).timeout, Unknown)


@pytest.mark.parametrize(("laravel", "tries"), [(8, 2), (11, 7)])
def test_the_tries_method_needs_a_laravel_that_calls_it(job, laravel, tries):
    assert (
        job(EXPORT("public $tries = 2; function tries() { return 7; }"), laravel=laravel).tries.value == tries
    )


def test_what_is_queued_and_as_what(read):
    facts = read(
        "interface Task extends ShouldQueue {}",
        "abstract class Base implements Task {}",
        "use App\\Base as Renamed; final class Child extends Renamed {}",
        "class Note extends \\Illuminate\\Notifications\\Notification implements ShouldQueue {}",
        "class Letter extends \\Illuminate\\Mail\\Mailable implements ShouldQueue {}",
        "class Card extends \\Illuminate\\Mail\\Mailable {}",
        "class Instant extends \\Illuminate\\Mail\\Mailable {}",
        "Mail::to($user)->queue(new Card); Mail::to($user)->send(new Instant);",
        "class Ping implements \\Illuminate\\Contracts\\Broadcasting\\ShouldBroadcast {}",
        "class Plain { public $timeout = 5; /* implements ShouldQueue */ }",
        files={
            "packages/a/B.php": "<?php class B implements Illuminate\\Contracts\\Queue\\ShouldQueue {}",
            "tests/C.php": "<?php class C implements Illuminate\\Contracts\\Queue\\ShouldQueue {}",
        },
    )
    assert {found.name.removeprefix("App\\"): found.kind for found in facts.queued_classes} == {
        "B": "job",
        "Child": "job",
        "Note": "notification",
        "Letter": "mail",
        "Card": "mail",
        "Ping": "broadcast",
    }


def test_a_listeners_constructor_is_not_called(job):
    found = job(EXPORT("function __construct() { $this->timeout = 5; } function handle(Paid $event) {}"))
    assert (found.kind, found.timeout) == ("listener", NOT_SET)


@pytest.mark.parametrize(
    ("code", "expiry", "releases"),
    [
        ("return [new WithoutOverlapping($this->id)];", 0, True),
        ("return [new WithoutOverlapping('k', 10, 180)];", 180, True),
        ("return [new WithoutOverlapping('k', expiresAfter: 180, releaseAfter: null)];", 180, False),
        ("$wait = $this->timeout + 5; return [(new WithoutOverlapping)->expireAfter($wait)];", 65, True),
        ("return [(new WithoutOverlapping)->dontRelease()->expireAfter(now()->addMinutes(3))];", 180, False),
        ("$lock = new WithoutOverlapping('k'); $lock->expireAfter(180); return [$lock];", 180, True),
        ("return [$this->lock()]; } function lock() { return new WithoutOverlapping;", 0, True),
    ],
)
def test_overlap_locks(job, code, expiry, releases):
    (lock,) = job(EXPORT(f"public $timeout = 60; function middleware() {{ {code} }}")).overlap_locks
    assert (lock.expires_after.value, lock.releases.value) == (expiry, releases)


@pytest.mark.parametrize(
    ("code", "seconds"),
    [("", 0), ("public $uniqueFor = 60;", 60), ("function uniqueFor() { return 90; }", 90)],
)
def test_unique_locks(job, code, seconds):
    assert (
        job(f"class Export implements ShouldQueue, ShouldBeUnique {{ {code} }}").unique.seconds.value
        == seconds
    )
    assert job(EXPORT(code)).unique is None


def test_a_retry_after_property_is_ignored_unless_something_reads_it(job):
    assert job(EXPORT("public $retry_after = 600;")).ignored_retry_after.value == "retry_after"
    assert job(EXPORT("public $retryAfter = 5;")).ignored_retry_after.value == "retryAfter"
    used = EXPORT("public $retryAfter = 5; function handle() { $this->release($this->retryAfter); }")
    assert job(used).ignored_retry_after is None


def test_retry_after_was_the_backoff_before_laravel_8(job):
    lock = json.dumps({"packages": [{"name": "laravel/framework", "version": "v7.30.6"}]})
    found = job(EXPORT("public $retryAfter = 5;"), files={"composer.lock": lock})
    assert (found.backoff.value, found.ignored_retry_after) == ((5,), None)


def test_kill_on_timeout(read):
    setting = "\\Illuminate\\Queue\\Worker::$killOnTimeout = false;"
    assert read(f"// {setting}").kills_on_timeout.value
    assert read(f"function boot() {{ {setting} }}").kills_on_timeout.value is False
    assert isinstance(read(f"if (flag()) {{ {setting} }}").kills_on_timeout, Unknown)


def test_a_folder_named_tests_is_skipped_only_if_it_holds_tests(read):
    queued = "<?php class {} implements \\Illuminate\\Contracts\\Queue\\ShouldQueue {{}}".format
    files = {
        "app/Jobs/Tests/Grade.php": queued("Grade"),
        "Modules/Shop/Tests/Fakes/Fake.php": queued("Fake"),
        "Modules/Shop/Tests/CartTest.php": "<?php class CartTest extends TestCase {}",
    }
    assert [found.name for found in read(files=files).queued_classes] == ["Grade"]
