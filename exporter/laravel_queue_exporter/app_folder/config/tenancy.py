"""Which SQL connections a tenancy package points at each tenant's own database while the app runs."""

from collections.abc import Callable
from dataclasses import dataclass

from laravel_queue_exporter.app_folder.config.repository import Repository
from laravel_queue_exporter.app_folder.config.section import Section
from laravel_queue_exporter.app_folder.config.versions import Packages
from laravel_queue_exporter.model.facts import Unknown, value_of

_TENANT_CONNECTION = "tenant"


@dataclass(frozen=True, slots=True, kw_only=True)
class Tenancy:
    """What one package switches."""

    package: str
    connection: str | None = _TENANT_CONNECTION  # None: whichever is the default.
    switches_default: bool = True  # The tenant's connection becomes the default one.
    moves_batches: bool = False  # Batches follow the tenant, whichever connection their config names.

    def moves(self, named: str | None, default: str | None) -> bool:
        """Whether a table is in a tenant's database. `named` is its connection, if it is pinned to one."""
        if not named and self.switches_default:
            return True
        return (named or default) == (self.connection or default)


def read_tenancy(packages: Packages, repository: Repository) -> Tenancy | None:
    """None if the app has no tenancy package, or if its tenants share one database."""
    found = (read(package, repository) for package, read in _PACKAGES.items() if packages.has(package))
    return next(filter(None, found), None)


def _stancl(package: str, repository: Repository) -> Tenancy | None:
    steps = Section(repository("tenancy"))["bootstrappers"]
    if _lists(steps, "DatabaseTenancy") is False:
        return None
    return Tenancy(package=package, moves_batches=bool(_lists(steps, "Batch")))


def _spatie(package: str, repository: Repository) -> Tenancy | None:
    config = Section(repository("multitenancy"))
    if _lists(config["switch_tenant_tasks"], "Database") is False:
        return None
    name = config["tenant_database_connection_name"].text()
    if isinstance(name, Unknown):
        return Tenancy(package=package)
    return Tenancy(package=package, connection=name.value or None, switches_default=False)


def _hyn(package: str, repository: Repository) -> Tenancy:
    """Its apps often make the tenant's connection the default in a middleware, which no config shows."""
    name = Section(repository("tenancy"))["db"]["tenant-connection-name"].text()
    return Tenancy(package=package, connection=value_of(name) or _TENANT_CONNECTION)


def _other(package: str, _repository: Repository) -> Tenancy:
    return Tenancy(package=package)


def _lists(classes: Section, word: str) -> bool | None:
    """Whether a class's own name has the word. None if the list is unknown, or left to the package."""
    names = value_of(classes.texts()) if classes.is_set else None
    return None if names is None else any(word in name.rpartition("\\")[2] for name in names)


_PACKAGES: dict[str, Callable[[str, Repository], Tenancy | None]] = {
    "stancl/tenancy": _stancl,
    "spatie/laravel-multitenancy": _spatie,
    "hyn/multi-tenant": _hyn,
    "tenancy/tenancy": _other,
    "tenancy/affects-connections": _other,
}
