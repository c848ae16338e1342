"""The `check-config` command."""

import click

from laravel_queue_exporter.cli.options import daemon_options, settings_of, source_options
from laravel_queue_exporter.model.addresses import SqlAddress
from laravel_queue_exporter.model.budgets import ServerBudget, plan_budgets
from laravel_queue_exporter.model.quantities import counted
from laravel_queue_exporter.model.text import unseen_text


@click.command("check-config")
@click.argument("file", required=False)
@source_options
@daemon_options
@click.pass_context
def check_config(context: click.Context, /, file: str | None, **_: object) -> None:
    """Check the settings, and show where each comes from.

    FILE is the same as --config FILE. No server is contacted.
    """
    if file is not None and context.get_parameter_source("config") is click.core.ParameterSource.COMMANDLINE:
        raise click.UsageError("Give FILE or --config, not both.")
    settings = settings_of(context, file)
    rows = [("SETTING", "FROM", "VALUE"), *((row.name, row.origin, row.value) for row in settings.origins)]
    name_width, origin_width = (max(len(row[column]) for row in rows) for column in (0, 1))
    for name, origin, value in rows:
        click.echo(_printable(f"{name:{name_width}}  {origin:{origin_width}}  {value}"))
    if budgets := plan_budgets(settings):
        click.echo("\nCONNECTIONS")
        for budget in budgets.values():
            click.echo(_printable(_budget_text(budget)))
    if unread := [one for application in settings.applications for one in application.unread]:
        click.echo("\nUNKNOWN OR NOT MONITORED")
        for each in unread:
            click.echo(_printable(unseen_text(each.what, each.why)))
    click.echo("\nThe settings are valid. No server was contacted; `status` tries them.")


def _budget_text(budget: ServerBudget) -> str:
    address, most = budget.address, f"at most {counted(budget.connections, 'connection')}"
    users = f"for {counted(budget.applications, 'application')}"
    if budget.has_tenants:
        users = f"{users} and all tenants" if budget.applications else "for all tenants"
    if isinstance(address, SqlAddress):
        name = "MySQL" if address.dialect == "mysql" else "PostgreSQL"
        return f"{name} on {address.server}: {most} {users}, and fewer if the server's own limit is small"
    to_each = " to each node" if address.sentinel or address.cluster_seeds else ""
    return f"Redis on {address.server}: {most}{to_each} {users}"


def _printable(line: str) -> str:
    """Escapes control characters, because names come from an app's files."""
    from laravel_queue_exporter.terminal.layout import phrase

    return phrase(line).plain
