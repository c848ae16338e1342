"""Parses the YAML of Compose files, Kubernetes manifests and Helm charts."""

import shlex

from laravel_queue_exporter.app_folder.workers.program import UnreadableError, WorkerFile
from laravel_queue_exporter.app_folder.yaml_tree import Node, YamlError, YamlRules, parse_yaml

Tree = Node[WorkerFile]

_RULES = YamlRules(max_depth=50, max_values=200_000, max_characters=2_000_000, strict=False)


def parse_documents(file: WorkerFile, text: str | None = None) -> list[Tree]:
    """`text` replaces the file's own text, and must have the same line numbers."""
    try:
        documents, _ = parse_yaml(file.text if text is None else text, file, _RULES)
    except YamlError as error:
        raise UnreadableError(file.place(error.mistake.line or 1), error.mistake.cause) from None
    return documents


def parse_document(file: WorkerFile) -> Tree:
    return next(iter(parse_documents(file)), Node(file, 1))


def command_line(command: Tree) -> str:
    """A command that is written as a string or as a list, as shell text."""
    return shlex.join(item.text for item in command.items) if command.items else command.text
