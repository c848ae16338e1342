"""Reads a class's unique lock and its `WithoutOverlapping` middleware."""

from collections.abc import Iterator

from tree_sitter import Node

from laravel_queue_exporter.app_folder.jobs.instance import CONSTRUCTOR, Instance
from laravel_queue_exporter.app_folder.jobs.syntax import (
    NEW,
    argument,
    called_name,
    chain_after,
    function_around,
    value_at,
)
from laravel_queue_exporter.app_folder.jobs.values import count, is_null, seconds_from_now
from laravel_queue_exporter.app_folder.php import Scope, children, descendants, text
from laravel_queue_exporter.model.app_jobs import YES, OverlapLock, UniqueLock
from laravel_queue_exporter.model.facts import Fact, Known

_SHOULD_BE_UNIQUE = "Illuminate\\Contracts\\Queue\\ShouldBeUnique"
_WITHOUT_OVERLAPPING = "Illuminate\\Queue\\Middleware\\WithoutOverlapping"


def unique_lock(instance: Instance) -> UniqueLock | None:
    if not any(name.startswith(_SHOULD_BE_UNIQUE) for name in instance.names):
        return None
    seconds = instance.result_of("uniqueFor") or instance.setting("uniqueFor", "UniqueFor")
    return UniqueLock(instance.place, count(seconds), has_own_store=bool(instance.method("uniqueVia")))


def overlap_locks(instance: Instance) -> Iterator[OverlapLock]:
    for method in ("middleware", CONSTRUCTOR) if instance.mentions("WithoutOverlapping") else ():
        for reached in instance.reached_from(method):
            node, scope = reached.node, reached.scope
            if node.type == NEW and scope.file.resolve(children(node)[0]) == _WITHOUT_OVERLAPPING:
                yield _overlap_lock(node, scope)


def _overlap_lock(new: Node, scope: Scope) -> OverlapLock:
    expiry = argument(new, 2, "expiresAfter")
    release = argument(new, 1, "releaseAfter")
    releases: Fact[bool] = YES
    if release and is_null(value_at(release, scope)):
        releases = Known(value=False, places=(scope.file.place(release),))
    for call in _calls_on(new):
        name = called_name(call)
        if name == "expireafter":
            expiry = argument(call, 0, "expiresAfter")
        elif name in {"dontrelease", "releaseafter"}:
            releases = Known(name == "releaseafter", (scope.file.place(call),))
    return OverlapLock(
        scope.file.place(new), seconds_from_now(expiry, scope) if expiry else Known(0), releases
    )


def _calls_on(new: Node) -> list[Node]:
    """The calls on a new object: in its own chain, and later on the variable that holds it."""
    calls, whole = chain_after(new)
    if whole.parent and whole.parent.type == "assignment_expression":
        variable = text(children(whole.parent)[0])
        for node in descendants(function_around(new)):
            if node.type == "variable_name" and text(node) == variable and node.start_byte > new.start_byte:
                calls += chain_after(node)[0]
    return calls
