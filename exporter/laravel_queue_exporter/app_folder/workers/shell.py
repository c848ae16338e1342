"""Splits shell text into the commands that it runs. Nothing is run."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from posixpath import basename

from laravel_queue_exporter.app_folder.workers.program import UnreadableError
from laravel_queue_exporter.app_folder.workers.variables import expand, mark
from laravel_queue_exporter.model.facts import Place

MAX_NESTED_SHELLS = 4

_QUOTED = r"""\\.|'[^']*+'|"(?:\\.|[^"\\])*+\""""
_COMMENT = r"(?<![^\s;])#[^\n]*+"
_LOGICAL_LINE = re.compile(rf"(?:{_QUOTED}|{_COMMENT}|[^\n])*+\n?", re.DOTALL)
_COMMENT_OR_REDIRECTION = re.compile(
    rf"(?P<kept>{_QUOTED})|{_COMMENT}|(?:(?<!\S)\d|&)?[<>]++&?\s*+(?:{_QUOTED}|[^\s;&|()'\"])*+", re.DOTALL
)
_HERE_DOCUMENT = re.compile(r"""(?<!<)<<-?\s*['"\\]?([A-Za-z_]\w*)""")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=(.*)", re.DOTALL)
_SEPARATORS = "();|&"

_OPENERS = {"if", "case", "{"}
_CLOSERS = {"fi", "esac", "}"}
_KEYWORDS = _OPENERS | _CLOSERS | {"then", "else", "elif", "do", "while", "until", "!"}
_DECLARATIONS = {"export", "local", "readonly", "declare"}
_SHELLS = {"sh", "bash", "ash", "dash", "zsh", "su", "runuser", "flock"}
# These take a command line or a script's name as text, and do not run it.
_MENTIONS = re.compile(r"echo|printf|[pe]?grep|pkill|sed|awk|cat|cp|mv|ln|rm|chmod|chown|alias|test|\[+")


@dataclass(frozen=True, slots=True)
class ShellCommand:
    """One simple command, with its variables expanded."""

    words: tuple[str, ...] = field(repr=False)
    place: Place
    # It is inside an `if`, a `case` or a function, so running the script may not run it.
    conditional: bool
    variables: Mapping[str, str] = field(repr=False)


def commands_in(
    text: str, start: Place, variables: Mapping[str, str], nesting: int = 0
) -> Iterator[ShellCommand]:
    """The commands in the text, including those inside `sh -c "..."`."""
    known, depth = dict(variables), 0
    for line, place in _logical_lines(text, start):
        for words in _simple_commands(expand(line, known), place):
            while words and words[0] in _KEYWORDS:
                keyword = words.pop(0)
                depth = max(depth + (keyword in _OPENERS) - (keyword in _CLOSERS), 0)
            if _assign(words, known, conditional=depth > 0) or _MENTIONS.fullmatch(basename(words[0])):
                continue
            script = _inline_script(words)
            if script is None:
                yield ShellCommand(tuple(words), place, depth > 0, known)
            elif nesting < MAX_NESTED_SHELLS:
                for inner in commands_in(script, place, known, nesting + 1):
                    conditional = inner.conditional or depth > 0
                    yield ShellCommand(inner.words, inner.place, conditional, inner.variables)


def split_words(text: str, place: Place) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        raise UnreadableError(place, "a quote is not closed") from None


def assignments(words: list[str]) -> dict[str, str]:
    return {found[1]: found[3] for word in words if (found := _ASSIGNMENT.fullmatch(word))}


def _logical_lines(text: str, start: Place) -> Iterator[tuple[str, Place]]:
    """The lines with continuations joined, and without comments, redirections or here-documents."""
    position, number = 0, start.line
    while position < len(text) and (found := _LOGICAL_LINE.match(text, position)):
        end = found.end()
        line = _COMMENT_OR_REDIRECTION.sub(lambda part: part["kept"] or " ", found[0])
        for part in _COMMENT_OR_REDIRECTION.finditer(found[0]):
            if opened := _HERE_DOCUMENT.match(part[0]):
                closed = re.compile(rf"^[ \t]*{opened[1]}[ \t]*$", re.MULTILINE).search(text, end)
                end = closed.end() if closed else len(text)
        yield line.replace("\\\n", ""), Place(start.file, number)
        number += text.count("\n", position, end)
        position = end


def _simple_commands(line: str, place: Place) -> list[list[str]]:
    lexer = shlex.shlex(line, posix=True, punctuation_chars=_SEPARATORS)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        groups = groupby(lexer, key=lambda token: bool(token) and not token.strip(_SEPARATORS))
        return [list(words) for is_separator, words in groups if not is_separator]
    except ValueError:
        raise UnreadableError(place, "a quote is not closed") from None


def _assign(words: list[str], known: dict[str, str], *, conditional: bool) -> bool:
    """If a command only sets variables, adds them to `known` and returns True."""
    declared = bool(words) and words[0] in _DECLARATIONS
    found = [_ASSIGNMENT.fullmatch(word) for word in words]
    if not declared and not all(found):
        return False
    for name, appends, value in (assignment.groups() for assignment in found if assignment):
        known[name] = mark(name) if conditional or appends else value
    return True


def _inline_script(words: list[str]) -> str | None:
    if words[0] == "eval":
        return " ".join(words[1:])
    if any(basename(word) in _SHELLS for word in words):
        for flag, script in pairwise(words):
            if re.fullmatch(r"-[a-z]*c[a-z]*|--command", flag) and not script.endswith(".ini"):
                return script
    return None
