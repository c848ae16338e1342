"""One collector for each entry that has tenants."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from laravel_queue_exporter.collectors.base.plan import Placement, Plan, Stage
from laravel_queue_exporter.collectors.tenants.collector import TenantsCollector
from laravel_queue_exporter.model.settings import Settings, TenantGroup

if TYPE_CHECKING:
    from laravel_queue_exporter.collectors.tenants.readers import TenantNames


def plan_tenants(settings: Settings) -> Iterator[Plan["TenantNames"]]:
    for group in settings.tenant_groups:
        yield Plan(
            name=f"tenants {group.key}",
            stage=Stage.BEFORE_QUEUES,
            basis=(group.address, group.pattern),
            collector=partial(TenantsCollector, group),
            reader=partial(_open, group),
            placement=Placement(address=group.address),
        )


def _open(group: TenantGroup) -> "TenantNames":
    from laravel_queue_exporter.collectors.tenants.readers import TenantNames

    return TenantNames(group)
