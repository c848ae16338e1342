"""Finds the classes that Laravel queues, parsing only the files that may declare one."""

import re
from collections import defaultdict
from collections.abc import Iterator

from laravel_queue_exporter.app_folder.jobs.instance import Instance
from laravel_queue_exporter.app_folder.jobs.sources import Sources
from laravel_queue_exporter.app_folder.php import children, text
from laravel_queue_exporter.model.app_jobs import Kind

_SHOULD_QUEUE = {
    "Illuminate\\Contracts\\Queue\\ShouldQueue",
    "Illuminate\\Contracts\\Queue\\ShouldQueueAfterCommit",
}
_SHOULD_BROADCAST = "Illuminate\\Contracts\\Broadcasting\\ShouldBroadcast"
_MAILABLE = "Illuminate\\Mail\\Mailable"
_NOTIFICATION = re.compile(r"Illuminate\\(Notifications\\Notification|Auth\\Notifications\\\w+)")
_LISTENER_METHODS = ("viaQueue", "viaConnection", "shouldQueue", "subscribe")

# Two patterns, since one that starts with fixed text is many times faster.
_PARENT_CLAUSES = (re.compile(rb"extends\s([\w\\\s,]+)"), re.compile(rb"implements\s([\w\\\s,]+)"))
_WORD = re.compile(rb"\w+")


def candidates(sources: Sources, *, reads_attributes: bool) -> Iterator[tuple[Instance, Kind]]:
    """Finds queued classes and all mailables: `Mail::queue()` queues mail without `ShouldQueue`."""
    files_by_parent = _files_by_parent(sources)
    pending = sources.names_with(b"ShouldQueue", b"ShouldBroadcast") + files_by_parent[b"Mailable"]
    pending += [
        name for parent, names in files_by_parent.items() if parent.endswith(b"Job") for name in names
    ]
    seen: set[str] = set()
    while pending:
        name = pending.pop()
        file = None if name in seen else sources.parsed(name)
        seen.add(name)
        for php_class in file.classes if file else ():
            instance = Instance(sources.project, php_class, reads_attributes=reads_attributes)
            if kind := _kind_of(instance):
                pending += files_by_parent[short_name(php_class.name).encode()]
                node = php_class.node
                is_abstract = any(child.type == "abstract_modifier" for child in node.children)
                if node.type == "class_declaration" and not is_abstract:
                    yield instance, kind


def should_queue(instance: Instance) -> bool:
    return not _SHOULD_QUEUE.isdisjoint(instance.names)


def package_parent(instance: Instance) -> str | None:
    """A parent class that is not Laravel's and cannot be read. It may set anything."""
    parents = instance.classes[-1].parents if instance.classes else ()
    return next((name for name in parents if not name.startswith("Illuminate\\")), None)


def short_name(name: str) -> str:
    return name.rpartition("\\")[2]


def _files_by_parent(sources: Sources) -> defaultdict[bytes, list[str]]:
    """The files that extend or implement each class, by the short name of that class."""
    files_by_parent = defaultdict(list)
    for name, content in sources.contents.items():
        for parent in set(_parents_in(content)):
            files_by_parent[parent].append(name)
    return files_by_parent


def _parents_in(content: bytes) -> Iterator[bytes]:
    for pattern in _PARENT_CLAUSES:
        for word in set(_WORD.findall(b" ".join(pattern.findall(content)[:20]))):
            yield word
            if (alias := content.find(b" as " + word)) > 0:
                yield from _WORD.findall(content[max(alias - 200, 0) : alias])[-1:]


def _kind_of(instance: Instance) -> Kind | None:
    if _MAILABLE in instance.names:
        return "mail"
    if _SHOULD_BROADCAST in instance.names:
        return "broadcast"
    parent = package_parent(instance) or ""
    if not should_queue(instance):
        is_package_job = parent.endswith("Job") and instance.mentions("$timeout")
        return "job" if is_package_job else None
    if any(map(_NOTIFICATION.fullmatch, instance.names)) or parent.endswith("Notification"):
        return "notification"
    return "listener" if _is_listener(instance) else "job"


def _is_listener(instance: Instance) -> bool:
    """Guesses from the name, the methods and the parameter of `handle`, as nothing marks a listener."""
    if re.search(r"\\Listeners\\|Listener$", instance.php_class.name):
        return True
    if any(short_name(name) in {"Dispatchable", "Queueable"} for name in instance.names):
        return False
    if any(map(instance.method, _LISTENER_METHODS)):
        return True
    handle = instance.method("handle")
    parameters = children(handle[1].child_by_field_name("parameters")) if handle else []
    return bool(parameters) and "event" in text(parameters[0]).lower()
