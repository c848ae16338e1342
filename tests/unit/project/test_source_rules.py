"""Rules on the source that import-linter and ruff cannot hold."""

import ast

from tests.support.system.programs import CHECKOUT

PACKAGE = CHECKOUT / "exporter/laravel_queue_exporter"
# Objects of libraries, which are set up by assignment.
LIBRARY_OBJECTS = {
    ("app_folder/workers/shell.py", "lexer"),
    ("cli/logs.py", "sys"),
    ("cli/logs.py", "threading"),
    ("clients/sql/sqlite.py", "connection"),
    ("clients/tls_contexts.py", "context"),
    ("daemon/collector_set.py", "closing"),
    ("settings/file/web_reader.py", "context"),
    ("terminal/layout.py", "line"),
    ("web/client_log.py", "record"),
    ("web/page/templating.py", "environment"),
    ("web/server.py", "stream"),
}


def nodes():
    for file in sorted(PACKAGE.rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_text())):
            yield file.relative_to(PACKAGE).as_posix(), node


def test_no_object_writes_the_fields_of_another():
    written = {
        (file, ast.unparse(node.value))
        for file, node in nodes()
        if isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load)
    }

    assert {(file, owner) for file, owner in written if owner != "self"} == LIBRARY_OBJECTS


def test_no_collector_tests_the_name_of_a_driver():
    tests = [
        (file, node.lineno)
        for file, node in nodes()
        if file.startswith(("collectors/", "alerting/")) and isinstance(node, ast.Compare)
        if isinstance(node.left, ast.Attribute) and node.left.attr == "driver"
    ]

    assert tests == []
