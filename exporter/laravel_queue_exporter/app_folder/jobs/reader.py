"""Reads each queued class as this app's version of Laravel would."""

import re
from collections.abc import Iterator

from laravel_queue_exporter.app_folder.jobs.discovery import candidates, package_parent, should_queue
from laravel_queue_exporter.app_folder.jobs.dispatches import Dispatches
from laravel_queue_exporter.app_folder.jobs.instance import Instance
from laravel_queue_exporter.app_folder.jobs.locks import overlap_locks, unique_lock
from laravel_queue_exporter.app_folder.jobs.routes import routes_of
from laravel_queue_exporter.app_folder.jobs.sources import Sources
from laravel_queue_exporter.app_folder.jobs.syntax import is_unconditional, nodes_at, scope_at, value_at
from laravel_queue_exporter.app_folder.jobs.values import backoff_steps, count, is_null, optional
from laravel_queue_exporter.app_folder.php import Value, as_bool, children, text
from laravel_queue_exporter.model.app_config import Version
from laravel_queue_exporter.model.app_jobs import NO, YES, Kind, QueuedClass
from laravel_queue_exporter.model.facts import Fact, Known, Unknown, value_of

_NEWEST = (99, 0, 0)
_ATTRIBUTES_SINCE = (13, 0, 0)
# Before this release, `backoff` was `retryAfter`, and the `retryUntil` property was `timeoutAt`.
_BACKOFF_SINCE = (8, 0, 0)
# The first release in which Laravel reads each feature, for each kind of class that has it.
_SINCE: dict[str, dict[Kind, Version]] = {
    "tries()": {"job": (10, 39, 0), "listener": (12, 29, 0)},
    "ShouldBeUnique": {"job": (8, 14, 0), "listener": (12, 50, 0), "broadcast": (9, 23, 0)},
}
_LIKE_RETRY_AFTER = re.compile(r"retry_?after", re.IGNORECASE)
_KILL_ON_TIMEOUT = re.compile(rb"\$killOnTimeout\s*=")


def read_queued_classes(sources: Sources, laravel: Fact[Version | None]) -> tuple[QueuedClass, ...]:
    version = value_of(laravel) or _NEWEST
    dispatches = Dispatches(sources)
    queued = (
        _queued_class(instance, kind, version, dispatches)
        for instance, kind in _one_at_a_time(sources, version)
        if kind != "mail"
        or should_queue(instance)
        or any(site.queues_mail for site in dispatches.sites_of(instance.php_class.name))
    )
    return tuple(sorted(queued, key=lambda one: one.name))


def _one_at_a_time(sources: Sources, version: Version) -> Iterator[tuple[Instance, Kind]]:
    """Frees each syntax tree after use, because a tree is a hundred times the size of its file.

    A class that Composer's map does not find comes last, because it can only refer to files that are already
    parsed.
    """
    unmapped = []
    for instance, kind in candidates(sources, reads_attributes=version >= _ATTRIBUTES_SINCE):
        if sources.project.autoloads(instance.php_class):
            yield instance, kind
            sources.project.release(instance.php_class)
        else:
            unmapped.append((instance, kind))
    yield from unmapped


def kills_on_timeout(sources: Sources) -> Fact[bool]:
    for file in sources.files_with(b"$killOnTimeout"):
        for node in nodes_at(file, _KILL_ON_TIMEOUT, {"assignment_expression"}):
            target, value = children(node)[0], children(node)[-1]
            if not text(target).endswith("Worker::$killOnTimeout"):
                continue
            kills = as_bool(value_at(value, scope_at(sources.project, file, node)))
            if not is_unconditional(node):
                return Unknown("Worker::$killOnTimeout is set under a condition", (file.place(node),))
            return kills
    return YES


def _queued_class(instance: Instance, kind: Kind, version: Version, dispatches: Dispatches) -> QueuedClass:
    if kind == "listener":
        instance.skip_constructor()
    is_old = version < _BACKOFF_SINCE
    backoff = "retryAfter" if is_old else "backoff"
    reads = {feature for feature, since in _SINCE.items() if kind in since and version >= since[kind]}
    from_method = instance.result_of("tries") if "tries()" in reads else None
    tries = from_method or instance.setting("tries", "Tries")
    synchronous = kind == "job" and dispatches.is_always_synchronous(instance)
    sites = [] if synchronous else dispatches.sites_of(instance.php_class.name)
    return QueuedClass(
        name=instance.php_class.name,
        kind=kind,
        place=instance.place,
        timeout=optional(_or_inherited(instance.setting("timeout", "Timeout"), instance), count),
        tries=optional(_or_inherited(tries, instance), count),
        backoff=optional(instance.result_of(backoff) or instance.setting(backoff, "Backoff"), backoff_steps),
        retry_until=_has_deadline(instance, "timeoutAt" if is_old else "retryUntil"),
        routes=routes_of(instance, kind, sites, dispatches.routes),
        unique=unique_lock(instance) if "ShouldBeUnique" in reads else None,
        overlap_locks=tuple(overlap_locks(instance)),
        ignored_retry_after=_ignored_retry_after(instance, read_by_laravel=backoff),
    )


def _or_inherited(value: Value, instance: Instance) -> Value:
    if is_null(value) and (parent := package_parent(instance)):
        return Unknown(f"it may be set by {parent}, which was not read", (instance.place,))
    return value


def _has_deadline(instance: Instance, property_name: str) -> Fact[bool]:
    """Whether the job has a deadline. Its value depends on the clock, so it is only compared with null."""
    deadline = instance.setting(property_name)
    if is_null(deadline):
        deadline = instance.result_of("retryUntil") or deadline
    return NO if is_null(deadline) else Known(value=True, places=deadline.places)


def _ignored_retry_after(instance: Instance, read_by_laravel: str) -> Known[str] | None:
    """A property like `$retry_after` that nothing reads.

    It is not reported if the class reads it, as in `$this->release($this->retryAfter)`.
    """
    for name, declared in instance.properties.items():
        if _LIKE_RETRY_AFTER.fullmatch(name) and name != read_by_laravel:
            reads = re.compile(rf"(->|::\$){name}\b(?!\s*=[^=>])".encode())
            if not any(reads.search(holder.file.source) for holder in instance.lineage):
                return Known(name, (declared.holder.file.place(declared.node),))
    return None
