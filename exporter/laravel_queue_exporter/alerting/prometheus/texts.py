"""The catalogue's texts as Prometheus templates."""

from laravel_queue_exporter.alerting.alert import Alert, Unit, alert_title
from laravel_queue_exporter.alerting.prometheus.promql import quoted

_VALUES: dict[Unit, str] = {
    "count": '{{ printf "%.0f" $value }}',
    "seconds": '{{ printf "%.0f" $value }}s',
    "ratio": "{{ humanizePercentage $value }}",
}
_HELD = "Its figures cannot be read now. It stays firing until they can."


def literal(text: str) -> str:
    """A template that gives `text`, whatever is in it."""
    return f"{{{{ {quoted(text)} }}}}" if "{{" in text else text


def summary(alert: Alert) -> str:
    if not alert.identity:
        return alert_title(alert.name) + "{{ with $labels.job }}: {{ . }}{{ end }}"
    return f"{alert_title(alert.name)}: {'/'.join(map(_label, alert.identity))}"


def description(alert: Alert) -> str:
    # Only NaN differs from itself, and it marks an alert that is held without a value.
    return f"{{{{ if eq $value $value }}}}{_filled(alert, alert.summary)}{{{{ else }}}}{_HELD}{{{{ end }}}}"


def fix(alert: Alert) -> str:
    return _filled(alert, alert.fix)


def _filled(alert: Alert, text: str) -> str:
    return text.format(value=_VALUES[alert.unit], **{label: _label(label) for label in alert.identity})


def _label(name: str) -> str:
    return f"{{{{ $labels.{name} }}}}"
