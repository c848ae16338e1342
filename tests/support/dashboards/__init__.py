"""The dashboards, and data for every panel."""
