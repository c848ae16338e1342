"""Finds the connections and queues that a class is sent to."""

from collections.abc import Mapping, Sequence

from laravel_queue_exporter.app_folder.jobs.dispatches import SETTERS, Choice, Site, chosen_in
from laravel_queue_exporter.app_folder.jobs.instance import CONSTRUCTOR, Instance
from laravel_queue_exporter.app_folder.jobs.syntax import (
    METHOD_CALLS,
    called_name,
    chain_before,
    is_unconditional,
)
from laravel_queue_exporter.app_folder.jobs.values import is_null, name_of
from laravel_queue_exporter.app_folder.php import Value, lookup, text
from laravel_queue_exporter.app_folder.php.values import array_in
from laravel_queue_exporter.model.app_jobs import NOT_SET, Kind, Route
from laravel_queue_exporter.model.facts import Fact, Known, Unknown

_PARTS = ("connection", "queue")


def routes_of(
    instance: Instance, kind: Kind, sites: Sequence[Site], by_class: Mapping[str, Choice]
) -> tuple[Route, ...]:
    """The dispatch site decides, then the class, then a chain, then `Queue::route`."""
    own = _own_choice(instance, kind)
    routed = next((by_class[name] for name in instance.names if name in by_class), {})
    routes: dict[tuple[object, ...], Route] = {}
    for channel in _channel_choices(instance) if kind == "notification" else [{}]:
        for site in sites:
            preferred = (
                own | site.chosen | {part: name for part, name in channel.items() if not is_null(name)}
            )
            names = [_first_set(part, preferred, site.fallback, routed) for part in _PARTS]
            key = tuple(name.value if isinstance(name, Known) else Unknown for name in names)
            routes.setdefault(key, Route(*names))
    return tuple(routes.values())


def _first_set(part: str, *choices: Choice) -> Fact[str | None]:
    names = (choice.get(part, NOT_SET) for choice in choices)
    return next((name for name in names if not is_null(name)), NOT_SET)


def _own_choice(instance: Instance, kind: Kind) -> Choice:
    own = {part: name_of(instance.setting(part, part.title())) for part in _PARTS}
    if instance.mentions("nQueue") or instance.mentions("nConnection"):
        own |= _chosen_by_constructor(instance)
    if kind == "listener":
        own |= {
            part: name_of(value) for part in _PARTS if (value := instance.result_of(f"via{part.title()}"))
        }
    elif kind == "broadcast":
        queue = instance.result_of("broadcastQueue") or instance.setting("broadcastQueue")
        own["queue"] = own["queue"] if is_null(queue) else name_of(queue)
    return own


def _chosen_by_constructor(instance: Instance) -> Choice:
    reached = [
        one
        for one in instance.reached_from(CONSTRUCTOR)
        if one.node.type in METHOD_CALLS
        and called_name(one.node) in SETTERS
        and text(chain_before(one.node)[-1]) == "$this"
    ]
    chosen: Choice = {}
    for one in reached:
        for part, name in chosen_in([one.node], one.scope).items():
            uncertainty = Unknown(
                f"the {part} is chosen under a condition", (one.scope.file.place(one.node),)
            )
            chosen[part] = name if one.is_certain and is_unconditional(one.node) else uncertainty
    return chosen


def _channel_choices(instance: Instance) -> list[Choice]:
    """A notification is one job for each channel, and `viaQueues()` may send each elsewhere."""
    tables = {part: table for part in _PARTS if (table := instance.result_of(f"via{part.title()}s"))}
    if not tables:
        return [{}]
    channels = _texts(instance.result_of("via"))
    if not channels:
        # The empty name stands for a channel that no table lists.
        channels = [*(str(key) for table in tables.values() for key in _entries(table)), ""]
    return [
        {part: name_of(lookup(table, channel) or Known(None)) for part, table in tables.items()}
        for channel in channels
    ]


def _entries(value: Value | None) -> Mapping[int | str, Value]:
    array = array_in(value)
    return array.entries if array else {}


def _texts(value: Value | None) -> list[str]:
    """The entries of an array as text. The list is empty unless all of them are known."""
    entries = _entries(value).values()
    texts = [str(entry.value) for entry in entries if isinstance(entry, Known)]
    return texts if len(texts) == len(entries) else []
