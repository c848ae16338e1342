"""Reads what a Dockerfile's image runs, and whether it has pcntl."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from laravel_queue_exporter.app_folder.workers.program import NO_STOP_WAIT, Program, WorkerFile
from laravel_queue_exporter.app_folder.workers.shell import assignments, split_words
from laravel_queue_exporter.app_folder.workers.variables import expand
from laravel_queue_exporter.model.app_workers import Deployment, Launch
from laravel_queue_exporter.model.facts import Fact, Known, Place, Unknown

_KEYWORDS = {"FROM", "RUN", "COPY", "ADD", "ENV", "ARG", "CMD", "ENTRYPOINT", "HEALTHCHECK", "LABEL"}
# The official PHP images ship without pcntl. Nothing is known about other base images.
_PLAIN_PHP = re.compile(r"(docker\.io/|public\.ecr\.aws/docker/)?(library/)?php([:@].*)?")
# A step that may install extensions which it does not name.
_HIDDEN_INSTALL = re.compile(
    r"(docker-php-ext-install|install-php-extensions)[^;&|]*[$@`]|\.sh\b|xargs[^;&|]*php-ext"
)


class Instruction(NamedTuple):
    """One instruction, with its continued lines joined."""

    keyword: str
    text: str
    place: Place

    @property
    def command_line(self) -> str:
        try:
            return shlex.join(msgspec.json.decode(self.text, type=list[str]))
        except msgspec.DecodeError:
            return self.text


@dataclass(frozen=True, slots=True)
class Image:
    """A build stage, with the instructions of the stages that it is built on. The first is FROM."""

    file: WorkerFile
    base: str
    instructions: tuple[Instruction, ...]

    def last(self, keyword: str) -> Instruction | None:
        return next((step for step in reversed(self.instructions) if step.keyword == keyword), None)

    @property
    def variables(self) -> dict[str, str]:
        variables: dict[str, str] = {}
        for step in self.instructions:
            if step.keyword == "ENV":
                name, *rest = split_words(expand(step.text, variables), step.place) or [""]
                variables |= assignments([name, *rest]) if "=" in name else {name: " ".join(rest)}
        return variables

    @property
    def has_pcntl(self) -> Fact[bool] | None:
        for step in _instructions(self.file):
            if "pcntl" in step.text:
                return Known(value=True, places=(self.file.place_of("pcntl", step.place),))
        if not _PLAIN_PHP.fullmatch(self.base):
            return None
        for step in self.instructions:
            if step.keyword in {"RUN", "COPY"} and _may_install(step):
                return Unknown("this step may install pcntl without naming it", (step.place,))
        return Known(value=False, places=(self.instructions[0].place,))

    def copies(self, file: WorkerFile) -> bool:
        """Whether a COPY or ADD names the file or its folder."""
        names = {file.path.name, file.path.parent.name}
        return any(
            source.strip('[",').rstrip("/*").rpartition("/")[2] in names
            for step in self.instructions
            if step.keyword in {"COPY", "ADD"}
            for source in step.text.split()[:-1]
        )


def images_in(file: WorkerFile) -> dict[str, Image]:
    """The images by stage name. The last stage is also under the empty name."""
    stages: dict[str, Image] = {}
    name = ""
    for step in _instructions(file):
        if step.keyword == "FROM":
            base, *alias = [word for word in step.text.lower().split() if not word.startswith("--")] or [""]
            name = alias[-1] if alias else ""
            image = stages.get(base) or Image(file, base, (step,))
        elif stages:
            image = Image(file, stages[""].base, (*stages[""].instructions, step))
        else:
            continue
        stages[name] = stages[""] = image
    return stages


def dockerfile_programs(images: dict[str, Image]) -> Iterator[Program]:
    """One program for each stage that has its own command."""
    seen = set()
    for name, image in images.items():
        steps = [step for step in (image.last("ENTRYPOINT"), image.last("CMD")) if step]
        if steps and steps[-1].place not in seen and name not in {"dev", "development", "local", "test"}:
            seen.add(steps[-1].place)
            yield Program(
                name=name or image.file.path.name,
                file=image.file,
                command=" ".join(step.command_line for step in steps),
                launch=Launch(
                    deployment=Deployment("dockerfile", image.file.name),
                    place=steps[-1].place,
                    stop_wait=Unknown(NO_STOP_WAIT, (steps[-1].place,)),
                    stop_wait_setting=None,
                    has_pcntl=image.has_pcntl,
                ),
                variables=image.variables,
                processes=Unknown("an image can be run any number of times", (steps[-1].place,)),
            )


def _may_install(step: Instruction) -> bool:
    if step.keyword == "COPY":
        return "--from" in step.text and bool(re.search(r"/usr/local(/lib\S*|/)?$", step.text))
    # Making the entry point executable does not run it, and `-j$(nproc)` names no extension.
    return bool(
        _HIDDEN_INSTALL.search(re.sub(r"(chmod|chown)[^;&|]*|\$\((nproc|getconf \w+)\)", "", step.text))
    )


def _instructions(file: WorkerFile) -> Iterator[Instruction]:
    parts: list[str] = []
    first = 1
    for number, line in enumerate(map(str.strip, file.lines), 1):
        if line and not line.startswith("#"):
            first = first if parts else number
            parts.append(line.removesuffix("\\"))
            if not line.endswith("\\"):
                keyword, *text = " ".join(parts).split(maxsplit=1)
                # A line of a here-document counts as a step that is run.
                is_keyword = keyword.upper() in _KEYWORDS
                words = text if is_keyword else parts
                yield Instruction(
                    keyword.upper() if is_keyword else "RUN", " ".join(words), file.place(first)
                )
                parts = []
