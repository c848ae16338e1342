"""Reads a Helm chart's workers from its templates, or from its values where the templates do not show them.

Templates are not rendered: a plain `{{ .Values.name }}` is filled in, and any other action is unknown.
"""

import re
import shlex
from collections.abc import Iterator, Sequence

from laravel_queue_exporter.app_folder.workers.kubernetes import (
    GRACE_PERIOD,
    KUBERNETES_STOP_WAIT,
    container_program,
    kubernetes_programs,
    number_in,
)
from laravel_queue_exporter.app_folder.workers.program import Program, WorkerFile
from laravel_queue_exporter.app_folder.workers.variables import mark, mark_template_actions
from laravel_queue_exporter.app_folder.workers.yaml_files import Tree, parse_documents
from laravel_queue_exporter.model.app_workers import Deployment
from laravel_queue_exporter.model.facts import Fact, Unknown

_VALUE = re.compile(r"\{\{-?\s*\$?\.Values\.([\w.]+)\s*(?:\|\s*(?:quote|int|default [\w\"]+)\s*)*-?\}\}")
_COMMENT = re.compile(r"\{\{-?\s*/\*.*?(\*/\s*-?\}\}|\Z)", re.DOTALL)
_ACTIONS_ONLY = re.compile(r"\s*(\{\{[^{}]*+\}\}\s*)+")
_LIST_WORD = re.compile(r"(\s*- )(?!.*:(\s|$))")
_NOT_WORKERS = re.compile(r"probe|lifecycle|initcontainer|hook", re.IGNORECASE)


def template_programs(template: WorkerFile, values: Tree) -> Iterator[Program]:
    for manifest in parse_documents(template, "\n".join(_filled_lines(template.text, values))):
        yield from kubernetes_programs(manifest, Deployment("helm", values.file.name))


def values_programs(values: Tree, templates: Sequence[WorkerFile]) -> Iterator[Program]:
    """Reads each enabled mapping that has a command, using the key names that most charts use."""
    stop_wait: Fact[float] = KUBERNETES_STOP_WAIT
    if not templates or any(GRACE_PERIOD in template.text for template in templates):
        stop_wait = Unknown(f"the chart's templates decide {GRACE_PERIOD}", (values.place,))
    return _programs_under(values, "worker", Deployment("helm", values.file.name), stop_wait)


def _programs_under(
    tree: Tree, name: str, deployment: Deployment, stop_wait: Fact[float]
) -> Iterator[Program]:
    if tree["enabled"].text.lower() == "false":
        return
    name = tree["name"].text or name
    stop_wait = number_in(tree, GRACE_PERIOD) or stop_wait
    replicas = number_in(tree, "replicas") or number_in(tree, "replicaCount")
    processes = replicas or Unknown("the chart's templates decide the number of replicas", (tree.place,))
    # A chart may call its command anything, such as `workerCommand`.
    renamed = [
        Tree(tree.file, tree.line, {"command": value})
        for key, value in tree.entries.items()
        if key != "command" and key.lower().endswith(("command", "cmd"))
    ]
    for container in (tree, *renamed):
        if program := container_program(
            container, name=name, deployment=deployment, stop_wait=stop_wait, processes=processes
        ):
            yield program
    for key, child in (*tree.entries.items(), *((name, item) for item in tree.items)):
        if not _NOT_WORKERS.search(key):
            yield from _programs_under(child, key, deployment, stop_wait)


def _filled_lines(text: str, values: Tree) -> Iterator[str]:
    def fill(found: re.Match[str]) -> str:
        value = values
        for key in found[1].split("."):
            value = value[key]
        return value.text if value.text and shlex.quote(value.text) == value.text else mark()

    previous = ""
    for line in _COMMENT.sub(lambda found: "\n" * found[0].count("\n"), text).split("\n"):
        if not _ACTIONS_ONLY.fullmatch(line):
            previous = line
            yield mark_template_actions(_VALUE.sub(fill, line))
        elif (word := _LIST_WORD.match(previous)) and not re.search(r"\{\{-?\s*end\b", line):
            # An action in a list of arguments may add any flag.
            yield word[1] + mark()
        else:
            yield ""
