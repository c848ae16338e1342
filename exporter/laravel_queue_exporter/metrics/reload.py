"""The metrics of reloads. They are of the daemon and not of what it sees, so no snapshot has them."""

from laravel_queue_exporter.metrics.metric import PREFIX, Metric, Samples

_SUCCESSFUL = Metric(
    PREFIX + "config_last_reload_successful",
    "Whether the last attempt to read the settings worked. If not, the old ones are in force.",
    (),
    lambda _: (),
)
_LOADED_AT = Metric(
    PREFIX + "config_last_reload_success_timestamp_seconds",
    "When the settings in force were read.",
    (),
    lambda _: (),
)
RELOAD_METRICS = (_SUCCESSFUL, _LOADED_AT)


def reload_samples(loaded_at: float, *, succeeded: bool) -> Samples:
    return {_SUCCESSFUL.name: {(): float(succeeded)}, _LOADED_AT.name: {(): loaded_at}}
