"""Reads the queue commands in Laravel's schedule."""

import re
import shlex
from collections.abc import Iterator

from tree_sitter import Node

from laravel_queue_exporter.app_folder.jobs.sources import Sources
from laravel_queue_exporter.app_folder.jobs.syntax import (
    CALLS,
    ancestors,
    argument,
    arguments_of,
    called_name,
    chain_after,
    chain_before,
    nodes_at,
    scope_at,
    value_at,
)
from laravel_queue_exporter.app_folder.php import Scope, Value, as_bool, as_text, children, text
from laravel_queue_exporter.app_folder.php.values import array_in
from laravel_queue_exporter.app_folder.workers.artisan import LISTEN, PRUNE_FAILED, WORK
from laravel_queue_exporter.app_folder.workers.cron import UNKNOWN_PERIOD
from laravel_queue_exporter.app_folder.workers.frequency import period_of_event
from laravel_queue_exporter.app_folder.workers.program import Program, WorkerFile
from laravel_queue_exporter.app_folder.workers.scripts import scheduled_program
from laravel_queue_exporter.app_folder.workers.variables import mark
from laravel_queue_exporter.model.facts import Fact, Known, Unknown, value_of

_CLASSES = {"WorkCommand": WORK, "ListenCommand": LISTEN, "PruneFailedJobsCommand": PRUNE_FAILED}
_CALL = re.compile(rb"(?:>|::)\s*(?:command|exec|call)\s*\(")
_MAX_PIECES = 50


def scheduled_programs(sources: Sources, environment: Fact[str]) -> Iterator[Program]:
    words = [word.encode() for pair in _CLASSES.items() for word in pair]
    for php in sources.files_with(*words):
        content = php.source.decode(errors="replace")
        file = WorkerFile(sources.project.files.folder / php.name, php.name, content)
        for call in nodes_at(php, _CALL, CALLS):
            scope = scope_at(sources.project, php, call)
            first = argument(call, 0, "command")
            if first and _is_scheduled(call) and not _is_switched_off(call, scope, environment):
                command = _text_of(first, scope)
                command = _CLASSES.get(command.removeprefix("Illuminate\\Queue\\Console\\"), command)
                prefix = "" if called_name(call) == "exec" else "php artisan "
                line = prefix + command + _parameters(call, scope)
                yield scheduled_program(file, php.place(call), line, _period(call, scope))


def _period(call: Node, scope: Scope) -> int:
    """The frequency may also be set on a `group()` or a `call()` around it."""
    around = [outer for outer in ancestors(call) if called_name(outer) in {"group", "call"}]
    chains = (chain_before([one, *chain_after(one)[0]][-1]) for one in (call, *around))
    calls = reversed([step for chain in chains for step in chain[:-1]])
    period = period_of_event(
        (called_name(one), [_listed(value_at(node, scope)) for node in arguments_of(one)]) for one in calls
    )
    # An event that is kept in a variable may get its frequency later.
    holder = chain_after(call)[1].parent
    return max(period, UNKNOWN_PERIOD) if holder and holder.type == "assignment_expression" else period


def _listed(value: Value) -> str:
    if array_in(value):
        return ",".join(_words(value).split())
    found = as_text(value)
    return found.value if isinstance(found, Known) else mark()


def _is_scheduled(call: Node) -> bool:
    def root(node: Node) -> str:
        return text(chain_before(node)[-1]).lower()

    if called_name(call) != "call":
        return "schedul" in root(call)
    in_closure = (outer for outer in ancestors(call) if outer.type in CALLS)
    return root(call).endswith("artisan") and any("schedul" in root(outer) for outer in in_closure)


def _is_switched_off(call: Node, scope: Scope, environment: Fact[str]) -> bool:
    """Whether `environments()`, or an `if` that is known to be false, keeps the event from running."""
    for later in chain_after(call)[0]:
        if called_name(later) == "environments" and isinstance(environment, Known):
            listed = " ".join(_words(value_at(node, scope)) for node in arguments_of(later)).split()
            if {environment.value, "production", mark()}.isdisjoint(listed):
                return True
    for outer in ancestors(call):
        body, condition = outer.child_by_field_name("body"), outer.child_by_field_name("condition")
        if outer.type == "if_statement" and body and condition and call.end_byte <= body.end_byte:
            holds = value_of(as_bool(value_at(condition, scope)))
            if holds is False:
                return True
    return False


def _text_of(node: Node, scope: Scope) -> str:
    """A string that is known only in part keeps the parts that are known."""
    pieces: list[str] = []
    pending = [node]
    while pending and len(pieces) + len(pending) < _MAX_PIECES:
        piece = pending.pop()
        value = Known(text(piece)) if piece.type == "string_content" else as_text(value_at(piece, scope))
        is_joined = piece.type == "encapsed_string" or text(piece.child_by_field_name("operator")) == "."
        if isinstance(value, Unknown) and is_joined:
            pending += reversed(children(piece))
        else:
            pieces.append(value.value if isinstance(value, Known) else mark())
    return "".join(pieces) + (mark() if pending else "")


def _parameters(call: Node, scope: Scope) -> str:
    node = argument(call, 1, "parameters")
    return f" {_words(value_at(node, scope))}" if node else ""


def _words(value: Value) -> str:
    """Formats parameters as the scheduler does on a command line."""
    if array := array_in(value):
        words = [
            (f"{key}=" if str(key).startswith("-") else "") + _word(entry)
            for key, entry in array.entries.items()
        ]
        return " ".join([*words, mark()] if array.uncertainty else words)
    return _word(value)


def _word(value: Value) -> str:
    word = as_text(value)
    return shlex.quote(word.value) if isinstance(word, Known) else mark()
