"""How an entry with `databases` or `schemas` becomes one application for each tenant."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import TypeVar

from laravel_queue_exporter.model.addresses import QueueAddress, SqlAddress
from laravel_queue_exporter.model.settings import (
    Application,
    BatchesTable,
    CacheStore,
    Connection,
    FailedJobsTable,
    Settings,
    TenantGroup,
    TenantKind,
)

MAX_TENANTS = 1000  # For each entry.

Part = TypeVar("Part", Connection, FailedJobsTable, BatchesTable, CacheStore)

# A set of characters as `fnmatch` reads it, or any one character.
_GLOB_TOKEN = re.compile(r"\[!?+\]?+[^\]]*\]|.", re.DOTALL)


def like_pattern(glob: str, escape: str) -> str:
    """The glob for SQL's LIKE. That has no sets, so `[0-9]` becomes any one character."""
    written = {"*": "%", "?": "_"} | {special: escape + special for special in ("%", "_", escape)}
    return "".join(
        "_" if len(token) > 1 else written.get(token, token) for token in _GLOB_TOKEN.findall(glob)
    )


def at_tenant(address: SqlAddress, kind: TenantKind, name: str) -> SqlAddress:
    if kind == "databases":
        return replace(address, database=name, is_tenant=True)
    return replace(address, search_path=(name,))


def is_per_tenant(address: QueueAddress, group: TenantGroup) -> bool:
    """Whether an address of the group's template differs for each tenant."""
    return isinstance(address, SqlAddress) and address == at_tenant(address, group.kind, group.pattern)


def with_templates(settings: Settings) -> tuple[Application, ...]:
    """The applications, and one that stands for all the tenants of each entry."""
    return (*settings.applications, *(group.template for group in settings.tenant_groups))


def with_tenants(
    settings: Settings, found: Mapping[str, Sequence[str]], made: Iterable[Application] = ()
) -> Settings:
    """`found` has the names by each group's key. `made` is an earlier result for the same settings.

    A tenant that an application or an earlier entry already watches is left to that one.
    """
    if not settings.tenant_groups:
        return settings
    reusable = {app.name: app for app in made if app.entry}
    applications = {app.name: app for app in settings.applications}
    watched = {table for app in settings.applications for table in _tables(app)}
    for group in settings.tenant_groups:
        # A name may have been found under the pattern that a reload replaced.
        for name in (name for name in found.get(group.key, ()) if fnmatchcase(name, group.pattern)):
            tenant = reusable.get(f"{group.entry}/{name}") or _tenant(group, name)
            table = next(_tables(tenant), None)
            if tenant.name not in applications and table not in watched:
                applications[tenant.name] = tenant
                watched.update(_tables(tenant))
    return replace(settings, applications=tuple(applications.values()))


def _tenant(group: TenantGroup, name: str) -> Application:
    def moved(part: Part) -> Part:
        if isinstance(part.address, SqlAddress) and is_per_tenant(part.address, group):
            return replace(part, address=at_tenant(part.address, group.kind, name))
        return part

    template = group.template
    return replace(
        template,
        name=f"{group.entry}/{name}",
        connections=tuple(map(moved, template.connections)),
        failed_jobs=template.failed_jobs and moved(template.failed_jobs),
        batches=template.batches and moved(template.batches),
        cache=template.cache and moved(template.cache),
        locks=template.locks and moved(template.locks),
    )


def _tables(app: Application) -> Iterator[str]:
    parts = (*app.connections, app.failed_jobs, app.batches)
    return (part.address.store_identity(part.table) for part in parts if part)
