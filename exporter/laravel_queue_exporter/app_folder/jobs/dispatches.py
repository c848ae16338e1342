"""Reads where the app sends each class: `onQueue`, chains, batches, the schedule and `Queue::route`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from tree_sitter import Node

from laravel_queue_exporter.app_folder.jobs.discovery import short_name
from laravel_queue_exporter.app_folder.jobs.instance import Instance
from laravel_queue_exporter.app_folder.jobs.sources import Sources
from laravel_queue_exporter.app_folder.jobs.syntax import (
    NEW,
    STATIC_CALL,
    argument,
    called_name,
    chain_after,
    chain_before,
    function_around,
    nodes_at,
    receiver,
    scope_at,
    value_at,
)
from laravel_queue_exporter.app_folder.jobs.values import is_null, name_of
from laravel_queue_exporter.app_folder.php import Scope, Value, children, lookup, text
from laravel_queue_exporter.app_folder.php.values import array_in
from laravel_queue_exporter.model.facts import Fact, Known, Unknown

# The "connection" and the "queue", each present only if it is chosen.
Choice = dict[str, Fact[str | None]]

SETTERS = {
    "onqueue": "queue",
    "allonqueue": "queue",
    "onconnection": "connection",
    "allonconnection": "connection",
}
_CHOOSING_WORDS = (
    b"nQueue",
    b"nConnection",
    b"Queue::",
    b">job(",
    b"::job(",
    b">queue(",
    b"::queue(",
    b"later(",
)
_SITE = re.compile(rb"new\s+[\w\\]|::\s*(?:dispatch|withChain)\w*\s*\(|::class")
_NAMED = re.compile(rb"\b([A-Z]\w*+)(?:::class|::withChain| as )")
_CLASS_NAME = "class_constant_access_expression"
_SYNCHRONOUS = {
    *("dispatchsync", "dispatchnow", "dispatch_sync", "dispatch_now"),
    *("dispatchafterresponse", "afterresponse"),
}
_SYNCHRONOUS_WORDS = (b"ispatchSync", b"ispatchNow", b"dispatch_", b"fterResponse")
_NOT_QUEUED = {*_SYNCHRONOUS, "handle", "notifynow", "sendnow"}
_SENDS_ITSELF = ("self::dispatch", "static::dispatch", "new self", "new static", "dispatch($this")
# The position of the queue among a call's arguments.
_QUEUE_ARGUMENTS = {"job": 1, "pushon": 0, "lateron": 0, "push": 2, "later": 3, "bulk": 2}
_ROUTE = re.compile(rb"::route\s*\(")


@dataclass(frozen=True, slots=True)
class Site:
    """One place that dispatches a class."""

    chosen: Choice = field(default_factory=dict)
    # The choice of a chain. The job's own choice overrides it.
    fallback: Choice = field(default_factory=dict)
    # Whether it is sent by `Mail::queue()` or `Mail::later()`.
    queues_mail: bool = False


class Dispatches:
    """The app's dispatch sites.

    Only files that choose a queue or a connection, or run a job synchronously, are parsed.
    """

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._mentions: dict[str, list[tuple[Node, Scope]]] = defaultdict(list)
        self._parsed: set[str] = set()
        self.routes: dict[str, Choice] = {}
        for file in sources.files_with(*_CHOOSING_WORDS, *_SYNCHRONOUS_WORDS):
            self._parsed.add(file.name)
            for node in nodes_at(file, _SITE, {NEW, STATIC_CALL, _CLASS_NAME}):
                scope = scope_at(sources.project, file, node)
                self._mentions[_class_of(node, scope)].append((node, scope))
            for node in nodes_at(file, _ROUTE, {STATIC_CALL}):
                if _is_on_queue_facade(node):
                    self.routes.update(_routes(node, scope_at(sources.project, file, node)))

    def sites_of(self, name: str) -> list[Site]:
        """The sites of a class. An empty site is added if an unparsed file sends it, or none is found."""
        sites = [site for mention in self._mentions[name] if (site := _site(*mention))]
        return (
            sites
            if sites and short_name(name).encode() not in self._sent_by_unparsed_files
            else [*sites, Site()]
        )

    def is_always_synchronous(self, instance: Instance) -> bool:
        """Whether every use is synchronous. Any other use, even of its name, may queue the class."""
        mentions = self._mentions[instance.php_class.name]
        name = short_name(instance.php_class.name).encode()
        return (
            bool(mentions)
            and all(_calls_around(node) & _SYNCHRONOUS for node, _ in mentions)
            and not any(map(instance.mentions, _SENDS_ITSELF))
            and name not in self._sent_by_unparsed_files
            and name not in self._named
        )

    @cached_property
    def _named(self) -> set[bytes]:
        contents = self._sources.contents
        return {
            name
            for file in self._sources.names_with(b"::class", b"::withChain", b" as ")
            for name in _NAMED.findall(contents[file])
        }

    @cached_property
    def _sent_by_unparsed_files(self) -> set[bytes]:
        names: set[bytes] = set()
        for name, content in self._sources.contents.items():
            if name not in self._parsed:
                names.update(re.findall(rb"new +(?:\\?\w++\\)*+(\w+)", content))
                if b"::dispatch" in content:
                    names.update(re.findall(rb"\b(\w++)::dispatch(?:If|Unless)?\(", content))
        return names


def chosen_in(calls: list[Node], scope: Scope) -> Choice:
    return {
        part: name_of(value_at(node, scope))
        for call in calls
        if (part := SETTERS.get(called_name(call))) and (node := argument(call, 0, part))
    }


def _class_of(node: Node, scope: Scope) -> str:
    name = children(node)[0]
    if text(name).lower() in {"self", "static"} and scope.php_class:
        return scope.php_class.name
    return scope.file.resolve(name) if name.type.endswith("name") else ""


def _site(node: Node, scope: Scope) -> Site | None:
    """Returns None if the class is only named there, or runs synchronously."""
    calls, whole = chain_after(node)
    outer_call, in_list = _outer_call(whole)
    outer_name = called_name(outer_call) if outer_call else ""
    later_calls = chain_after(outer_call)[0] if outer_call else []
    if _calls_around(node) & _NOT_QUEUED or (node.type == _CLASS_NAME and outer_name != "job"):
        return None
    chosen, queues_mail = chosen_in(calls, scope), outer_name in {"queue", "later"}
    if node.type == STATIC_CALL:
        return Site(chosen, queues_mail=queues_mail)
    fallback: Choice = {}
    if outer_call is None or (in_list and outer_name not in {"chain", "withchain", "batch", "bulk"}):
        chosen = _maybe_chosen_later(node, scope) | chosen
    elif outer_name in {"chain", "withchain"}:
        fallback = chosen_in(_whole_chain_calls(outer_call, later_calls), scope)
    elif outer_name == "batch":
        # A batch pushes all its jobs itself, whatever each of them says.
        chosen = {"connection": Known(None), "queue": Known(None)} | chosen_in(later_calls, scope)
    else:
        chosen |= _chosen_by_arguments(outer_call, scope) | chosen_in(later_calls, scope)
    return Site(chosen, fallback, queues_mail)


def _calls_around(node: Node) -> set[str]:
    """The names of the calls on a job, and of the call that it is passed to.

    Calls on a chain or a batch are left out: their jobs are queued even if it is sent after the response.
    """
    calls, whole = chain_after(node)
    outer_call, in_list = _outer_call(whole)
    if outer_call and not in_list:
        calls += [outer_call, *chain_after(outer_call)[0]]
    return set(map(called_name, [node, *calls]))


def _outer_call(value: Node) -> tuple[Node | None, bool]:
    """The call that a value is passed to, and whether the value is inside a list."""
    parent, in_list = value.parent, False
    while parent and parent.type in {"array_element_initializer", "array_creation_expression"}:
        parent, in_list = parent.parent, True
    arguments = parent.parent if parent and parent.type == "argument" else None
    return (arguments.parent if arguments else None), in_list


def _whole_chain_calls(chain: Node, later_calls: list[Node]) -> list[Node]:
    """The calls that apply to a whole chain.

    After `Job::dispatch()->chain([...])`, `onQueue` applies only to the first job.
    """
    if chain.type == STATIC_CALL:
        return later_calls
    return [call for call in chain_before(chain) + later_calls if called_name(call).startswith("allon")]


def _maybe_chosen_later(node: Node, scope: Scope) -> Choice:
    """Unknown choices, for a job kept in a variable in a function that chooses some queue."""
    code = text(function_around(node)).lower()
    why = "the job is kept in a variable, and its {} may be chosen later"
    return {
        part: Unknown(why.format(part), (scope.file.place(node),))
        for setter, part in SETTERS.items()
        if f"{setter}(" in code or "queue::" in code
    }


def _chosen_by_arguments(call: Node, scope: Scope) -> Choice:
    name = called_name(call)
    nodes: dict[str, Node | None] = {}
    # An app's own `Schedule` class may take other arguments.
    if name == "job" and not scope.project.find_class(_class_of(call, scope)):
        nodes = {"connection": argument(call, 2, "connection")}
    elif name in _QUEUE_ARGUMENTS and _is_on_queue_facade(call):
        selectors = (inner for inner in chain_before(call) if called_name(inner) == "connection")
        nodes = {"connection": next((argument(inner, 0, "name") for inner in selectors), None)}
    if nodes:
        nodes["queue"] = argument(call, _QUEUE_ARGUMENTS[name], "queue")
    chosen = {part: name_of(value_at(node, scope)) for part, node in nodes.items() if node}
    return {part: value for part, value in chosen.items() if not is_null(value)}


def _is_on_queue_facade(call: Node) -> bool:
    return receiver(call) is not None and short_name(text(chain_before(call)[-1])) == "Queue"


def _routes(call: Node, scope: Scope) -> Iterator[tuple[str, Choice]]:
    """Reads `(Job::class, 'queue', 'connection')`, or a list of `Job::class => ['connection', 'queue']`."""

    def value(position: int, name: str) -> Value:
        node = argument(call, position, name)
        return value_at(node, scope) if node else Known(None)

    classes = value(0, "class")
    if isinstance(classes, Known) and isinstance(classes.value, str):
        yield (
            classes.value,
            {"queue": name_of(value(1, "queue")), "connection": name_of(value(2, "connection"))},
        )
    elif listed := array_in(classes):
        for name, target in listed.entries.items():
            connection = lookup(target, 0) or Known(None)
            yield (
                str(name),
                {"connection": name_of(connection), "queue": name_of(lookup(target, 1) or target)},
            )
