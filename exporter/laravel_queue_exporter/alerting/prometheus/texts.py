"""The catalogue's texts as Prometheus templates."""

from laravel_queue_exporter.alerting.alert import Alert, Unit, alert_title
from laravel_queue_exporter.alerting.prometheus.promql import quoted

# These steps give the text of `quantities.duration`. Templates have no arithmetic, so they edit text.
_DURATION_STEPS = (
    'printf "%.15f" $value',
    "reReplaceAll `[.].*` ``",  # Whole seconds.
    "humanizeDuration",  # 1h 2m 5s
    r"reReplaceAll `^(\S+ \S+) .*` `$1`",  # 1h 2m
    r"reReplaceAll ` (\d\D)$` ` 0$1`",  # 1h 02m
)
_VALUES: dict[Unit, str] = {
    "count": '{{ printf "%.0f" $value }}',
    "seconds": "{{ " + " | ".join(_DURATION_STEPS) + " }}",
    "ratio": "{{ humanizePercentage $value }}",
}
_HELD = "The values behind this alert cannot be read now. It stays firing until they can be read again."
_HELD_OR_WORSE = "This has become a more severe alert, or its values cannot be read. It has not resolved."


def matched(label: str, value: str) -> str:
    """A label that a rule has matched. A tenant keeps its own name, and the rule still differs by `value`."""
    if label != "application":
        return literal(value)
    return f"{{{{ or $labels.application {quoted(value)} }}}}"


def literal(text: str) -> str:
    """A template that outputs `text` unchanged, whatever it contains."""
    return f"{{{{ {quoted(text)} }}}}" if "{{" in text else text


def summary(alert: Alert) -> str:
    if not alert.identity:
        return alert_title(alert.name) + "{{ with $labels.job }}: {{ . }}{{ end }}"
    return f"{alert_title(alert.name)}: {'/'.join(map(label, alert.identity))}"


def description(alert: Alert) -> str:
    held = _HELD_OR_WORSE if alert.escalations else _HELD
    # Only NaN differs from itself, and it marks an alert that is held without a value.
    return f"{{{{ if eq $value $value }}}}{_filled(alert, alert.summary)}{{{{ else }}}}{held}{{{{ end }}}}"


def fix(alert: Alert) -> str:
    return _filled(alert, alert.fix)


def _filled(alert: Alert, text: str) -> str:
    return text.format(value=_VALUES[alert.unit], **{name: label(name) for name in alert.identity})


def label(name: str) -> str:
    return f"{{{{ $labels.{name} }}}}"
