"""What the client needs of a connection, on any dialect."""

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from enum import Enum, auto
from typing import Any, ClassVar, NamedTuple

from sqlalchemy import Dialect

from laravel_queue_exporter.clients.pool_limits import SERVER, Capacity, Scope
from laravel_queue_exporter.model.addresses import SqlAddress

CONNECT_SECONDS = 4
# A read that waits for a migration's lock must not sit in the queue for that lock for long.
LOCK_SECONDS = 3


class ServerState(NamedTuple):
    """The database's time and role at the start of a group of reads."""

    time: float
    is_replica: bool


class Fault(Enum):
    """What a driver's error means."""

    NO_SERVER = auto()
    NO_ANSWER = auto()
    MISSING_TABLE = auto()
    OTHER = auto()


class SqlConnection(ABC):
    """One connection, which only reads. Its class says what differs between the dialects."""

    errors: ClassVar[tuple[type[Exception], ...]]  # Those that the driver raises.
    syntax: ClassVar[Dialect]
    find_function: ClassVar[str] = "instr"
    bytes_function: ClassVar[str] = "length"
    tenant_lifetime: ClassVar[float] = math.inf  # How long a connection to a tenant's database may stay open.

    database: str | None = None

    @staticmethod
    def login_of(address: SqlAddress) -> Hashable:
        """Equal for the addresses that one connection can serve."""
        return address

    @staticmethod
    def scopes_of(_address: SqlAddress) -> tuple[Scope, ...]:
        """What the server can limit this address's connections by, the widest first."""
        return (SERVER,)

    @staticmethod
    @abstractmethod
    def fault_of(error: Exception) -> Fault: ...

    @staticmethod
    def shortage_of(_error: Exception, _address: SqlAddress) -> Scope | None:
        """What has no connection left, if that is what the error says."""
        return None

    @property
    @abstractmethod
    def is_reusable(self) -> bool: ...

    @abstractmethod
    def prepare(self, address: SqlAddress, deadline: int) -> None:
        """Connects, or changes the database, if either is needed."""

    def capacity(self, _address: SqlAddress) -> Capacity:
        """It needs no grant. A server that will not say has no known limits."""
        return Capacity({})

    @abstractmethod
    def begin(self, address: SqlAddress, deadline: int) -> ServerState:
        """Starts a group of reads, in one round trip."""

    @abstractmethod
    def fetch(self, sql: str, parameters: Mapping[str, object]) -> Sequence[tuple[Any, ...]]: ...

    def end(self) -> None:  # noqa: B027 - not every dialect has a transaction to end
        """Ends a group of reads, whether or not it worked. Never raises."""

    @abstractmethod
    def abort(self) -> None:
        """Makes the read in progress fail. Another thread calls it."""

    @abstractmethod
    def close(self) -> None: ...
