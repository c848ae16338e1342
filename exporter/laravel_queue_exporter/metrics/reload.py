"""The metrics of reloads. They describe the daemon itself, so they are not in the snapshot."""

from laravel_queue_exporter.metrics.metric import PREFIX, Metric, Samples

_SUCCESSFUL = Metric(
    PREFIX + "config_last_reload_successful",
    "Whether the last attempt to load the settings worked (1) or not (0). "
    "If not, the old settings are still in use.",
    (),
    lambda _: (),
)
_LOADED_AT = Metric(
    PREFIX + "config_last_reload_success_timestamp_seconds",
    "Unix time at which the settings in use were loaded, in seconds.",
    (),
    lambda _: (),
)
RELOAD_METRICS = (_SUCCESSFUL, _LOADED_AT)


def reload_samples(loaded_at: float, *, succeeded: bool) -> Samples:
    return {_SUCCESSFUL.name: {(): float(succeeded)}, _LOADED_AT.name: {(): loaded_at}}
