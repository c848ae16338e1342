"""The draft of a queue connection: its settings, how they become a Connection, and how they are shown."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace

from laravel_queue_exporter.model.addresses import CredentialProvider, QueueAddress, SqsAddress
from laravel_queue_exporter.model.drivers import Driver
from laravel_queue_exporter.model.facts import Unknown
from laravel_queue_exporter.model.settings import Connection, Origin, Timers
from laravel_queue_exporter.model.workers import WorkerGroup
from laravel_queue_exporter.settings.drafts.setting import MaybeSetting, Setting, known, origin_of
from laravel_queue_exporter.settings.drafts.store import StoreDraft, first_unknown

_DEFAULT_TABLE = "jobs"


@dataclass(frozen=True, slots=True, kw_only=True)
class SqsDraft:
    """What an SQS connection has besides its URL."""

    suffix: MaybeSetting[str] = None
    region: MaybeSetting[str] = None
    endpoint: MaybeSetting[str] = None
    key: MaybeSetting[str] = None
    secret: MaybeSetting[str] = None
    token: MaybeSetting[str] = None
    provider: MaybeSetting[CredentialProvider] = None

    def address(self, prefix: str) -> SqsAddress:
        return SqsAddress(
            prefix=prefix,
            suffix=known(self.suffix) or "",
            region=known(self.region) or None,
            endpoint=known(self.endpoint) or None,
            key=known(self.key) or None,
            secret=known(self.secret) or None,
            token=known(self.token) or None,
            provider=known(self.provider),
        )

    def blocking_unknown(self) -> tuple[str, Unknown] | None:
        return first_unknown(*self._public(), *self._secret())

    def origins(self, name: str) -> Iterator[Origin]:
        for key, setting in self._public():
            if value := known(setting):
                yield Origin(f"{name}.{key}", value, origin_of(setting))
        for key, setting in self._secret():
            if known(setting):
                yield Origin(f"{name}.{key}", "***", origin_of(setting))

    def _public(self) -> list[tuple[str, MaybeSetting[str]]]:
        return [
            ("suffix", self.suffix),
            ("region", self.region),
            ("endpoint", self.endpoint),
            ("credentials", None if known(self.key) else self.provider),
        ]

    def _secret(self) -> list[tuple[str, MaybeSetting[str]]]:
        return [("key", self.key), ("secret", self.secret), ("token", self.token)]


@dataclass(frozen=True, slots=True, kw_only=True)
class ConnectionDraft:
    """The settings have the names of the keys in the config file."""

    store: StoreDraft = field(default_factory=StoreDraft)
    sqs: SqsDraft = field(default_factory=SqsDraft)
    retry_after: MaybeSetting[int] = None
    worker_timeout: Setting[int] | None = None
    worker_tries: Setting[int] | None = None
    queues: Setting[tuple[str, ...]] | None = None
    workers: Setting[tuple[WorkerGroup, ...]] | None = None
    foreign: bool = False  # Its driver is known, and is not one that the exporter can read.

    def with_driver(self, driver: Driver) -> "ConnectionDraft":
        """The settings of another driver do not apply, so they are dropped."""
        kept = ConnectionDraft() if self.store.has_other_driver(driver) else self
        return replace(kept, store=kept.store.with_driver(driver), foreign=False)

    def address(self) -> QueueAddress | None:
        """None if it is not set, or if any part of it is unknown."""
        url = None if self.blocking_unknown() else known(self.store.url)
        return self.sqs.address(url.prefix) if isinstance(url, SqsAddress) else url

    def store_id(self, address: QueueAddress) -> Hashable:
        """Equal for connections that keep their jobs in one place."""
        return address.store_identity(self.store.table_or(_DEFAULT_TABLE)), known(self.store.prefix)

    def blocking_unknown(self) -> tuple[str, Unknown] | None:
        """The key and reason of an unknown setting without which the wrong place might be read."""
        return self.store.blocking_unknown() or self.sqs.blocking_unknown()

    def build(self, name: str, address: QueueAddress, owned_queues: tuple[str, ...]) -> Connection:
        return Connection(
            name=name,
            address=address,
            timers=Timers(
                retry_after=known(self.retry_after),
                worker_timeout=known(self.worker_timeout),
                worker_tries=known(self.worker_tries),
            ),
            queues=owned_queues,
            workers=known(self.workers) or (),
            prefix=known(self.store.prefix),
            table=self.store.table_or(_DEFAULT_TABLE),
            optional=self.store.optional,
        )

    def origins(self, application: str, built: Connection) -> Iterator[Origin]:
        name = f"{application}.{built.name}"

        def row(key: str, value: str, setting: MaybeSetting[object]) -> Origin:
            return Origin(f"{name}.{key}", value, origin_of(setting))

        yield from self.store.origins(name, built.address, _DEFAULT_TABLE)
        yield from self.sqs.origins(name)
        yield row("retry_after", _number(built.timers.retry_after, "s"), self.retry_after)
        if self.worker_timeout or not built.workers:
            yield row("worker_timeout", _number(built.timers.worker_timeout, "s"), self.worker_timeout)
        if self.worker_tries or not built.workers:
            yield row("worker_tries", _number(built.timers.worker_tries), self.worker_tries)
        if built.workers:
            yield row("workers", "; ".join(map(_describe_group, built.workers)), self.workers)
        listed_by = self.queues or (self.workers if built.queues else None)
        yield row("queues", ", ".join(built.queues) or "discovered", listed_by)


def _describe_group(group: WorkerGroup) -> str:
    timeout = _number(group.timeout, "s") if group.enforces_timeout else "not enforced"
    return f"{','.join(group.queues)} (timeout {timeout}, tries {_number(group.tries)})"


def _number(value: int | None, unit: str = "") -> str:
    return "unknown" if value is None else f"{value}{unit}"
