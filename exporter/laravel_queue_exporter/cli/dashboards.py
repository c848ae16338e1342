"""The `dashboards` command."""

from pathlib import Path

import click

from laravel_queue_exporter.cli.options import option


@click.command()
@option(
    "--output",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The folder to write to. Files with the same names are replaced.",
)
def dashboards(output: Path) -> None:
    """Write the Grafana dashboards and their provisioning files."""
    from laravel_queue_exporter.model.errors import UserError
    from laravel_queue_exporter.model.shipped_files import shipped

    folder = shipped("dashboards/grafana")
    for source in sorted(folder.rglob("*.*")):
        target = output / source.relative_to(folder)
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(source.read_bytes())
        except OSError as error:
            raise UserError(f"--output: cannot write {error.filename or target}: {error.strerror}") from None
        click.echo(target)
