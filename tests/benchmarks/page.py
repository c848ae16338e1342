"""Times the status page with 200 queues and 2,000 leases, from a new snapshot to compressed bytes."""

import asyncio
import statistics
import time
from dataclasses import replace
from functools import partial

from laravel_queue_exporter.web.page.selection import Selection
from laravel_queue_exporter.web.page.status_page import status_page
from laravel_queue_exporter.web.response_cache import ResponseCache
from tests.support.product.busy_snapshot import busy_snapshot

RUNS = 21
TARGET_MS = 100
CASES = {
    "as it opens": (Selection(), True),
    "beyond loopback": (Selection(), False),
    "filtered": (Selection.of("tenant-1", ()), True),
    "all queues": (Selection.of("", ["queues"]), True),
    "all queues and jobs": (Selection.of("", ["queues", "jobs"]), True),
}


async def main():
    snapshot = busy_snapshot()
    print(f"Median of {RUNS} runs; the target is {TARGET_MS} ms")
    for name, (selection, private) in CASES.items():
        answers, wall, cpu = ResponseCache(private=private), [], []
        for _ in range(RUNS):
            started, cpu_before = time.perf_counter(), time.process_time()
            body = await answers.get(replace(snapshot), selection, partial(status_page, selection=selection))
            wall.append((time.perf_counter() - started) * 1000)
            cpu.append((time.process_time() - cpu_before) * 1000)
        times = f"{statistics.median(wall):5.0f} ms, {statistics.median(cpu):3.0f} ms of CPU"
        print(f"{name:20}{times}, {len(body.gzipped) / 1000:4.0f} kB compressed")


if __name__ == "__main__":
    asyncio.run(main())
