"""The one table of collectors."""

from collections.abc import Callable, Iterable
from typing import Any

from laravel_queue_exporter.collectors.base.plan import Plan
from laravel_queue_exporter.collectors.batches.plan import plan_batches
from laravel_queue_exporter.collectors.failed_jobs.plan import plan_failed_jobs
from laravel_queue_exporter.collectors.horizon.plan import plan_horizon
from laravel_queue_exporter.collectors.locks.plan import plan_locks
from laravel_queue_exporter.collectors.pauses.plan import plan_pauses
from laravel_queue_exporter.collectors.queues.plan import plan_queues
from laravel_queue_exporter.collectors.redis_server.plan import plan_redis_servers
from laravel_queue_exporter.collectors.tenants.plan import plan_tenants
from laravel_queue_exporter.model.settings import Settings

# Reports are joined in this order.
_PLANNERS: tuple[Callable[[Settings], Iterable[Plan[Any]]], ...] = (
    plan_queues,
    plan_failed_jobs,
    plan_redis_servers,
    plan_pauses,
    plan_horizon,
    plan_locks,
    plan_batches,
    plan_tenants,
)


def plan_collectors(settings: Settings) -> list[Plan[Any]]:
    return [plan for planner in _PLANNERS for plan in planner(settings)]
