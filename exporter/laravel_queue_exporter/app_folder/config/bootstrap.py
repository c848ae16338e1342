"""What bootstrap/app.php changes about how config is loaded."""

from dataclasses import dataclass

from laravel_queue_exporter.app_folder.php import (
    PhpFile,
    Project,
    Scope,
    as_text,
    call_method,
    children,
    descendants,
    evaluate,
    text,
)
from laravel_queue_exporter.app_folder.php.source import NAME_TYPES
from laravel_queue_exporter.model.facts import Fact, Known


@dataclass(frozen=True, slots=True)
class Bootstrap:
    """Where the config files are, and whether they are merged with the framework's defaults."""

    config_folder: Fact[str]
    merges_framework: bool


def read_bootstrap(project: Project) -> Bootstrap:
    file = project.file("bootstrap/app.php")
    if not file:
        return Bootstrap(Known("config"), merges_framework=True)
    calls = {
        text(node.child_by_field_name("name")).lower(): children(node.child_by_field_name("arguments"))
        for node in descendants(file.root)
        if node.type == "member_call_expression"
    }
    chosen = [as_text(evaluate(node, Scope(project, file))) for node in calls.get("useconfigpath", ())]
    folder = chosen[0] if chosen else _overridden_folder(project, file)
    if isinstance(folder, Known):
        folder = Known(project.files.name(folder.value), folder.places)
    return Bootstrap(folder, "dontmergeframeworkconfiguration" not in calls)


def _overridden_folder(project: Project, file: PhpFile) -> Fact[str]:
    """The config folder of an app that has its own Application class."""
    for node in descendants(file.root):
        if node.type not in NAME_TYPES or not text(node).endswith("Application"):
            continue
        if own := project.find_class(file.resolve(node)):
            variables = {"this->basePath": Known(str(project.files.folder))}
            scope = Scope(project, own.file, own, variables=variables)
            if result := call_method(scope, "configPath", [Known("")]):
                return as_text(result[0])
    return Known("config")
