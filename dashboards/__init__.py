"""Builds the JSON in grafana/. For development only: users get the JSON."""
