"""Recognises an Artisan command among a command's words, and reads its flags."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from posixpath import basename, dirname, isabs, join, normpath
from typing import TypeVar

from laravel_queue_exporter.app_folder.workers.program import UnreadableError, WorkerFile
from laravel_queue_exporter.app_folder.workers.variables import is_marked, starts_marked, unknown
from laravel_queue_exporter.model.facts import Fact, Known, Place

T = TypeVar("T")

WORK, LISTEN, HORIZON, PRUNE_FAILED = "queue:work", "queue:listen", "horizon", "queue:prune-failed"
_COMMANDS = {WORK, LISTEN, HORIZON, PRUNE_FAILED}
_PHP = re.compile(r"(ea-|ls)?php[\d.]*(-cli)?")
_TYPOGRAPHIC_DASHES = ("\N{EN DASH}", "\N{EM DASH}")
_ALL_IN_ONE_WORD = re.compile(r"artisan\s+(queue:work|queue:listen|horizon)(\s|$)")
# Every other long option takes the next word as its value.
_SWITCHES = {
    *("--once", "--stop-when-empty", "--daemon", "--force", "--json", "--help"),
    *("--quiet", "--silent", "--verbose", "--ansi", "--no-ansi", "--no-interaction"),
}


@dataclass(frozen=True, slots=True)
class ArtisanCall:
    """One of the commands that matter to queues, with its arguments."""

    command: str
    file: WorkerFile
    place: Place
    argument: str | None
    options: Mapping[str, str]
    # An unknown word that may hold any flag, such as `$QUEUE_FLAGS`.
    wildcard: str | None
    # The absolute folder of its `artisan`, if the file shows it.
    folder: str | None = None

    def option(self, flag: str, parse: Callable[[str, str, Place], Fact[T]], default: Fact[T]) -> Fact[T]:
        if text := self.options.get(flag):
            place = self.file.place_of(flag, self.place)
            return unknown(flag, text, place) if is_marked(text) else parse(flag, text, place)
        return unknown(flag, self.wildcard, self.place) if self.wildcard else default

    def switch(self, flag: str) -> Fact[bool]:
        if flag in self.options:
            return Known(value=True, places=(self.file.place_of(flag, self.place),))
        return unknown(flag, self.wildcard, self.place) if self.wildcard else Known(value=False)


def call_in(
    words: Sequence[str], file: WorkerFile, start: Place, directory: str | None
) -> ArtisanCall | None:
    """The Artisan call in a command. A wrapper such as `gosu www-data` may come first, but not `sail`."""
    if _ALL_IN_ONE_WORD.search(words[0]) and "=" not in words[0].split()[0]:
        raise UnreadableError(start, "the whole command is inside quotes, so it cannot start")
    for index, word in enumerate(words):
        if _is_artisan(word, words[:index]):
            rest = list(words[index + 1 :])
            command = next((other for other in rest if not other.startswith("-")), None)
            # `$ARTISAN queue:work` can only be Artisan, but `$SUPERVISORCTL horizon` need not be.
            if command in _COMMANDS and (basename(word) == "artisan" or command != HORIZON):
                rest.remove(command)
                call = _parse_call(command, rest, file, start)
                if call and basename(word) == "artisan":
                    return replace(call, folder=folder_at(dirname(word), directory))
                return call
    return None


def folder_at(path: str, directory: str | None) -> str | None:
    """Where a path leads from a working directory. None if that is not known."""
    whole = join(directory or "", path)
    is_plain = (
        isabs(whole) and whole.isprintable() and not is_marked(whole) and not path.startswith(("~", "-"))
    )
    return normpath(whole) if is_plain else None


def _parse_call(command: str, words: Sequence[str], file: WorkerFile, start: Place) -> ArtisanCall | None:
    """As in Symfony, `--timeout 30` means `--timeout=30`, and the last of a repeated flag wins."""
    if {"--help", "-h"} & set(words):
        return None
    place = file.place_of(command, start)
    options: dict[str, str] = {}
    argument = wildcard = flag_without_value = None
    for word in words:
        flag, equals, value = word.partition("=")
        if flag_without_value and not word.startswith("-"):
            options[flag_without_value] = word
        elif starts_marked(word) or (word.startswith("-") and is_marked(flag)):
            wildcard = word
        elif word.startswith("--"):
            options[flag] = value
        elif word and not word.startswith("-") and command in {WORK, LISTEN}:
            if argument or word.startswith(_TYPOGRAPHIC_DASHES):
                raise UnreadableError(
                    place, f"{command} has a stray word or a typographic dash, so it cannot start"
                )
            argument = word
        flag_without_value = flag if word.startswith("--") and not equals and flag not in _SWITCHES else None
    return ArtisanCall(command, file, place, argument, options, wildcard)


def _is_artisan(word: str, before: Sequence[str]) -> bool:
    if basename(word) != "artisan":
        return starts_marked(basename(word))
    by_php = any(_PHP.fullmatch(basename(other)) or is_marked(other) for other in before)
    return by_php or "/" in word or not before
