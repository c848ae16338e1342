"""The group of commands. Each is imported only when it is used."""

from importlib import import_module

import click

from laravel_queue_exporter import __version__

# Each command is the function with its name, in the module with its name.
_COMMANDS = (
    "serve",
    "status",
    "demo",
    "audit",
    "plan",
    "rules",
    "dashboards",
    "check-config",
    "test-alert",
    "grants",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:  # noqa: ARG002 - click's signature
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:  # noqa: ARG002
        if cmd_name not in _COMMANDS:
            return None
        name = cmd_name.replace("-", "_")
        command: click.Command = getattr(import_module(f"{__package__}.{name}"), name)
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="laravel-queue-exporter")
def commands() -> None:
    """Watch Laravel queues from outside the app, and catch jobs that outlive retry_after."""
