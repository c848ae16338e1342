"""Reads Supervisor's programs and systemd's services."""

import configparser
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from laravel_queue_exporter.app_folder.workers.program import (
    ONE_PROCESS,
    Program,
    UnreadableError,
    WorkerFile,
)
from laravel_queue_exporter.app_folder.workers.shell import assignments, split_words
from laravel_queue_exporter.app_folder.workers.variables import (
    mark,
    mark_template_actions,
    time_span,
    value_or_mark,
    whole_number,
)
from laravel_queue_exporter.model.app_workers import Launch
from laravel_queue_exporter.model.facts import Fact, Known, Place, Unknown

SUPERVISOR_STOP_WAIT = Known(10.0)
SYSTEMD_STOP_WAIT = Known(90.0)

_SUPERVISOR_VARIABLE = re.compile(r"%\((?:ENV_)?(\w+)\)\d*[sd]")
_PAIR = re.compile(r"""(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^,]*))""")


class _Setting(NamedTuple):
    key: str
    value: str
    place: Place


def supervisor_programs(file: WorkerFile) -> Iterator[Program]:
    sections = _sections(file, file.lines, inline_comments=(";", "#"))
    for section, settings in sections.items():
        by_key = {setting.key.lower(): setting for setting in settings}
        if section.startswith("program:") and "command" in by_key:
            yield _supervisor_program(section.removeprefix("program:").strip(), by_key, file)


def systemd_programs(unit: WorkerFile, drop_ins: Sequence[WorkerFile]) -> Iterator[Program]:
    starts: list[tuple[_Setting, WorkerFile]] = []
    variables: dict[str, str] = {}
    stop_wait: Fact[float] = SYSTEMD_STOP_WAIT
    overridable, directory = False, ""
    for file in (unit, *drop_ins):
        for setting in _sections(file, _unit_lines(file.text), inline_comments=()).get("Service", []):
            if setting.key == "ExecStart":
                starts = [*starts, (setting, file)] if setting.value else []
            elif setting.key == "Environment":
                variables |= assignments(split_words(_without_specifiers(setting.value), setting.place))
            elif setting.key == "WorkingDirectory":
                directory = _without_specifiers(setting.value).lstrip("-")
            elif setting.key in {"TimeoutStopSec", "TimeoutSec"}:
                stop_wait = _systemd_stop_wait(setting)
            overridable |= setting.key == "EnvironmentFile"
    instances = Unknown("a template unit can be started any number of times", (unit.place(1),))
    for start, file in starts:
        yield Program(
            name=unit.path.stem,
            file=file,
            command=_without_specifiers(start.value).lstrip("-@+!:"),
            launch=Launch(
                deployment=unit.deployment("systemd"),
                place=start.place,
                stop_wait=stop_wait,
                stop_wait_setting="TimeoutStopSec",
            ),
            variables={} if overridable else variables,
            processes=instances if "@" in unit.path.name else ONE_PROCESS,
            directory=directory,
        )


def _supervisor_program(name: str, settings: dict[str, _Setting], file: WorkerFile) -> Program:
    variables = {"program_name": name}

    def expanded(key: str) -> str:
        return _SUPERVISOR_VARIABLE.sub(lambda found: value_or_mark(found[1], variables), settings[key].value)

    def number(key: str) -> Fact[int] | None:
        return whole_number(key, expanded(key), settings[key].place) if key in settings else None

    if "environment" in settings:
        variables |= {key: "".join(values) for key, *values in _PAIR.findall(expanded("environment"))}
    return Program(
        name=name,
        file=file,
        command=expanded("command"),
        launch=Launch(
            deployment=file.deployment("supervisor"),
            place=settings["command"].place,
            stop_wait=number("stopwaitsecs") or SUPERVISOR_STOP_WAIT,
            stop_wait_setting="stopwaitsecs",
        ),
        variables=variables,
        processes=number("numprocs") or ONE_PROCESS,
        directory=expanded("directory") if "directory" in settings else "",
    )


def _systemd_stop_wait(setting: _Setting) -> Fact[float]:
    if not setting.value:
        return SYSTEMD_STOP_WAIT
    if setting.value in {"infinity", "0"}:
        return Known(math.inf, (setting.place,))
    return time_span(setting.key, setting.value, setting.place)


def _without_specifiers(text: str) -> str:
    return re.sub(r"%[a-zA-Z]", mark(), text).replace("$$", "$")


def _unit_lines(text: str) -> Iterator[str]:
    """Indents the lines that a backslash continues, and no others, which is how configparser joins them."""
    continued = False
    for line in map(str.strip, text.split("\n")):
        if line.startswith(("#", ";")):
            yield ""
        else:
            yield " " * continued + line.removesuffix("\\")
            continued = line.endswith("\\")


class _Parser(configparser.RawConfigParser):
    """Puts each key's line in its name, which also keeps the keys that repeat."""

    line = 0

    def optionxform(self, optionstr: str) -> str:
        return optionstr if "\n" in optionstr else f"{optionstr}\n{self.line}"

    def numbered(self, lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            self.line += 1
            yield "" if line.lstrip().startswith("{%") else mark_template_actions(line)


def _sections(
    file: WorkerFile, lines: Iterable[str], inline_comments: tuple[str, ...]
) -> dict[str, list[_Setting]]:
    parser = _Parser(strict=False, inline_comment_prefixes=inline_comments)
    try:
        parser.read_file(parser.numbered(lines))
    except configparser.MissingSectionHeaderError as error:
        raise UnreadableError(file.place(error.lineno), "a setting stands before any [section]") from None
    except configparser.ParsingError as error:
        raise UnreadableError(file.place(error.errors[0][0]), "expected a [section] or key=value") from None
    sections: dict[str, list[_Setting]] = {name: [] for name in parser.sections()}
    for name, settings in sections.items():
        for numbered_key, value in parser.items(name):
            key, _, line = numbered_key.rpartition("\n")
            settings.append(_Setting(key, value.replace("\n", " ").strip(), file.place(int(line))))
    return sections
