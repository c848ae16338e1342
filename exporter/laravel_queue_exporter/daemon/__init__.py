"""Runs the collectors on a schedule, publishes their figures, and sends alerts."""
