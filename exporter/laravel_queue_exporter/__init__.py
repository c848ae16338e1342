"""Prometheus exporter and alerting daemon for Laravel queues."""

__version__ = "0.1.0"
