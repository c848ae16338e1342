"""How collectors tell each other things, without knowing of each other.

A fact stands until it is replaced. An event is handed to its subscribers, and is not kept.
Both go by their class and a key. `facts.py` has the classes that cross features.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple, Protocol, TypeVar


class Fact(Protocol):
    """Facts are indexed by application, so that reading them costs the same among hundreds of tenants."""

    @property
    def applications(self) -> Collection[str]: ...


T = TypeVar("T")
F = TypeVar("F", bound=Fact)
_Topic = tuple[type, str]


class _Posted(NamedTuple):
    owner: object
    fact: Any


class SharedState:
    """Collectors read it directly, and write to it only through their runner, which gives the `owner`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._facts: dict[type, dict[str, _Posted]] = defaultdict(dict)
        self._keys_by_application: dict[_Topic, dict[str, None]] = {}
        self._subscribers: dict[_Topic, dict[object, Callable[[Any], None]]] = {}

    def facts(self, kind: type[F], applications: Iterable[str] | None = None) -> list[F]:
        """All facts of a kind, or those about any of these applications."""
        with self._lock:
            posted = self._facts[kind]
            if applications is None:
                return [each.fact for each in posted.values()]
            keys = (key for name in applications for key in self._keys_by_application.get((kind, name), ()))
            return [posted[key].fact for key in sorted(set(keys))]

    def post(self, owner: object, key: str, fact: Fact, *, replace: bool) -> None:
        with self._lock:
            before = self._remove(type(fact), key)
            fact = fact if replace or before is None else before.fact
            self._facts[type(fact)][key] = _Posted(owner, fact)
            for name in fact.applications:
                self._keys_by_application.setdefault((type(fact), name), {})[key] = None

    def withdraw(self, owner: object, kind: type, key: str) -> None:
        """A fact that another owner has taken over stands."""
        with self._lock:
            if key in self._facts[kind] and self._facts[kind][key].owner is owner:
                self._remove(kind, key)

    def subscribe(self, owner: object, kind: type[T], key: str, handler: Callable[[T], None]) -> None:
        with self._lock:
            self._subscribers.setdefault((kind, key), {})[owner] = handler

    def unsubscribe(self, owner: object, kind: type, key: str) -> None:
        with self._lock:
            _discard(self._subscribers, (kind, key), owner)

    def send(self, key: str, event: object) -> None:
        with self._lock:
            handlers = list(self._subscribers.get((type(event), key), {}).values())
        for handler in handlers:
            handler(event)

    def _remove(self, kind: type, key: str) -> _Posted | None:
        posted = self._facts[kind].pop(key, None)
        for name in posted.fact.applications if posted else ():
            _discard(self._keys_by_application, (kind, name), key)
        return posted


def _discard(index: dict[_Topic, dict[Any, Any]], topic: _Topic, member: object) -> None:
    members = index.get(topic, {})
    members.pop(member, None)
    if not members:
        index.pop(topic, None)
