"""The `test-alert` command."""

from typing import TYPE_CHECKING

import click

from laravel_queue_exporter.cli.options import alert_settings_of, option

if TYPE_CHECKING:
    from laravel_queue_exporter.alerting.delivery.test_alert import Trial


@click.command("test-alert")
@option("--config", metavar="FILE", required=True, help="YAML file with alerts.receivers.")
@option("--receiver", "name", metavar="NAME", help="Try this receiver alone.")
@option(
    "--resolve-after",
    metavar="SECONDS",
    type=click.IntRange(0, 600),
    default=0,
    help="Leave it firing this long, for a phone to ring or Alertmanager's group_wait to pass.",
)
@click.pass_context
def test_alert(context: click.Context, /, config: str, name: str | None, resolve_after: int) -> None:
    """Send a test alert through each receiver, and resolve it.

    It pages whoever is on call. Exits with 1 if any receiver fails.
    """
    import time
    from concurrent.futures import ThreadPoolExecutor
    from contextlib import suppress

    from laravel_queue_exporter.alerting.delivery.test_alert import Trial
    from laravel_queue_exporter.alerting.links import base_url_of
    from laravel_queue_exporter.model.errors import SettingsError

    settings = alert_settings_of(config)
    if not settings.receivers:
        raise SettingsError(f"{config}: alerts.receivers: there are none, so alerts go only to the log")
    base_url = base_url_of(settings, settings.listen.port)
    trials = [Trial(receiver, base_url) for receiver in settings.receivers if name in {None, receiver.name}]
    if not trials:
        raise SettingsError(
            f"--receiver: must be one of {', '.join(each.name for each in settings.receivers)}"
        )

    with ThreadPoolExecutor(len(trials)) as pool:
        fired = _report("sent", trials, list(pool.map(Trial.fire, trials)))
        with suppress(KeyboardInterrupt):  # Ends the wait, and leaves no incident open.
            time.sleep(resolve_after if fired else 0)
        resolved = _report("resolved", fired, list(pool.map(Trial.resolve, fired)))
    context.exit(int(len(resolved) < len(trials)))


def _report(step: str, trials: list["Trial"], failures: list[str | None]) -> list["Trial"]:
    """Prints how each trial's step went, and returns those that passed it."""
    passed = []
    for trial, failure in zip(trials, failures, strict=True):
        if failure:
            click.echo(f"{trial.receiver.name}: FAILED, not {step}: {failure}")
        else:
            click.echo(f"{trial.receiver.name}: {step}")
            passed.append(trial)
    return passed
