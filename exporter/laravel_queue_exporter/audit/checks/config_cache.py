"""A cached config that no longer matches its sources."""

from laravel_queue_exporter.audit.audited_app import AuditedApp
from laravel_queue_exporter.audit.violation import CheckResults, Violation, place_of
from laravel_queue_exporter.model.findings import Location


def config_cache_stale(app: AuditedApp) -> CheckResults:
    if not (cache := app.config.config_cache):
        return
    unused = [name for name in app.usage.defined if name not in app.usage.names_in_use]
    for drift in cache.drift:
        if not any(_is_of_connection(drift.setting, name) for name in unused):
            values = f"{drift.cached} in the cache and {drift.source} in the sources"
            yield Violation(
                cause="config cache",
                at=Location(place_of(drift, cache.place), drift.setting, values),
                message=f"{drift.setting} is {values}. Laravel and this audit read only {cache.place.file}.",
                fix="Run php artisan config:cache, then restart the workers.",
            )


def _is_of_connection(setting: str, name: str) -> bool:
    """Whether a setting is the connection itself, one of its keys, or its server, prefix or table."""
    key = f"queue.connections.{name}"
    return setting == key or setting.startswith((f"{key}.", f"{key} "))
