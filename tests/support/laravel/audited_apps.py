"""The files of an app under audit: jobs, workers, connections and Horizon."""

from tests.support.laravel.app_folders import skeleton

REDIS = {"QUEUE_CONNECTION": "redis"}
OVERLAP = "\\Illuminate\\Queue\\Middleware\\WithoutOverlapping"


def job(name="Transcode", body="", *, attribute="", implements=""):
    """The attribute is on line 5 and the body on line 7."""
    return {
        f"app/Jobs/{name}.php": f"""<?php
namespace App\\Jobs;
use Illuminate\\Contracts\\Queue\\{{ShouldQueue, ShouldBeUnique}};
use Illuminate\\Queue\\Attributes\\Timeout;
{attribute}
class {name} implements ShouldQueue{implements and ", " + implements} {{
    {body}
    use \\Illuminate\\Foundation\\Queue\\Queueable;
    public function handle() {{}}
}}
"""
    }


def routed(timeout, call):
    """A job's body, with a call such as `onQueue('long')` in its constructor."""
    return f"public $timeout = {timeout}; public function __construct($row) {{ $this->{call}; }}"


def overlapping(calls=""):
    return f"public function middleware() {{ return [(new {OVERLAP}('key')){calls}]; }}"


def supervisor(*commands, stop_wait=3600, folder="deploy"):
    programs = (
        f"[program:worker-{number}]\ncommand=php artisan {command}\nstopwaitsecs={stop_wait}\n"
        for number, command in enumerate(commands, 1)
    )
    return {f"{folder}/worker.conf": "".join(programs)}


def connections(**entries):
    """The default queue config with these entries of PHP, which replace any of the same name."""
    added = "".join(f"'{name}' => [{settings}],\n" for name, settings in entries.items())
    default = skeleton()["config/queue.php"]
    return {"config/queue.php": default.replace("    ],\n    'failed'", f"{added}    ],\n    'failed'")}


def redis(retry_after, queue="default"):
    return f"'driver' => 'redis', 'queue' => '{queue}', 'retry_after' => {retry_after}"


def horizon(settings="'timeout' => 60, 'tries' => 1", connection="redis"):
    supervisor = f"['connection' => '{connection}', 'queue' => ['default'], 'maxProcesses' => 2, {settings}]"
    environments = f"['production' => ['main' => {supervisor}], 'local' => []]"
    return {"config/horizon.php": f"<?php return ['defaults' => [], 'environments' => {environments}];"}
