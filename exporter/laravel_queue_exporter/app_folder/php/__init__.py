"""Reads PHP without running it: an expression becomes a value or Unknown, key by key.

project = Project(AppFiles(folder))
file = project.file("app/Jobs/Export.php")
evaluate(node, Scope(project, file, php_class=project.find_class(name)))
"""

from laravel_queue_exporter.app_folder.php.conversions import as_bool, as_int, as_text
from laravel_queue_exporter.app_folder.php.evaluator import call_method, evaluate, evaluate_file
from laravel_queue_exporter.app_folder.php.project import Project
from laravel_queue_exporter.app_folder.php.scope import Scope
from laravel_queue_exporter.app_folder.php.source import PhpClass, PhpFile, children, descendants, text
from laravel_queue_exporter.app_folder.php.values import EnumCase, FromEnv, PhpArray, Value, lookup

__all__ = [
    "EnumCase",
    "FromEnv",
    "PhpArray",
    "PhpClass",
    "PhpFile",
    "Project",
    "Scope",
    "Value",
    "as_bool",
    "as_int",
    "as_text",
    "call_method",
    "children",
    "descendants",
    "evaluate",
    "evaluate_file",
    "lookup",
    "text",
]
