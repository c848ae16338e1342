"""Times `audit` on a generated app of 5,000 PHP files, from the start of the process to its exit."""

import json
import resource
import statistics
import tempfile
import time
from pathlib import Path

from tests.support.laravel.app_folders import make_app
from tests.support.laravel.audited_apps import connections, horizon, job, overlapping, redis, supervisor
from tests.support.product.cli import run_cli

PHP_FILES = 5000
JOBS = 500
VENDOR_FILES = 2000
RUNS = 7
TARGET_SECONDS = 2

METHOD = """
    public function step%d(Request $request, int $limit = 50): array
    {
        $rows = Order::query()->where('team_id', $request->user()->team_id)->limit($limit)->get();

        return $rows->map(fn ($row) => ['id' => $row->id, 'total' => round($row->total * 1.2, 2)])->all();
    }
"""


def generated_files():
    """One job in ten is over its lease, and every job has a class that dispatches it."""
    methods = "".join(METHOD % number for number in range(12))
    files = connections(long=redis(1800, "long")) | horizon() | supervisor("horizon", "queue:work long")
    for number in range(JOBS):
        timeout = 120 if number % 10 == 0 else 50
        lock = overlapping("->expireAfter(130)") if number % 5 == 0 else ""
        files |= job(f"Job{number}", f"public $timeout = {timeout}; public $tries = 3; {lock}{methods}")
    for number in range(PHP_FILES - JOBS):
        send = f"public function send() {{ \\App\\Jobs\\Job{number}::dispatch()->onQueue('default'); }}"
        body = methods + (send if number < JOBS else "")
        source = f"<?php\nnamespace App\\Area{number % 100};\nclass Service{number}\n{{{body}}}\n"
        files[f"app/Area{number % 100}/Service{number}.php"] = source
    for number in range(VENDOR_FILES):
        (source,) = job(f"Vendored{number}", "public $timeout = 999;").values()
        files[f"vendor/acme/jobs/Vendored{number}.php"] = source
    return files


def timed_audit(folder):
    """Wall and CPU seconds. A run that misses a planted fault does not count."""
    cpu_before, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    result = run_cli("audit", folder, "--format=json")
    wall, cpu = (
        time.perf_counter() - start,
        sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu_before,
    )
    found = len(json.loads(result.stdout)["findings"][0]["locations"])
    if found != JOBS // 10:
        raise SystemExit(f"The audit found {found} of {JOBS // 10} planted faults.")
    return wall, cpu


def main():
    files = generated_files()
    megabytes = sum(len(text) for name, text in files.items() if name.startswith("app/")) / 1e6
    with tempfile.TemporaryDirectory() as folder:
        app = make_app(Path(folder), horizon=True, files=files)
        walls, cpus = zip(*(timed_audit(app) for _ in range(RUNS)), strict=True)
    print(f"{PHP_FILES:,} PHP files ({megabytes:.0f} MB), {JOBS} of them jobs; {RUNS} runs")
    print(
        f"wall: median {statistics.median(walls):.2f} s, worst {max(walls):.2f} s; target {TARGET_SECONDS} s"
    )
    print(f"CPU:  median {statistics.median(cpus):.2f} s")


if __name__ == "__main__":
    main()
