"""Reads the services of Compose files."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from laravel_queue_exporter.app_folder.workers.dockerfile import Image
from laravel_queue_exporter.app_folder.workers.program import ONE_PROCESS, Program
from laravel_queue_exporter.app_folder.workers.shell import assignments
from laravel_queue_exporter.app_folder.workers.variables import expand, time_span, whole_number
from laravel_queue_exporter.app_folder.workers.yaml_files import Tree, command_line
from laravel_queue_exporter.model.app_workers import Deployment, Launch
from laravel_queue_exporter.model.facts import Known

COMPOSE_STOP_WAIT = Known(10.0)
MAX_EXTENDS = 5


class ComposeFiles:
    """All of an app's Compose files, since one may extend or override another."""

    def __init__(
        self,
        documents: Mapping[Path, Tree],
        images: Mapping[Path, Mapping[str, Image]],
        dotenvs: Mapping[Path, Mapping[str, str]],
    ) -> None:
        self._documents = documents
        self._images = images
        self._dotenvs = dotenvs

    def deployments(self) -> list[Tree]:
        """An incomplete `compose.prod.yml` is merged into `compose.yml`, and the result replaces both."""
        bases = {path: self._base_of(document) for path, document in self._documents.items()}
        replaced = {base.file.path for base in bases.values() if base}
        return [
            base.merged_with(document) if (base := bases[path]) else document
            for path, document in self._documents.items()
            if path not in replaced
        ]

    def programs(self, document: Tree) -> Iterator[Program]:
        services = {name: self._extended(entry) for name, entry in document["services"].entries.items()}
        if any(map(_is_sail, services.values())):
            return
        for name, service in services.items():
            if not _is_for_development(service) and (program := self._program(name, service, document)):
                yield program

    def _base_of(self, document: Tree) -> Tree | None:
        path = document.file.path
        stem = re.sub(r"(?<=compose)[.-].*", "", path.stem)
        services = document["services"].entries.values()
        if stem == path.stem or all({"image", "build", "extends"} & set(each.entries) for each in services):
            return None
        return self._documents.get(path.with_name(f"{stem}.yml")) or self._documents.get(
            path.with_name(f"{stem}.yaml")
        )

    def _extended(self, service: Tree) -> Tree:
        extends = service["extends"]
        for _ in range(MAX_EXTENDS):
            document = self._documents.get(
                _path_from(extends, extends["file"].text or extends.file.path.name)
            )
            if extends.is_empty or document is None:
                break
            parent = document["services"][extends.text or extends["service"].text]
            service, extends = parent.merged_with(service), parent["extends"]
        return service

    def _image(self, service: Tree) -> Image | None:
        build = service["build"]
        if build.is_empty:
            return None
        context = build.text or build["context"].text or "."
        path = _path_from(build, f"{context}/{build['dockerfile'].text or 'Dockerfile'}")
        stages = self._images.get(path, {})
        return stages.get(build["target"].text.lower()) or stages.get("")

    def _program(self, name: str, service: Tree, document: Tree) -> Program | None:
        dotenv = self._dotenvs[document.file.path.parent]

        def interpolated(text: str) -> str:
            # `$$` leaves the variable to the container's shell.
            return "$".join(expand(part, dotenv) for part in text.split("$$"))

        image = self._image(service)
        written = [service[key] for key in ("entrypoint", "command") if not service[key].is_empty]
        inherited = [image.last("ENTRYPOINT")] if image and service["entrypoint"].is_empty else []
        inherited += [image.last("CMD")] if image and not written else []
        steps = [step for step in inherited if step]
        if written:
            file, place = written[-1].file, written[-1].place
        elif image and steps:
            file, place = image.file, steps[-1].place
        else:
            return None
        grace = service["stop_grace_period"]
        replicas = service["scale"] if "scale" in service.entries else service["deploy"]["replicas"]
        return Program(
            name=name,
            file=file,
            command=" ".join(
                [*(step.command_line for step in steps), *(interpolated(_one_line(each)) for each in written)]
            ),
            launch=Launch(
                deployment=Deployment("compose", document.file.name),
                place=place,
                stop_wait=time_span("stop_grace_period", interpolated(grace.text), grace.place)
                if grace.text
                else COMPOSE_STOP_WAIT,
                stop_wait_setting="stop_grace_period",
                has_pcntl=image.has_pcntl if image else None,
            ),
            # An env_file is not read, and it can override any of the image's variables.
            variables=(image.variables if image and service["env_file"].is_empty else {})
            | {key: interpolated(value) for key, value in _environment(service).items()},
            processes=whole_number("replicas", interpolated(replicas.text), replicas.place)
            if replicas.text
            else ONE_PROCESS,
        )


def _one_line(command: Tree) -> str:
    """Compose splits a string into words, so a line break outside quotes does not end the command."""
    quoted_or_break = r"""('[^']*'|"(?:\\.|[^"\\])*")|\\?\n"""
    return re.sub(quoted_or_break, lambda found: found[1] or " ", command_line(command), flags=re.DOTALL)


def _path_from(tree: Tree, relative: str) -> Path:
    return Path(os.path.normpath(tree.file.path.parent / relative))


def _environment(service: Tree) -> dict[str, str]:
    written = service["environment"]
    mapped = {name: value.text for name, value in written.entries.items() if value.text}
    return mapped | assignments([item.text for item in written.items])


def _is_sail(service: Tree) -> bool:
    return service["image"].text.startswith("sail-") or "LARAVEL_SAIL" in _environment(service)


def _is_for_development(service: Tree) -> bool:
    profiles = {item.text for item in service["profiles"].items}
    names = {"dev", "development", "local", "test", "testing"}
    return (
        _environment(service).get("APP_ENV") in {"local", "testing"}
        or service["build"]["target"].text in names
        or (bool(profiles) and profiles <= names)
    )
