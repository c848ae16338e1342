"""Global constants, class constants and enum cases."""

from dataclasses import replace

from tree_sitter import Node

from laravel_queue_exporter.app_folder.php.conversions import INT_MAX
from laravel_queue_exporter.app_folder.php.scope import Frame, Scope
from laravel_queue_exporter.app_folder.php.source import NAME_TYPES, PhpClass, children, text
from laravel_queue_exporter.app_folder.php.urls import URL_PARTS
from laravel_queue_exporter.app_folder.php.values import (
    EnumCase,
    Scalar,
    UndecidableError,
    Value,
    also_at,
    data_of,
)

FILTER_INT, FILTER_BOOL, FILTER_NULL_ON_FAILURE = 257, 258, 134217728
# These are mysqlnd's numbers, which are what a config cache holds.
MYSQL_OPTIONS = {"SSL_KEY": 1007, "SSL_CERT": 1008, "SSL_CA": 1009, "SSL_CAPATH": 1010, "SSL_CIPHER": 1011}
MYSQL_OPTIONS |= {"INIT_COMMAND": 1002, "LOCAL_INFILE": 1001, "SSL_VERIFY_SERVER_CERT": 1014}

BUILT_IN: dict[str, Scalar] = {
    "PHP_EOL": "\n",
    "PHP_INT_MAX": INT_MAX,
    "DIRECTORY_SEPARATOR": "/",
    "FILTER_VALIDATE_INT": FILTER_INT,
    "FILTER_VALIDATE_BOOL": FILTER_BOOL,
    "FILTER_VALIDATE_BOOLEAN": FILTER_BOOL,
    "FILTER_NULL_ON_FAILURE": FILTER_NULL_ON_FAILURE,
    "PDO::ATTR_TIMEOUT": 2,
    "PDO::ATTR_ERRMODE": 3,
    "PDO::ATTR_PERSISTENT": 12,
    "PDO::ATTR_STRINGIFY_FETCHES": 17,
    "PDO::ATTR_EMULATE_PREPARES": 20,
    **{f"PHP_URL_{name.upper()}": number for number, name in enumerate(URL_PARTS)},
    **{f"PDO::MYSQL_ATTR_{name}": number for name, number in MYSQL_OPTIONS.items()},
    **{f"Pdo\\Mysql::ATTR_{name}": number for name, number in MYSQL_OPTIONS.items()},
}


def constant(frame: Frame, node: Node) -> Value:
    file = frame.scope.file
    name = file.resolve(node, "const")
    path = frame.scope.project.files.folder / file.name
    named: dict[str, Scalar] = {"__dir__": str(path.parent), "__file__": str(path)}
    named |= {"true": True, "false": False, "null": None}
    if name.lower() in named:
        return frame.known(named[name.lower()], node)
    if name in BUILT_IN:
        return frame.known(BUILT_IN[name], node)
    return frame.run.constants.get(name) or frame.unknown(f"{name} is defined only when the app runs", node)


def class_named(scope: Scope, node: Node) -> tuple[str, PhpClass | None]:
    """The class name before `::`, and that class if it is the app's own."""
    word = text(node).lower()
    if word in {"self", "static", "$this"} and scope.php_class:
        own = scope.php_class
        in_trait = own.node.type == "trait_declaration"
        found = (scope.called_class or own) if word != "self" or in_trait else own
        return found.name, found
    if word == "parent" and scope.php_class and scope.php_class.parents:
        name = scope.php_class.parents[0]
    elif node.type in NAME_TYPES and word not in {"self", "static", "parent"}:
        name = scope.file.resolve(node)
    else:
        raise UndecidableError("the class is chosen when the app runs")
    return name, scope.project.find_class(name)


def class_constant(frame: Frame, node: Node) -> Value:
    owner, member = children(node)
    class_name, found = class_named(frame.scope, owner)
    name = text(member)
    if name.lower() == "class":
        return frame.known(class_name, node)
    if f"{class_name}::{name}" in BUILT_IN:
        return frame.known(BUILT_IN[f"{class_name}::{name}"], node)
    for holder in frame.scope.project.lineage(found) if found else ():
        if declaration := holder.constant(name):
            scope = replace(frame.scope, file=holder.file, php_class=holder, called_class=found)
            value = _declared_value(Frame(frame.run, scope, {}), holder, declaration)
            return also_at(value, (frame.scope.file.place(node),))
    return frame.unknown(f"{class_name}::{name} is not in the app's own code", node)


def _declared_value(frame: Frame, holder: PhpClass, declaration: Node) -> Value:
    if declaration.type != "enum_case":
        return frame.evaluate(children(declaration)[-1])
    backing = declaration.child_by_field_name("value")
    data = data_of(frame.evaluate(backing)) if backing else None
    name = text(declaration.child_by_field_name("name"))
    return frame.known(
        EnumCase(holder.name, name, data if isinstance(data, int | str) else None), declaration
    )
