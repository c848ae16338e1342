"""The connections to one server. Those in use, idle, opening or closing never number more than its limit."""

import math
import threading
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Protocol, TypeVar, cast

from laravel_queue_exporter.clients.outage import Outage
from laravel_queue_exporter.clients.pool_limits import SERVER, Capacity, PoolLimits, Scope
from laravel_queue_exporter.model.errors import SourceError
from laravel_queue_exporter.model.quantities import counted, duration

_IS_URGENT = ContextVar("is_urgent", default=False)


@contextmanager
def urgently() -> Iterator[None]:
    """Reads in this block go before others, and may use the connection that is kept for lease checks."""
    token = _IS_URGENT.set(True)
    try:
        yield
    finally:
        _IS_URGENT.reset(token)


class Pooled(Protocol):
    """A connection. It opens when it is first used."""

    @property
    def is_reusable(self) -> bool: ...

    @property
    def database(self) -> object: ...

    def close(self) -> None:
        """Never raises."""


C = TypeVar("C", bound=Pooled)


class PoolRules(NamedTuple):
    """What differs between the pools of Redis and SQL."""

    default_limit: int
    idle_seconds: float
    learns_limits: bool
    spread: int  # A connection changes its database only once this many are open.


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Borrower(Generic[C]):
    """What one client needs of a connection."""

    login: Hashable  # Connections with equal logins can stand in for each other.
    database: object
    create: Callable[[], C]
    wait_seconds: float
    scopes: tuple[Scope, ...] = (SERVER,)
    lifetime: float = math.inf  # A connection that it opens is closed after this long, however busy it is.


@dataclass(slots=True, eq=False)
class _Claim:
    borrower: Borrower[Any]
    is_urgent: bool


@dataclass(slots=True, eq=False)
class _Idle:
    connection: Pooled
    borrower: Borrower[Any]  # The last to use it.
    since: float
    expires_at: float


class ServerPool:
    """Lends connections. The one used last is lent first, so that spare ones stay idle and are closed."""

    def __init__(self, rules: PoolRules, budget: int) -> None:
        self._rules = rules
        self._limits = PoolLimits(budget, learns=rules.learns_limits)
        # Taking the lock itself is much cheaper than taking it through its condition.
        self._lock = threading.RLock()
        self._changed = threading.Condition(self._lock)
        self._idle: list[_Idle] = []  # The least recently used is first.
        self._busy: list[_Claim] = []
        self._waiting: list[_Claim] = []  # In the order of their turns.
        self._generation = 0
        self._outages: dict[float, Outage] = {}

    @property
    def limit(self) -> int:
        return self._limits.overall

    @property
    def is_empty(self) -> bool:
        return not (self._idle or self._busy)

    def outage(self, timeout: float = 0) -> Outage:
        """Each timeout has its own, because a server that is too slow for one read may do for another."""
        return self._outages.get(timeout) or self._outages.setdefault(timeout, Outage())

    @contextmanager
    def borrow(self, borrower: Borrower[C], outage: Outage) -> Iterator[C]:
        is_probe, claim = outage.admit(), _Claim(borrower, _IS_URGENT.get())
        with self._lock:
            waited = self._wait_for_turn(claim)
            reused = self._take_idle(borrower)
            replaced = [] if reused else self._take_excess(borrower.scopes, room_for=1)
            self._busy.append(claim)
            generation = self._generation
        connection = cast("C", reused.connection) if reused else borrower.create()
        expires_at = reused.expires_at if reused else time.monotonic() + borrower.lifetime
        try:
            for idle in replaced:
                idle.connection.close()
            if waited and not is_probe:
                outage.admit()
            yield connection
        finally:
            self._give_back(claim, connection, generation, expires_at)

    def configure(self, budget: int) -> None:
        with self._lock:
            self._limits.set_budget(budget)
        self._trim((SERVER,))

    def should_learn(self, borrower: Borrower[Any]) -> bool:
        with self._lock:
            return self._limits.is_due(borrower.scopes, self._held(SERVER))

    def learn(self, borrower: Borrower[Any], capacity: Capacity) -> None:
        with self._lock:
            self._limits.learn(borrower.scopes, capacity)
        if capacity.is_nearly_full:
            self.back_off(SERVER)
        self._trim(borrower.scopes)

    def back_off(self, scope: Scope) -> bool:
        """Gives up idle connections and shrinks. Returns whether there were any besides the caller's."""
        with self._lock:
            held = self._held(scope)
            self._limits.back_off(scope, held)
        self._close(lambda: self._take(lambda idle: scope in idle.borrower.scopes))
        return held > 1

    def retire_connections(self) -> None:
        """Closes the idle connections now, and the others when they are given back."""
        with self._lock:
            self._generation += 1
        self._close(lambda: self._take(lambda _: True))

    def leave(self, borrower: Borrower[Any]) -> None:
        """Closes the idle connections that this client was the last to use."""
        self._close(lambda: self._take(lambda idle: idle.borrower is borrower))

    def sweep(self) -> None:
        now = time.monotonic()
        before = now - self._rules.idle_seconds
        self._close(lambda: self._take(lambda idle: idle.since < before or idle.expires_at < now))

    def _wait_for_turn(self, claim: _Claim) -> bool:
        """Returns whether it had to wait."""
        if not self._waiting and self._has_room(claim):
            return False
        self._waiting.append(claim)
        self._waiting.sort(key=lambda each: not each.is_urgent)
        seconds = claim.borrower.wait_seconds
        try:
            if self._changed.wait_for(
                lambda: next(filter(self._has_room, self._waiting), None) is claim, seconds
            ):
                return True
        finally:
            self._waiting.remove(claim)
            self._changed.notify_all()
        limit = min(map(self._limits.of, claim.borrower.scopes))
        raise SourceError(
            f"no connection became free within {duration(seconds)}: the server is slow to answer, "
            f"and the exporter may hold only {counted(limit, 'connection')} to it"
        )

    def _has_room(self, claim: _Claim) -> bool:
        for scope in claim.borrower.scopes:
            if len(self._busy) < (limit := self._limits.of(scope)) - 1:
                continue
            busy = [each.is_urgent for each in self._busy if scope in each.borrower.scopes]
            # Other reads leave one connection for lease checks, unless it is the only one.
            if len(busy) >= limit or (not claim.is_urgent and busy.count(False) >= max(limit - 1, 1)):
                return False
        return True

    def _held(self, scope: Scope) -> int:
        holders: list[_Idle | _Claim] = [*self._idle, *self._busy]
        return sum(scope in each.borrower.scopes for each in holders)

    def _within_limits(self, scopes: Sequence[Scope]) -> bool:
        held = len(self._idle) + len(self._busy)
        for scope in scopes:
            if held > (limit := self._limits.of(scope)) and self._held(scope) > limit:
                return False
        return True

    def _take_idle(self, borrower: Borrower[Any]) -> _Idle | None:
        # Logins are slow to compare, and the last borrower is usually this one.
        for idle in reversed(self._idle):
            if idle.connection.database == borrower.database and (
                idle.borrower is borrower or idle.borrower.login == borrower.login
            ):
                self._idle.remove(idle)
                return idle
        found = next((idle for idle in reversed(self._idle) if idle.borrower.login == borrower.login), None)
        if not found or self._held(SERVER) < min(self._rules.spread, self.limit):
            return None
        self._idle.remove(found)
        return found

    def _take(self, wanted: Callable[[_Idle], bool]) -> list[_Idle]:
        taken = list(filter(wanted, self._idle))
        self._idle = [idle for idle in self._idle if idle not in taken]
        return taken

    def _take_excess(self, scopes: Sequence[Scope], room_for: int = 0) -> list[_Idle]:
        taken = []
        for scope in reversed(scopes):  # Making room in a narrow scope makes room on the server too.
            excess = max(self._held(scope) + room_for - self._limits.of(scope), 0)
            oldest = [idle for idle in self._idle if scope in idle.borrower.scopes][:excess]
            taken += self._take(oldest.__contains__)
        return taken

    def _trim(self, scopes: Sequence[Scope]) -> None:
        self._close(lambda: self._take_excess(scopes))

    def _close(self, take: Callable[[], list[_Idle]]) -> None:
        """Closing can block, so it is done outside the lock. Until then each connection counts as busy."""
        with self._lock:
            closing = {_Claim(idle.borrower, is_urgent=True): idle.connection for idle in take()}
            self._busy += closing
            self._changed.notify_all()
        for claim, connection in closing.items():
            self._discard(claim, connection)

    def _give_back(self, claim: _Claim, connection: Pooled, generation: int, expires_at: float) -> None:
        with self._lock:
            now, fits = time.monotonic(), self._within_limits(claim.borrower.scopes)
            if fits and connection.is_reusable and generation == self._generation and now < expires_at:
                self._idle.append(_Idle(connection, claim.borrower, now, expires_at))
                self._release(claim)
                return
        self._discard(claim, connection)

    def _discard(self, claim: _Claim, connection: Pooled) -> None:
        try:
            connection.close()
        finally:
            with self._lock:
                self._release(claim)

    def _release(self, claim: _Claim) -> None:
        self._busy.remove(claim)
        if self._waiting:
            self._changed.notify_all()
