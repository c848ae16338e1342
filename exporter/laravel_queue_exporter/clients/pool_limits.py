"""How many connections a pool may hold: its budget, a share of the server's limits, or less for a time."""

import math
import time
from collections.abc import Mapping
from typing import NamedTuple

_SHARE = 10
_SECONDS_TO_GROW_BY_ONE = 60
_RELEARN_SECONDS = 600
_USAGE_SECONDS = 60


class Scope(NamedTuple):
    """What a server limits the connections of. The limit of one tenant must not slow the others."""

    kind: str
    name: str = ""


SERVER = Scope("server")


class Capacity(NamedTuple):
    """What a server says of its connections. A scope that is left out has no known limit."""

    limits: Mapping[Scope, int]
    in_use: int | None = None  # On the whole server.

    @property
    def is_nearly_full(self) -> bool:
        total = self.limits.get(SERVER)
        return total is not None and self.in_use is not None and total - self.in_use <= total / _SHARE


class _Learned(NamedTuple):
    share: float
    at: float


class _Shortage(NamedTuple):
    limit: int
    at: float


class PoolLimits:
    """The limits of one server. The pool's lock guards every change."""

    def __init__(self, budget: int, *, learns: bool) -> None:
        self._budget = budget
        self._learns = learns
        self._learned: dict[Scope, _Learned] = {}
        self._shortages: dict[Scope, _Shortage] = {}
        self._of_all_users = math.inf

    def set_budget(self, budget: int) -> None:
        self._budget = budget

    @property
    def overall(self) -> int:
        """The number of reads that can run at once."""
        return int(min(self._known(SERVER), self._of_all_users))

    def of(self, scope: Scope) -> int:
        # The first connection finds out how many more there is room for.
        return 1 if self._learns and scope not in self._learned else self._known(scope)

    def is_due(self, scopes: tuple[Scope, ...], held: int) -> bool:
        """Whether to ask the server. Its usage matters only while there is a connection to give up."""
        now = time.monotonic()
        for scope in scopes:
            seconds = _USAGE_SECONDS if scope == SERVER and held > 1 else _RELEARN_SECONDS
            if scope not in self._learned or now > self._learned[scope].at + seconds:
                return True
        return False

    def learn(self, scopes: tuple[Scope, ...], capacity: Capacity) -> None:
        now = time.monotonic()
        for scope in scopes:
            limit = capacity.limits.get(scope)
            self._learned[scope] = _Learned(math.inf if limit is None else max(limit // _SHARE, 1), now)
        # Dropped tenants are forgotten.
        self._learned = {
            scope: each for scope, each in self._learned.items() if now < each.at + 2 * _RELEARN_SECONDS
        }
        users = [each.share for scope, each in self._learned.items() if scope.kind == "user"]
        self._of_all_users = sum(users) or math.inf

    def back_off(self, scope: Scope, held: int) -> None:
        now, over_after = time.monotonic(), self._budget * _SECONDS_TO_GROW_BY_ONE
        limit = max(min(held, self._known(scope)) // 2, 1)
        recent = {name: each for name, each in self._shortages.items() if now < each.at + over_after}
        self._shortages = recent | {scope: _Shortage(limit, now)}

    def _known(self, scope: Scope) -> int:
        limit: float = self._budget
        if learned := self._learned.get(scope):
            limit = min(limit, learned.share)
        if shortage := self._shortages.get(scope):
            grown = max(time.monotonic() - shortage.at, 0) // _SECONDS_TO_GROW_BY_ONE
            limit = min(limit, shortage.limit + grown)
        return int(limit)
