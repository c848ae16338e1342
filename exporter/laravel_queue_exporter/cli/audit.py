"""The `audit` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from laravel_queue_exporter.cli.options import option

if TYPE_CHECKING:
    from laravel_queue_exporter.model.findings import AuditResult

_FAILING = {
    "error": {"error"},
    "warning": {"error", "warning"},
    "info": {"error", "warning", "info"},
    "never": set(),
}
_EXIT_FINDINGS = 1
_EXIT_NOT_EVALUATED = 3
_PATH = click.Path(path_type=Path, readable=False)


@click.command()
@click.argument("app_dir", type=_PATH)
@option("--env-file", type=_PATH, metavar="FILE", help="Read this file instead of the app's .env.")
@option("--workers", type=_PATH, multiple=True, help="A file or folder of worker definitions. Repeatable.")
@option("--format", type=click.Choice(["text", "json", "sarif", "github"]), default="text", show_default=True)
@option(
    "--fail-on",
    type=click.Choice(list(_FAILING)),
    default="error",
    show_default=True,
    help="The lowest severity that gives exit code 1.",
)
@option("--strict", is_flag=True, help="Exit with 3 if anything could not be evaluated.")
@option("--baseline", type=_PATH, metavar="FILE", help="Leave out the findings that this file lists.")
@option("--write-baseline", type=_PATH, metavar="FILE", help="Save the current findings in this file.")
@click.pass_context
def audit(context: click.Context, /, **_: object) -> None:
    """Check an app's queue timers and settings, offline.

    Reads the files in APP_DIR as text: it runs no PHP and contacts no server. Exits with 1 on an error,
    and with 3 if the lease of a connection in use could not be evaluated.
    """
    options = context.params
    result = _audit(options)
    _show(result, options["format"], options["app_dir"])
    if any(finding.severity in _FAILING[options["fail_on"]] for finding in result.findings):
        context.exit(_EXIT_FINDINGS)
    if any((gap.hides_lease or options["strict"]) and not gap.accepted for gap in result.unknown):
        context.exit(_EXIT_NOT_EVALUATED)


def _audit(options: dict[str, Any]) -> "AuditResult":
    from laravel_queue_exporter.app_folder.app import read_app
    from laravel_queue_exporter.audit.auditor import audit_app
    from laravel_queue_exporter.audit.baseline_file import read_baseline, write_baseline
    from laravel_queue_exporter.audit.waivers import IGNORE_FILE

    facts = read_app(options["app_dir"], options["env_file"], options["workers"])
    ignores = []
    if (ignore_file := options["app_dir"] / IGNORE_FILE).is_file():
        from laravel_queue_exporter.audit.ignore_file import read_ignores

        ignores = read_ignores(ignore_file)
    if file := options["write_baseline"]:
        baseline = write_baseline(file, audit_app(facts, ignores))
        click.echo(f"Wrote the baseline to {click.format_filename(file)}.", err=True)
    else:
        baseline = read_baseline(options["baseline"]) if options["baseline"] else frozenset()
    return audit_app(facts, ignores, baseline)


def _show(result: "AuditResult", form: str, app_dir: Path) -> None:
    from laravel_queue_exporter.audit.formats.github import github_report
    from laravel_queue_exporter.audit.formats.json_report import json_report
    from laravel_queue_exporter.audit.formats.sarif import sarif_report

    if form == "text":
        from rich.console import Console

        from laravel_queue_exporter.terminal.audit_report import audit_report

        Console().print(audit_report(result), crop=False)
    elif form == "json":
        click.echo(json_report(result))
    elif report := (sarif_report if form == "sarif" else github_report)(result, app_dir):
        # A file's name need not be UTF-8.
        click.echo(report.encode(errors="replace"))
