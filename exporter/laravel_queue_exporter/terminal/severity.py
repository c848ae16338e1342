"""How severities are ordered and coloured."""

from laravel_queue_exporter.model.snapshot import Severity

SEVERITY_STYLES: dict[Severity, str] = {"critical": "bold red", "warning": "yellow", "info": "cyan"}
WORST_FIRST = tuple(SEVERITY_STYLES)
