"""The form in which readers give a Redis command."""

Command = tuple[str | bytes | float, ...]
