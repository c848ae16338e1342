"""Asks real PHP and Laravel, and compares the evaluator's values with their answers."""

import json
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from laravel_queue_exporter.app_folder.php import PhpArray
from laravel_queue_exporter.model.facts import Unknown
from tests.support.system.programs import run_program


@dataclass(frozen=True)
class Thrown:
    name: str


def ask_php(question, arguments):
    """One answer for each argument, from one process. The questions are in real_php.php."""
    with tempfile.TemporaryDirectory() as scratch:
        output = run_program(
            "php",
            Path(__file__).with_suffix(".php"),
            input=json.dumps([[question, argument] for argument in arguments]),
            env={"SCRATCH": scratch, "LARAVEL_AUTOLOAD": os.environ.get("LARAVEL_AUTOLOAD", "")},
        )
    return [_untagged(answer) for answer in json.loads(output)]


def _untagged(answer):
    kind, content = answer
    if kind == "array":
        return {_untagged(key): _untagged(value) for key, value in content}
    if kind == "string":
        return bytes.fromhex(content).decode(errors="surrogateescape")
    return {"float": float, "error": Thrown}.get(kind, lambda same: same)(content)


def plain(value):
    """A value in the form of an answer, with each Unknown left in its place."""
    if isinstance(value, Unknown):
        return value
    if isinstance(value.value, PhpArray):
        return value.value.uncertainty or {key: plain(entry) for key, entry in value.value.entries.items()}
    return value.value


def agrees(value, answer):
    """Whether all that a value claims to know is true of PHP's answer."""
    if isinstance(value, Unknown):
        return True
    data = value.value
    if not isinstance(data, PhpArray):
        return type(data) is type(answer) and data == answer
    if not isinstance(answer, dict) or (not data.uncertainty and list(data.entries) != list(answer)):
        return False
    return (data.open or set(answer) <= set(data.entries)) and all(
        agrees(entry, answer[key]) if key in answer else isinstance(entry, Unknown)
        for key, entry in data.entries.items()
    )
