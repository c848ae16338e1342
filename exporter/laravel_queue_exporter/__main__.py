"""Lets `python -m laravel_queue_exporter` run the command."""

from laravel_queue_exporter.cli.main import main

main()
