"""The `test-alert` command."""

from typing import TYPE_CHECKING

import click

from laravel_queue_exporter.cli.options import alert_settings_of, option

if TYPE_CHECKING:
    from laravel_queue_exporter.alerting.delivery.test_alert import TestAlertSender


@click.command("test-alert")
@option("--config", metavar="FILE", required=True, help="YAML file with alerts.receivers.")
@option("--receiver", "name", metavar="NAME", help="Test this receiver only.")
@option(
    "--resolve-after",
    metavar="SECONDS",
    type=click.IntRange(0, 600),
    default=0,
    help="Keep the alert firing this long, so that a phone can ring or Alertmanager's group_wait passes.",
)
@click.pass_context
def test_alert(context: click.Context, /, config: str, name: str | None, resolve_after: int) -> None:
    """Send a test alert through each receiver, and resolve it.

    It pages whoever is on call. Exits with 1 if any receiver fails.
    """
    import time
    from concurrent.futures import ThreadPoolExecutor
    from contextlib import suppress

    from laravel_queue_exporter.alerting.delivery.test_alert import TestAlertSender
    from laravel_queue_exporter.alerting.links import base_url_of
    from laravel_queue_exporter.model.errors import SettingsError

    settings = alert_settings_of(config)
    if not settings.receivers:
        raise SettingsError(
            f"{config}: alerts.receivers: there are none, so alerts go only to the log. Add one"
        )
    base_url = base_url_of(settings, settings.listen.port)
    alerts = [
        TestAlertSender(receiver, base_url)
        for receiver in settings.receivers
        if name in {None, receiver.name}
    ]
    if not alerts:
        raise SettingsError(
            f"--receiver: must be one of {', '.join(each.name for each in settings.receivers)}"
        )

    with ThreadPoolExecutor(len(alerts)) as pool:
        fired = _report("sent", alerts, list(pool.map(TestAlertSender.fire, alerts)))
        with suppress(KeyboardInterrupt):  # Ctrl-C ends the wait, and the alerts are still resolved.
            time.sleep(resolve_after if fired else 0)
        resolved = _report("resolved", fired, list(pool.map(TestAlertSender.resolve, fired)))
    context.exit(int(len(resolved) < len(alerts)))


def _report(
    step: str, alerts: list["TestAlertSender"], failures: list[str | None]
) -> list["TestAlertSender"]:
    """Prints the result of one step for each test alert, and returns the alerts that succeeded."""
    passed = []
    for alert, failure in zip(alerts, failures, strict=True):
        if failure:
            click.echo(f"{alert.receiver.name}: FAILED, not {step}: {failure}")
        else:
            click.echo(f"{alert.receiver.name}: {step}")
            passed.append(alert)
    return passed
