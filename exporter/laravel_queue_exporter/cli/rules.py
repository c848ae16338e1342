"""The `rules` command."""

import click

from laravel_queue_exporter.cli.options import alert_settings_of, option


@click.command()
@option("--config", metavar="FILE", help="YAML file with overrides and silences under `alerts:`.")
@option(
    "--format",
    "form",
    type=click.Choice(["prometheus", "prometheusrule"]),
    default="prometheus",
    envvar="LQE_RULES_FORMAT",
    help="A rule file, or the Prometheus Operator's resource.",
)
@option("--heartbeat", is_flag=True, help="Add an alert that always fires, for a dead man's switch.")
@option("--job", metavar="NAME", help="Apply the rules to this scrape job only.")
@option(
    "--runbook-url",
    metavar="BASE",
    help="Link to BASE/AlertName.md. Default: the exporter's /runbooks, at external_url.",
)
def rules(
    config: str | None, form: str, job: str | None, runbook_url: str | None, *, heartbeat: bool
) -> None:
    """Print the alerts as Prometheus rules."""
    from laravel_queue_exporter.alerting.prometheus.rule_file import RuleFile, runbooks_at
    from laravel_queue_exporter.model.alert_rules import AlertRules
    from laravel_queue_exporter.model.errors import SettingsError
    from laravel_queue_exporter.settings.file.alert_values import parse_external_url

    if job is not None and not (job.strip() and job.isprintable()):
        raise SettingsError("--job: must be the job_name of a scrape job")
    try:
        base = None if runbook_url is None else parse_external_url(runbook_url)
    except SettingsError as error:
        raise SettingsError(f"--runbook-url: {error}") from None
    settings = None if config is None else alert_settings_of(config, receivers=False)
    file = RuleFile(
        rules=settings.alert_rules if settings else AlertRules(),
        label_names=settings.label_names if settings else (),
        job=job,
        heartbeat=heartbeat,
        runbook_url=base or runbooks_at(settings.external_url if settings else None),
    )
    click.echo((file.plain() if form == "prometheus" else file.as_resource()).encode(), nl=False)
