"""How collectors tell each other things, without knowing of each other.

A fact is kept until it is replaced. An event is handed to its subscribers, and is not kept.
Both go by their class and a key. `facts.py` has the classes that cross features.
"""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")


class _Entry(NamedTuple):
    owner: object
    value: Any


class SharedState:
    """Collectors read it directly, and write to it only through their runner, which is the `owner`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._facts: dict[type, dict[str, _Entry]] = defaultdict(dict)
        self._revisions: Counter[type] = Counter()
        self._subscribers: dict[tuple[type, str], list[_Entry]] = {}

    def facts(self, kind: type[T]) -> list[T]:
        with self._lock:
            return [entry.value for entry in self._facts[kind].values()]

    def revision(self, kind: type) -> int:
        """Changes whenever the facts of this kind do."""
        return self._revisions[kind]

    def post(self, owner: object, key: str, fact: object, *, replace: bool) -> None:
        with self._lock:
            facts = self._facts[type(fact)]
            before = facts[key].value if key in facts else None
            fact = fact if replace or before is None else before
            facts[key] = _Entry(owner, fact)
            self._revisions[type(fact)] += fact != before

    def withdraw_facts(self, owner: object) -> None:
        with self._lock:
            for kind, facts in self._facts.items():
                for key in [key for key, entry in facts.items() if entry.owner is owner]:
                    del facts[key]
                    self._revisions[kind] += 1

    def subscribe(self, owner: object, kind: type[T], key: str, handler: Callable[[T], None]) -> None:
        with self._lock:
            self._subscribers[kind, key] = [*self._subscribers.get((kind, key), ()), _Entry(owner, handler)]

    def unsubscribe(self, owner: object) -> None:
        with self._lock:
            self._subscribers = {
                topic: others
                for topic, entries in self._subscribers.items()
                if (others := [entry for entry in entries if entry.owner is not owner])
            }

    def send(self, key: str, event: object) -> None:
        for _, handler in self._subscribers.get((type(event), key), ()):
            handler(event)
