"""The draft of a store: where an app keeps a connection's jobs, its failed jobs, its cache and so on."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace

from laravel_queue_exporter.model.addresses import QueueAddress, RedisAddress, SqlAddress
from laravel_queue_exporter.model.drivers import CAPABILITIES, Driver
from laravel_queue_exporter.model.facts import Unknown
from laravel_queue_exporter.model.quantities import duration
from laravel_queue_exporter.model.settings import Origin
from laravel_queue_exporter.settings.drafts.setting import MaybeSetting, Setting, is_given, known, origin_of
from laravel_queue_exporter.settings.origins import describe_address, describe_prefix


@dataclass(frozen=True, slots=True, kw_only=True)
class StoreDraft:
    """The settings have the names of the keys in the config file."""

    driver: Driver | Unknown | None = None
    url: MaybeSetting[QueueAddress] = None
    prefix: MaybeSetting[str] = None
    table: MaybeSetting[str] = None
    # Equal for the stores that an app's files put on one Redis server, or in one database.
    server: Hashable = None
    optional: bool = False
    interval: Setting[float] | None = None
    tenancy_package: str | None = None  # The package that can move the table to each tenant's database.

    def with_driver(self, driver: Driver) -> "StoreDraft":
        """The settings of another driver do not apply, so they are dropped."""
        return StoreDraft(driver=driver) if self.has_other_driver(driver) else replace(self, driver=driver)

    def has_other_driver(self, driver: Driver) -> bool:
        return isinstance(self.driver, str) and self.driver != driver

    def table_or(self, default: str) -> str:
        return self.table.value if isinstance(self.table, Setting) else default

    def blocking_unknown(self) -> tuple[str, Unknown] | None:
        """The key and reason of an unknown setting without which the wrong place might be read."""
        return first_unknown(("driver", self.driver), ("url", self.url), ("table", self.table))

    def with_url_moved(self, old: "StoreDraft", new: "StoreDraft") -> "StoreDraft":
        """Follows a store on the same server to the URL that the user gave for it."""
        if not is_given(new.url) or is_given(self.url):
            return self
        address = _moved(known(self.url), known(old.url), new.url.value)
        return replace(self, url=Setting(address, new.url.origin, from_app=True))

    def with_prefix_moved(self, old: "StoreDraft", new: "StoreDraft") -> "StoreDraft":
        """Follows a store on the same server to the prefix that the user gave for it."""
        own, before = known(self.prefix), known(old.prefix)
        if not is_given(new.prefix) or is_given(self.prefix):
            return self
        if own is None or before is None or not own.startswith(before):
            return self
        prefix = new.prefix.value + own.removeprefix(before)
        return replace(self, prefix=Setting(prefix, new.prefix.origin, from_app=True))

    def with_schemas_of(self, old: "StoreDraft") -> "StoreDraft":
        """A PostgreSQL URL that names no schemas keeps those of the URL that it replaces."""
        if not is_given(self.url):
            return self
        address = _moved(known(old.url), known(old.url), self.url.value)
        return replace(self, url=replace(self.url, value=address))

    def origins(self, name: str, address: QueueAddress, default_table: str) -> Iterator[Origin]:
        yield Origin(f"{name}.url", describe_address(address), origin_of(self.url))
        if isinstance(address, SqlAddress):
            yield Origin(f"{name}.table", self.table_or(default_table), origin_of(self.table))
        if self.prefix or CAPABILITIES[address.driver].has_prefixes:
            yield Origin(f"{name}.prefix", describe_prefix(known(self.prefix)), origin_of(self.prefix))
        if self.interval:
            seconds = self.interval.value
            yield Origin(
                f"{name}.interval", duration(seconds, decimals=int(seconds % 1 > 0)), self.interval.origin
            )


def first_unknown(*settings: tuple[str, object]) -> tuple[str, Unknown] | None:
    return next(((key, setting) for key, setting in settings if isinstance(setting, Unknown)), None)


def _moved(own: QueueAddress | None, old: QueueAddress | None, new: QueueAddress) -> QueueAddress:
    """Where `own` is once `old`, on the same server, is at `new`. It keeps its database number or schemas."""
    if isinstance(own, SqlAddress) and isinstance(new, SqlAddress) and new.dialect == "pgsql":
        return replace(new, search_path=new.search_path or own.search_path)
    if isinstance(own, RedisAddress) and isinstance(old, RedisAddress) and isinstance(new, RedisAddress):
        keeps_database = own.database != old.database and not new.cluster_seeds
        return replace(new, database=own.database) if keeps_database else new
    return new
