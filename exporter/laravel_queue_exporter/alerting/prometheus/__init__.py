"""The catalogue as Prometheus rules."""
