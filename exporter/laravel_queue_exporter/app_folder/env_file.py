"""Reads a .env file by phpdotenv's rules, which differ from python-dotenv's in ways that change passwords."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from laravel_queue_exporter.model.app_config import FileProblem
from laravel_queue_exporter.model.facts import Fact, Known, Place, Unknown

MAX_VALUE_LENGTH = 65_536
MAX_REFERENCES = 100

_TRIMMED = " \t\n\r\0\v"
_SPACE = " \t\n\r\f\v"
# phpdotenv removes `export` only if the whole name is longer than 8 characters.
_NAME = re.compile(rf"(?:(?=.{{9}})export[{_SPACE}][{_TRIMMED}]*)?(['\"]?)([\w.]+)\1", re.DOTALL)
_REFERENCE = re.compile(r"\$\{([a-zA-Z0-9_.]+)\}")
_UNQUOTED = re.compile(rf"(?:(?:[ \t\f\v]+|[^#])[^#{_SPACE}]*)?")
_DOUBLE_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*+)"', re.DOTALL)
_ESCAPES = {'"': '"', "\\": "\\", "$": "$", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_MAX_PROBLEMS = 20


class _RejectedError(Exception):
    """An entry that makes Laravel reject the whole file."""


@dataclass(frozen=True, slots=True)
class EnvFile:
    """The variables of one file. An entry that Laravel would reject is Unknown, and the others are read."""

    variables: Mapping[str, Fact[str]] = field(repr=False)
    problems: tuple[FileProblem, ...] = ()


def parse_env(content: str, name: str, *, before_5_5: bool = False) -> EnvFile:
    """`before_5_5` is for an older phpdotenv, in which `="` inside a multi-line value keeps it open."""
    variables: dict[str, Fact[str]] = {}
    problems = []
    for line, entry in _entries(content, before_5_5=before_5_5):
        place = Place(name, line)
        if entry is None:
            problems.append(
                FileProblem(place, "opens a quote that is never closed, so Laravel ignores the rest")
            )
            continue
        name_text, equals, raw = (piece.strip(_TRIMMED) for piece in entry.partition("="))
        variable = _NAME.fullmatch(name_text if equals else entry)
        if not variable or (before_5_5 and not variable[2].isascii()):
            problems.append(
                _rejection(place, "a line must be NAME=value, with only letters, digits, _ and . in NAME")
            )
        elif not equals:
            variables.pop(variable[2], None)
        else:
            try:
                variables[variable[2]] = _expand(*_unquote(raw), variables, place)
            except _RejectedError as error:
                problems.append(_rejection(place, str(error)))
                variables[variable[2]] = Unknown(f"Laravel rejects the line that sets it: {error}", (place,))
    return EnvFile(variables, tuple(problems[:_MAX_PROBLEMS]))


def _rejection(place: Place, why: str) -> FileProblem:
    return FileProblem(place, f"does not parse: {why}", rejected_by_laravel=True)


def _entries(content: str, *, before_5_5: bool) -> Iterator[tuple[int, str | None]]:
    """Yields each entry with its first line number. An entry with an unclosed quote is None."""
    pending: list[str] = []
    first = 0
    for number, line in enumerate(re.split(r"\r\n|\n|\r", content), 1):
        quotes = 2 if line == '"' else len(re.findall(r'(?<=[^\\])"', line.replace("\\\\", "")))
        opens = '="' in line and quotes <= 1 and (before_5_5 or not pending)
        if not pending:
            first = number
        pending.append(line)
        if opens or (len(pending) > 1 and not quotes):
            continue
        entry = "\n".join(pending)
        pending.clear()
        if entry.strip(_TRIMMED)[:1] not in {"", "#"}:
            yield first, entry
    if pending:
        yield first, None


def _unquote(raw: str) -> tuple[str, list[int]]:
    """The characters of a value, and the position of each `$` that may start a reference."""
    if raw.startswith("'"):
        value, closing, rest = raw[1:].partition("'")
        dollars: list[int] = []
        if not closing:
            raise _RejectedError("a quote is not closed")
    elif raw.startswith('"'):
        quoted = _DOUBLE_QUOTED.match(raw)
        if not quoted:
            raise _RejectedError("a quote is not closed")
        (value, dollars), rest = _unescape(quoted[1]), raw[quoted.end() :]
    else:
        rest = _UNQUOTED.sub("", raw, count=1)
        value = raw[: len(raw) - len(rest)]
        dollars = [match.start() for match in re.finditer(r"\$", value)]
    if rest.lstrip(_SPACE)[:1] not in {"", "#"}:
        raise _RejectedError("text follows the value; put a value with spaces in one pair of quotes")
    return value, dollars


def _unescape(body: str) -> tuple[str, list[int]]:
    characters, dollars = [], []
    for index, piece in enumerate(re.findall(r"\\?.", body, re.DOTALL)):
        if piece == "$":
            dollars.append(index)
        if len(piece) > 1 and piece[1] not in _ESCAPES:
            raise _RejectedError("a backslash in double quotes must be doubled; or use single quotes")
        characters.append(_ESCAPES[piece[1]] if len(piece) > 1 else piece)
    return "".join(characters), dollars


def _expand(value: str, dollars: list[int], variables: Mapping[str, Fact[str]], place: Place) -> Fact[str]:
    """Fill in `${NAME}` from the right, so that references can nest. An unset one stays as it is written."""
    places = {place: None}
    filled = 0
    for index in reversed(dollars):
        match = _REFERENCE.match(value, index)
        if not match or match[1] not in variables:
            continue
        other = variables[match[1]]
        if isinstance(other, Unknown):
            return other
        value = value[:index] + other.value + value[match.end() :]
        places[other.places[0]] = None
        filled += 1
        if filled > MAX_REFERENCES or len(value) > MAX_VALUE_LENGTH:
            break
    if filled > MAX_REFERENCES or len(value) > MAX_VALUE_LENGTH:
        return Unknown(
            f"it is over the limit of {MAX_VALUE_LENGTH:,} characters or {MAX_REFERENCES} references",
            (place,),
        )
    return Known(value, tuple(places))
