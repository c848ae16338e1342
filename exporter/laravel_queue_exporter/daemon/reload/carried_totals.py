"""Keeps counters rising through a reload, which makes the collectors that it replaces count from zero.

The totals are added to the snapshot, so that the metrics, the page and `status` all show the same.
"""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, field, fields, is_dataclass, replace
from operator import attrgetter
from typing import Any, TypeVar

from laravel_queue_exporter.daemon.reload.counted_fields import COUNTED
from laravel_queue_exporter.metrics.lifetimes import Lifetimes
from laravel_queue_exporter.model.snapshot import Snapshot

_View = TypeVar("_View")
_KEY_OF = {kind: attrgetter(*counted.key) for kind, counted in COUNTED.items() if counted.key}


@dataclass(slots=True)
class _Carried:
    """The totals of one view and of the views in its lists. Zeros are left out, as most totals are zero."""

    application: str | None = None
    queue: str | None = None
    folded: bool = False
    stand_in: object = None  # The view at zero, if it is to be shown while no collector reports it.
    totals: dict[str, Any] = field(default_factory=dict)
    lists: dict[str, dict[Hashable, "_Carried"]] = field(default_factory=dict)

    def carry(self, view: object) -> None:
        counted = COUNTED[type(view)]
        for name in counted.totals:
            if not _is_zero(total := getattr(view, name)):
                self.totals[name] = _sum(total, self.totals.get(name))
        if counted.at_rest is not None:
            self.stand_in = _replace(view, dict.fromkeys(counted.totals, 0) | counted.at_rest)
        for name in counted.lists:
            for each in getattr(view, name):
                part = self.lists.get(name, {}).get(_key(each)) or _Carried(
                    getattr(each, "application", self.application),
                    getattr(each, "queue", None),
                    _is_folded(each),
                )
                part.carry(each)
                if part.totals or part.lists or part.stand_in:
                    self.lists.setdefault(name, {})[_key(each)] = part

    def added_to(self, view: _View, lifetimes: Lifetimes) -> _View:
        changes = {name: _sum(getattr(view, name), total) for name, total in self.totals.items()}
        for name, parts in self.lists.items():
            if parts:
                changes[name] = _add_to_list(getattr(view, name), parts, lifetimes)
        return _replace(view, changes) if changes else view

    def forget(self, applications: Collection[str]) -> None:
        for name, parts in self.lists.items():
            self.lists[name] = {
                key: part for key, part in parts.items() if part.application not in applications
            }


class CarriedTotals:
    """What had been counted by all that has since been replaced."""

    def __init__(self) -> None:
        self._carried = _Carried()

    def carry(self, ended: Snapshot) -> None:
        self._carried.carry(ended)

    def forget(self, applications: Collection[str]) -> None:
        self._carried.forget(applications)

    def added_to(self, snapshot: Snapshot) -> Snapshot:
        """Totals end with their queue, or each reload would add those of queues that were used once."""
        return self._carried.added_to(snapshot, Lifetimes(snapshot))


def _add_to_list(
    views: tuple[object, ...], parts: dict[Hashable, _Carried], lifetimes: Lifetimes
) -> tuple[object, ...]:
    unmatched = dict(parts)
    added = list(views)
    for place, view in enumerate(views):
        if part := unmatched.pop(_key(view), None):
            if part.folded == _is_folded(view):
                added[place] = part.added_to(view, lifetimes)
            else:  # Totals that moved to another series would be counted again there.
                del parts[_key(view)]
    for key, part in unmatched.items():
        if lifetimes.has_ended(part.application, part.queue):
            del parts[key]
        elif part.stand_in:
            added.append(part.added_to(part.stand_in, lifetimes))
    return tuple(added)


def _key(view: object) -> Hashable:
    key: Hashable = _KEY_OF[type(view)](view)
    return key


def _is_folded(view: object) -> bool:
    return getattr(view, "folded", False)


def _is_zero(total: object) -> bool:
    if is_dataclass(total):
        return all(_is_zero(getattr(total, each.name)) for each in fields(total))
    return not total


def _sum(total: Any, earlier: Any) -> Any:  # noqa: ANN401 - `Counted.totals` lists the shapes
    """A total that is unknown stays unknown."""
    if total is None or earlier is None:
        return total
    if is_dataclass(total):
        names = (each.name for each in fields(total))
        return _replace(total, {name: _sum(getattr(total, name), getattr(earlier, name)) for name in names})
    if isinstance(total, tuple):
        by_name = dict(earlier)
        return tuple((by_name | {name: _sum(part, by_name.get(name)) for name, part in total}).items())
    return total + earlier


def _replace(view: _View, changes: dict[str, Any]) -> _View:
    return replace(view, **changes)  # type: ignore[type-var]  # Every view is a dataclass.
