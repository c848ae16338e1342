"""Reads each worker file in its own format. A file that does not parse is reported, and the rest are read."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from laravel_queue_exporter.app_folder.env_file import parse_env
from laravel_queue_exporter.app_folder.files import AppFiles
from laravel_queue_exporter.app_folder.workers.compose import ComposeFiles
from laravel_queue_exporter.app_folder.workers.dockerfile import dockerfile_programs, images_in
from laravel_queue_exporter.app_folder.workers.helm import template_programs, values_programs
from laravel_queue_exporter.app_folder.workers.ini_files import supervisor_programs, systemd_programs
from laravel_queue_exporter.app_folder.workers.kubernetes import kubernetes_programs
from laravel_queue_exporter.app_folder.workers.program import Program, UnreadableError, WorkerFile
from laravel_queue_exporter.app_folder.workers.scripts import (
    crontab_programs,
    procfile_programs,
    script_program,
)
from laravel_queue_exporter.app_folder.workers.selection import MENTIONS_WORKER, Format
from laravel_queue_exporter.app_folder.workers.variables import mark_template_actions
from laravel_queue_exporter.app_folder.workers.yaml_files import (
    Tree,
    parse_document,
    parse_documents,
)
from laravel_queue_exporter.model.app_config import FileProblem
from laravel_queue_exporter.model.facts import Known, value_of

_COMPOSE = re.compile(r"""^["']?services["']?\s*:""", re.MULTILINE)
_MANIFEST = re.compile(r"""^[ \t]*["']?kind["']?\s*:""", re.MULTILINE)


@contextmanager
def reporting(files: AppFiles) -> Iterator[None]:
    """Reports a file that does not parse, and goes on."""
    try:
        yield
    except UnreadableError as error:
        files.report(FileProblem(error.place, str(error)))


class Catalogue:
    """The programs of all process managers, and the scripts that they may run."""

    def __init__(self, files: AppFiles, found: Iterable[tuple[Format, WorkerFile]]) -> None:
        self._files = files
        self._by_format: dict[Format, list[WorkerFile]] = defaultdict(list)
        for file_format, file in found:
            self._by_format[file_format].append(file)
        self._images = {file.path: images_in(file) for file in self._by_format["dockerfile"]}
        self.scripts = [file for file in self._by_format["script"] if MENTIONS_WORKER.search(file.text)]

    def managed_programs(self) -> Iterator[Program]:
        """The programs whose files show how they are stopped."""
        sources = [
            *(map(self._in_image, supervisor_programs(file)) for file in self._by_format["supervisor"]),
            *(systemd_programs(file, self._drop_ins(file)) for file in self._by_format["systemd"]),
            *map(procfile_programs, self._by_format["procfile"]),
            *map(crontab_programs, self._by_format["crontab"]),
            *self._compose(),
            *map(self._manifest, filter(self._may_start_worker, self._plain_yaml(_MANIFEST))),
            *self._helm(),
        ]
        return self._readable(sources)

    def image_programs(self) -> Iterator[Program]:
        return self._readable(map(dockerfile_programs, self._images.values()))

    def script_programs(self) -> Iterator[Program]:
        return map(self._in_image, map(script_program, self.scripts))

    def _readable(self, sources: Iterable[Iterable[Program]]) -> Iterator[Program]:
        for source in sources:
            with reporting(self._files):
                yield from source

    def _in_image(self, program: Program) -> Program:
        """The program with the pcntl support of the images that copy its file, if they all agree."""
        finals = (stages[""] for stages in self._images.values() if stages)
        facts = [image.has_pcntl for image in finals if image.copies(program.file)]
        agreed = len({value_of(fact) if fact else None for fact in facts}) == 1
        return replace(program, launch=replace(program.launch, has_pcntl=facts[0])) if agreed else program

    def _drop_ins(self, unit: WorkerFile) -> list[WorkerFile]:
        folder = unit.path.with_name(f"{unit.path.name}.d")
        return [file for file in self._by_format["drop-in"] if file.path.parent == folder]

    def _may_start_worker(self, file: WorkerFile) -> bool:
        return bool(MENTIONS_WORKER.search(file.text)) or any(
            script.path.name in file.text for script in self.scripts
        )

    def _plain_yaml(self, pattern: re.Pattern[str]) -> list[WorkerFile]:
        charts = self._charts()
        return [
            file
            for file in self._by_format["yaml"]
            if pattern.search(file.text) and charts.isdisjoint(file.path.parents)
        ]

    def _charts(self) -> set[Path]:
        return {file.path.parent for file in self._by_format["yaml"] if file.path.name == "Chart.yaml"}

    def _parsed(self, candidates: Iterable[WorkerFile]) -> dict[Path, Tree]:
        documents = {}
        for file in candidates:
            with reporting(self._files):
                documents[file.path] = parse_document(file)
        return documents

    def _compose(self) -> list[Iterator[Program]]:
        # Compose files under templates/ start other products, not this app.
        candidates = [
            file
            for file in self._plain_yaml(_COMPOSE)
            if ("compose" in file.path.name or self._may_start_worker(file))
            and (Path(file.name).is_absolute() or "templates" not in Path(file.name).parts)
        ]
        dotenvs = {folder: self._dotenv(folder) for folder in {file.path.parent for file in candidates}}
        compose = ComposeFiles(self._parsed(candidates), self._images, dotenvs)
        return [compose.programs(document) for document in compose.deployments()]

    def _dotenv(self, folder: Path) -> dict[str, str]:
        path = folder / ".env"
        parsed = parse_env(self._files.read_text(path) or "", self._files.name(path))
        return {name: value.value for name, value in parsed.variables.items() if isinstance(value, Known)}

    def _manifest(self, file: WorkerFile) -> Iterator[Program]:
        for manifest in parse_documents(file, mark_template_actions(file.text)):
            yield from kubernetes_programs(manifest, file.deployment("kubernetes"))

    def _helm(self) -> Iterator[Iterator[Program]]:
        """`values-prod.yaml` is merged into `values.yaml`, and each values file is a deployment."""
        yaml_files = self._by_format["yaml"]
        all_values = [file for file in yaml_files if "values" in re.split(r"[._-]", file.path.name)]
        for folder in sorted(self._charts() | {file.path.parent for file in all_values}):
            templates = [file for file in yaml_files if folder / "templates" in file.path.parents]
            worker_templates = list(filter(self._may_start_worker, templates))
            candidates = [file for file in all_values if file.path.parent == folder]
            if not worker_templates and not any(map(self._may_start_worker, candidates)):
                continue
            documents = self._parsed(candidates)
            base = documents.get(folder / "values.yaml") or documents.get(folder / "values.yml")
            without_values = [Tree(template, 1) for template in worker_templates[:1]]
            for own in documents.values() or without_values:
                values = base.merged_with(own) if base and own.entries else own
                yield values_programs(values, templates)
                yield from (template_programs(template, values) for template in worker_templates)
