"""The connections and queues that a class is sent to."""

import pytest

EXPORT = "class Export implements ShouldQueue {{ use Queueable; {} }}".format


def destinations(found):
    return {
        tuple(getattr(fact, "value", "?") for fact in (each.connection, each.queue)) for each in found.routes
    }


@pytest.mark.parametrize(
    ("pieces", "route"),
    [
        ([EXPORT("")], (None, None)),
        ([EXPORT("function __construct() { $this->queue = 'q'; }")], (None, "q")),
        ([EXPORT("function __construct() { $this->onConnection('c')->onQueue('q'); }")], ("c", "q")),
        ([EXPORT("function __construct($a) { if ($a) { $this->onQueue('q'); } }")], (None, "?")),
        (
            [
                EXPORT("function __construct() { $this->onQueue(Lane::Slow); }"),
                "enum Lane: string { case Slow = 'q'; }",
            ],
            (None, "q"),
        ),
        (["#[Connection('c'), \\Illuminate\\Queue\\Attributes\\Queue('q')] " + EXPORT("")], ("c", "q")),
        (
            [
                (
                    "class Export implements ShouldQueue { public $connection = 'c';"
                    " function viaQueue() { return 'q'; } }"
                )
            ],
            ("c", "q"),
        ),
        (
            [
                "class Export extends Base { function __construct() { parent::__construct(); } }",
                "class Base implements ShouldQueue { function __construct() { $this->onQueue('q'); } }",
            ],
            (None, "q"),
        ),
    ],
)
def test_what_the_class_chooses(job, pieces, route):
    assert destinations(job(*pieces)) == {route}


@pytest.mark.parametrize(
    ("code", "routes"),
    [
        ("Export::dispatch($a)->delay(5)->onConnection('c')->onQueue('q');", {("c", "q")}),
        (
            "dispatch(new Export)->onQueue('q'); dispatch((new Export)->onQueue('r'));",
            {(None, "q"), (None, "r")},
        ),
        ("Export::dispatch()->onQueue('q'); Export::dispatch();", {(None, "q"), (None, None)}),
        ("Export::dispatch()->onQueue('q'); Export::dispatchSync(); // Export::dispatch();", {(None, "q")}),
        ("$name = 'q'; Export::dispatch()->onQueue($name);", {(None, "q")}),
        ("Export::dispatch()->onQueue(pick());", {(None, "?")}),
        ("$job = new Export; dispatch($job)->onQueue('q');", {(None, "?")}),
        ("Bus::chain([new Export])->onQueue('q')->dispatch();", {(None, "q")}),
        ("Bus::batch([(new Export)->onQueue('r')])->onConnection('c')->dispatch();", {("c", None)}),
        (
            "$schedule->job(new Export, 'q', 'c'); $schedule->job(Export::class, 'r');",
            {("c", "q"), (None, "r")},
        ),
        ("Queue::connection('c')->pushOn('q', new Export);", {("c", "q")}),
        ("Queue::route(Export::class, connection: 'c', queue: 'q');", {("c", "q")}),
        ("Queue::route([ShouldQueue::class => ['c', 'q']]); Export::dispatch()->onQueue('r');", {("c", "r")}),
        ("Queue::route([Export::class => 'q']);", {(None, "q")}),
    ],
)
def test_what_a_dispatch_chooses(job, code, routes):
    assert destinations(job(EXPORT(""), code)) == routes


def test_a_plain_dispatch_in_another_file_keeps_the_classs_own_queue(job):
    found = job(
        EXPORT("function __construct() { $this->onQueue('own'); }"),
        "Export::dispatch()->onQueue('q');",
        "class Other { function run() { Export::dispatch(); } }",
    )
    assert destinations(found) == {(None, "q"), (None, "own")}


def test_each_channel_of_a_notification_has_its_queue(job):
    found = job(
        "class Export extends \\Illuminate\\Notifications\\Notification implements ShouldQueue {"
        " function via($user) { return ['mail', 'slack']; }"
        " function viaQueues() { return ['mail' => 'q']; } }"
    )
    assert destinations(found) == {(None, "q"), (None, None)}


@pytest.mark.parametrize(
    "code",
    [
        "Export::dispatchSync(1);",
        "dispatch_sync(new Export);",
        "Export::dispatchAfterResponse();",
        "dispatch(new Export)->afterResponse();",
    ],
)
def test_a_job_that_only_runs_synchronously_goes_to_no_queue(job, code):
    assert job(EXPORT(""), code).routes == ()


@pytest.mark.parametrize(
    ("body", "other"),
    [
        ("", "Export::dispatch();"),
        ("", "$jobs = [Export::class];"),
        ("", "Bus::batch([new Export])->dispatchAfterResponse();"),
        ("function handle() { self::dispatch(); }", ""),
    ],
)
def test_any_other_use_of_such_a_job_may_queue_it(job, body, other):
    found = job(EXPORT(body), "Export::dispatchSync();", f"class Other {{ function run() {{ {other} }} }}")
    assert destinations(found) == {(None, None)}
